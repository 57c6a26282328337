from django.urls import path

from labeling.review.views import audit, desk, grid, team

urlpatterns = [
    path("review/", desk.review, name="review"),
    path("review/<int:sample_id>/", desk.review, name="sample"),
    path("review/<int:sample_id>/history/", desk.events, name="history"),
    path("review/act/", desk.act, name="act"),
    path("samples/", grid.grid, name="samples"),
    path("samples/page/", grid.approve_page, name="approve-page"),
    path("samples/bulk/", grid.approve_group, name="bulk"),
    path("samples/bulk/<int:bulk_id>/undo/", grid.undo_bulk, name="undo-bulk"),
    path("samples/approvals/", grid.approvals, name="approvals"),
    path("samples/audits/", audit.start, name="start-audit"),
    path("samples/audits/<int:audit_id>/", audit.audit, name="audit"),
    path("team/", team.team, name="team"),
]
