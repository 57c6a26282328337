from collections.abc import Callable

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRefresh

from labeling.common.staleness import STALE
from labeling.common.translation import translate
from weaksup.errors import WeaksupError
from weaksup.messages import Message

# static/js/forms.js sends this header, and is answered with {"next": URL} or {"refusal": text, "field": name}.
FORM_HEADER = "Weaksup-Form"
SIGNED_OUT = Message("Not saved: you are signed out. Sign in again in another tab, then try again here.")


class UserErrorMiddleware(MiddlewareMixin):
    """This middleware shows a `WeaksupError` on the page that caused it, so that no view has to catch it."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        location = response.get("Location", "")
        is_signed_out = location.startswith(reverse("sign-in") + "?")
        if "HX-Request" in request.headers and is_signed_out:  # htmx would put the sign-in page inside this one
            return HttpResponseClientRefresh()
        if FORM_HEADER in request.headers and location:
            answer = _refusal(SIGNED_OUT) if is_signed_out else JsonResponse({"next": location})
            answer.cookies = response.cookies
            return answer
        if response.get("Content-Type", "").startswith("text/html"):
            add_never_cache_headers(response)  # or Back would show work as not yet done
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if FORM_HEADER in request.headers:
            if isinstance(error, WeaksupError):
                return _refusal(error.message, error.field)
            if isinstance(error, Http404 | PermissionDenied):
                return _refusal(STALE if isinstance(error, Http404) else str(error))
        if not isinstance(error, WeaksupError):
            return None
        if request.method != "POST":
            return render(request, "refused.html", {"reason": translate(error.message)}, status=400)
        messages.error(request, translate(error.message))
        if "HX-Request" in request.headers:
            return HttpResponseClientRefresh()
        return redirect_back(request)


def _refusal(message: str, field: str | None = None) -> HttpResponse:
    return JsonResponse({"refusal": translate(message), "field": field}, status=409)


def redirect_back(request: HttpRequest) -> HttpResponse:
    """Redirect to the page that the request came from."""
    return redirect(_own_url(request, request.headers.get("Referer", "")) or reverse("projects"))


def return_url(request: HttpRequest, default: str) -> str:
    """Return the list that led to this edit page, with its search and place."""
    return _own_url(request, request.GET.get("next", "")) or default


def _own_url(request: HttpRequest, url: str) -> str:
    is_url = url.startswith(("/", "http"))  # `redirect` would take anything else for a view's name
    return url if is_url and url_has_allowed_host_and_scheme(url, {request.get_host()}) else ""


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
