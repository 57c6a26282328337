from django.urls import path

from labeling.mining.views import candidates, fields, mine

urlpatterns = [
    path("candidates/", candidates.candidates, name="candidates"),
    path("candidates/decide/", candidates.decide, name="decide-candidates"),
    path("candidates/undo/", candidates.undo, name="undo-candidates"),
    path("fields/", fields.fields, name="fields"),
    path("mine/", mine.mine, name="mine"),
]
