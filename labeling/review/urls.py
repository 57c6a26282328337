from django.urls import path

from labeling.review.views import desk, samples

urlpatterns = [
    path("review/", desk.review, name="review"),
    path("review/<int:sample_id>/", desk.sample, name="sample"),
    path("review/undo/<int:decision_id>/", desk.undo, name="undo"),
    path("samples/", samples.samples, name="samples"),
    path("samples/bulk/", samples.bulk, name="bulk"),
    path("samples/bulk/<int:bulk_id>/undo/", samples.undo_bulk, name="undo-bulk"),
]
