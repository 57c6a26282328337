from django.urls import path

from labeling.dashboard import views

urlpatterns = [
    path("", views.overview, name="overview"),
]
