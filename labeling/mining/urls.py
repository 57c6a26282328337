from django.urls import path

from labeling.mining import views

urlpatterns = [
    path("candidates/", views.candidates, name="candidates"),
    path("candidates/decide/", views.decide, name="decide-candidates"),
    path("candidates/undo/", views.undo, name="undo-candidates"),
    path("fields/", views.fields, name="fields"),
    path("mine/", views.mine, name="mine"),
]
