from django.urls import path

from labeling.registry.views import errors, models

urlpatterns = [
    path("models/", models.models, name="models"),
    path("models/rescore/", models.rescore, name="rescore"),
    path("models/<int:number>/", models.version, name="version"),
    path("models/<int:number>/activate/", models.activate, name="activate"),
    path("models/<int:number>/generated/", models.generated, name="generated"),
    path("models/<int:number>/pin/", models.pin, name="pin"),
    path("models/<int:number>/download/", models.download, name="download"),
    path("models/<int:number>/delete/", models.delete, name="delete-version"),
    path("models/<int:number>/errors/", errors.errors, name="errors"),
]
