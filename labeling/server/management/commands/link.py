from typing import Any

from django.conf import settings

from labeling.jobs.command import WeaksupCommand
from labeling.projects.links import first_account_path


class Command(WeaksupCommand):
    help = "Print the link that creates the first account, for a deployment that does not use `weaksup serve`."

    def handle(self, *args: Any, **options: Any) -> str:
        return f"{settings.WEAKSUP_URL}{first_account_path() or '/'}"
