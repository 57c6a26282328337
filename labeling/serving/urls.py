from django.urls import path

from labeling.serving import views

urlpatterns = [path("models/playground/", views.playground, name="playground")]
