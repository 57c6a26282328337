import os
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "labeling.settings")
_django = get_wsgi_application()


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    if settings.WEAKSUP_URL.startswith("https"):  # behind a TLS proxy, requests arrive as plain HTTP
        environ["wsgi.url_scheme"] = "https"
    return _django(environ, start_response)
