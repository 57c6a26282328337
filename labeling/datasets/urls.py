from django.urls import path

from labeling.datasets.views import entry, files, project, types, upload

urlpatterns = [
    path("load/", files.load, name="load"),
    path("load/<int:load_id>/undo/", files.undo_load, name="undo-load"),
    path("uploads/<int:upload_id>/", upload.upload, name="upload"),
    path("jobs/<int:job_id>/left-out/", files.left_out, name="left-out"),
    path("export/<slug:kind>/<slug:format>/", files.export, name="export"),
    path("dictionary/add/", entry.entry, name="add-entry"),
    path("dictionary/<int:entry_id>/", entry.entry, name="entry"),
    path("review/<int:sample_id>/entries/", entry.fix, name="fix-entry"),
    path("types/merge/", types.merge, name="merge-types"),
    path("types/<int:type_id>/delete/", types.delete, name="delete-type"),
    path("delete/", project.delete, name="delete-project"),
]
