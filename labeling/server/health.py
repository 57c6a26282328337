"""For probes, which come with no session and often name no host that we know. So this is a middleware."""

import logging
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse

from labeling.common import files
from labeling.common.database import is_migrated
from labeling.jobs.kinds import QUEUES
from labeling.jobs.models import live_workers

logger = logging.getLogger(__name__)


def probes(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[..., HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path == "/healthz":
            return JsonResponse({"alive": True})
        return _readiness() if request.path == "/readyz" else get_response(request)

    return middleware


def _readiness() -> HttpResponse:
    """People can review with no worker, so workers are only reported. A listing fails if the bucket is missing."""
    parts = {"database": _passes(is_migrated), "files": _passes(lambda: not any(files.names_under("probe")))}
    workers = {queue: len(live_workers(queue)) for queue in QUEUES} if parts["database"] else None
    return JsonResponse({**parts, "workers": workers}, status=200 if all(parts.values()) else 503)


def _passes(check: Callable[[], bool]) -> bool:
    try:
        return check()
    except Exception as error:
        logger.warning("Not ready: %s", error)
        return False
