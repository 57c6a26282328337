from django.urls import path

from labeling.review.views import review, samples, suspects

urlpatterns = [
    path("review/", review.review, name="review"),
    path("review/<int:sample_id>/", review.review, name="sample"),
    path("review/<int:sample_id>/history/", review.events, name="history"),
    path("review/act/", review.act, name="act"),
    path("samples/", samples.sample_list, name="samples"),
    path("samples/page/", samples.approve_page, name="approve-page"),
    path("samples/bulk/", samples.approve_group, name="bulk"),
    path("samples/bulk/<int:bulk_id>/undo/", samples.undo_bulk, name="undo-bulk"),
    path("samples/approvals/", samples.approvals, name="approvals"),
    path("samples/audits/", samples.start_audit, name="start-audit"),
    path("samples/audits/<int:audit_id>/", samples.audit, name="audit"),
    path("suspects/<int:number>/", suspects.suspects, name="suspects"),
    path("suspects/send/", suspects.send, name="send-suspects"),
    path("team/", review.team, name="team"),
]
