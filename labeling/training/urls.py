from django.urls import path

from labeling.training.views import compare, distill, train

urlpatterns = [
    path("train/", train.train, name="train"),
    path("compare/", compare.compare, name="compare"),
    path("distill/", distill.distill, name="distill"),
]
