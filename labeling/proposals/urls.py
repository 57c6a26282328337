from django.urls import path

from labeling.proposals import views

urlpatterns = [
    path("correct/", views.correct, name="correct"),
]
