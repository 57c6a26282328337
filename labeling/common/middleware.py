from collections.abc import Callable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRefresh

from labeling.common.translation import translate
from weaksup.errors import WeaksupError


class UserErrorMiddleware(MiddlewareMixin):
    """This middleware shows a `WeaksupError` on the page that caused it, so that no view has to catch it."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        # htmx would put the sign-in page inside the page whose session has ended.
        if "HX-Request" in request.headers and response.get("Location", "").startswith(reverse("sign-in")):
            return HttpResponseClientRefresh()
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, WeaksupError):
            return None
        if request.method != "POST":
            return render(request, "refused.html", {"reason": translate(error.message)}, status=400)
        messages.error(request, translate(error.message))
        if "HX-Request" in request.headers:
            return HttpResponseClientRefresh()
        return redirect_back(request)


def redirect_back(request: HttpRequest) -> HttpResponse:
    """Redirect to the page that the request came from."""
    referer = request.headers.get("Referer", "")
    return redirect(referer if url_has_allowed_host_and_scheme(referer, {request.get_host()}) else reverse("projects"))


# No inline script or style, and nothing from another site. The API's pages draw their icons from data: addresses.
POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)


def content_security_policy(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[..., HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Content-Security-Policy"] = POLICY
        return response

    return middleware
