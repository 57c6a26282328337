from django.conf import settings
from django.contrib import admin
from django.urls import include, path
from django.views import defaults

from labeling.api.urls import error_view
from labeling.projects.urls import site_patterns

admin.site.site_header = admin.site.site_title = "Weaksup"

handler400, handler404 = error_view(400, defaults.bad_request), error_view(404, defaults.page_not_found)

urlpatterns = [
    *site_patterns,
    *(path("projects/<int:project_id>/", include(f"{app}.urls")) for app in settings.PROJECT_APPS),
    path("", include("labeling.api.urls")),
    path("admin/", admin.site.urls),
]
