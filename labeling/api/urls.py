from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import URLPattern, path
from ninja import NinjaAPI, Swagger

from labeling.api.routes import data, jobs, mining, models, projects, review
from labeling.api.tokens import ANNOTATOR, revoke, token_list
from weaksup.errors import WeaksupError


class _LocalSwagger(Swagger):
    """This serves Swagger's scripts locally. Ninja would use a CDN, since it is not an installed app."""

    template_cdn = str(Path(Swagger.template_cdn).with_name("swagger.html"))


api = NinjaAPI(
    title="Weaksup",
    version="1",
    description="Make a token on the API tokens page, and send it as `Authorization: Bearer TOKEN`. It has your roles.",
    auth=ANNOTATOR,
    docs=_LocalSwagger({"validatorUrl": None}),  # it would send the schema's address to swagger.io
    urls_namespace="api",
)
api.add_router("", projects.router)
for _module in (data, jobs, mining, models, review):
    api.add_router("/projects/{int:project_id}", _module.router)


@api.exception_handler(WeaksupError)
@api.exception_handler(PermissionDenied)
def _handle_error(request: HttpRequest, error: Any) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=409 if isinstance(error, WeaksupError) else 403)


def error_view(status: int, html_view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Return a handler for errors that Django raises before the API sees the request, such as an unknown URL."""

    def view(request: HttpRequest, exception: Exception) -> HttpResponse:
        if request.path.startswith("/api/"):
            return JsonResponse({"detail": HTTPStatus(status).phrase}, status=status)
        return html_view(request, exception)

    return view


_routes = api.urls
for _route in _routes[0]:
    if isinstance(_route, URLPattern):
        login_not_required(_route.callback)  # a token stands in for the session, and the schema holds no data

urlpatterns = [
    path("api/", _routes),
    path("tokens/", token_list, name="tokens"),
    path("tokens/<int:token_id>/revoke/", revoke, name="revoke-token"),
]
