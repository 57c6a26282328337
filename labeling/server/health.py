"""This middleware answers health probes. They cannot be views, as probes have no session and often an unknown Host."""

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
    """Check the database, and list files to detect a missing bucket. Workers are only counted: review needs none."""
    checks = {"database": _passes(is_migrated), "files": _passes(lambda: not any(files.list_files("probe")))}
    workers = {queue: len(live_workers(queue)) for queue in QUEUES} if checks["database"] else None
    return JsonResponse({**checks, "workers": workers}, status=200 if all(checks.values()) else 503)


def _passes(check: Callable[[], bool]) -> bool:
    try:
        return check()
    except Exception as error:
        logger.warning("Not ready: %s", error)
        return False
