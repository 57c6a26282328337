from collections.abc import Callable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRefresh

from labeling.wording import said
from weaksup.errors import WeaksupError


class RefusalMiddleware:
    """Shows an operation's refusal on the page that asked for it, so that no view has to catch it."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        # htmx would put the sign-in page inside the page whose session has ended.
        if "HX-Request" in request.headers and response.get("Location", "").startswith(reverse("sign-in")):
            return HttpResponseClientRefresh()
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, WeaksupError):
            return None
        if request.method != "POST":
            return render(request, "refused.html", {"reason": said(error.phrase)}, status=400)
        messages.error(request, said(error.phrase))
        if "HX-Request" in request.headers:
            return HttpResponseClientRefresh()
        return back(request)


def back(request: HttpRequest) -> HttpResponse:
    """To the page that the request came from."""
    came_from = request.headers.get("Referer", "")
    return redirect(
        came_from if url_has_allowed_host_and_scheme(came_from, {request.get_host()}) else reverse("projects")
    )
