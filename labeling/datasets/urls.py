from django.urls import path

from labeling.datasets.views import edits, files

urlpatterns = [
    path("load/", files.load, name="load"),
    path("load/<int:load_id>/undo/", files.undo_load, name="undo-load"),
    path("uploads/<int:upload_id>/", files.upload, name="upload"),
    path("jobs/<int:job_id>/left-out/", files.left_out, name="left-out"),
    path("export/<slug:kind>/<slug:format>/", files.export, name="export"),
    path("dictionary/add/", edits.entry, name="add-entry"),
    path("dictionary/<int:entry_id>/", edits.entry, name="entry"),
    path("review/<int:sample_id>/entries/", edits.fix, name="fix-entry"),
    path("types/merge/", edits.merge, name="merge-types"),
    path("types/<int:type_id>/delete/", edits.remove_type, name="delete-type"),
    path("sources/<int:source_id>/", edits.change_source, name="change-source"),
    path("delete/", edits.remove_project, name="delete-project"),
]
