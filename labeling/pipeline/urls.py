from django.urls import path

from labeling.pipeline.views import (
    compare,
    correct,
    dictionary,
    distill,
    errors,
    files,
    label,
    mine,
    overview,
    train,
    types,
    upload,
)

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("train/", train.train, name="train"),
    path("compare/", compare.compare, name="compare"),
    path("distill/", distill.distill, name="distill"),
    path("correct/", correct.correct, name="correct"),
    path("mine/", mine.mine, name="mine"),
    path("label/", label.label, name="label"),
    path("models/<int:number>/errors/", errors.errors, name="errors"),
    path("finetune/", overview.finetune, name="finetune"),
    path("load/", files.load, name="load"),
    path("uploads/<int:upload_id>/", upload.upload, name="upload"),
    path("jobs/<int:job_id>/left-out/", files.left_out, name="left-out"),
    path("load/<int:load_id>/undo/", files.undo_load, name="undo-load"),
    path("export/<slug:kind>/<slug:format>/", files.export, name="export"),
    path("dictionary/add/", dictionary.entry, name="add-entry"),
    path("dictionary/<int:entry_id>/", dictionary.entry, name="entry"),
    path("types/<int:type_id>/delete/", types.delete, name="delete-type"),
    path("types/merge/", types.merge, name="merge-types"),
    path("review/<int:sample_id>/entries/", dictionary.fix, name="fix-entry"),
]
