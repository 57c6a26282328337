from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User

from labeling.api.tokens import issue
from labeling.jobs.command import WeaksupCommand
from weaksup.errors import WeaksupError, quoted


class Command(WeaksupCommand):
    help = "Print a new API token for a user, who can revoke it on the API tokens page."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("user", metavar="USER")
        parser.add_argument("--name", default="command line", help="what the token is listed as")

    def handle(self, *args: Any, **options: Any) -> str:
        user = User.objects.filter(username=options["user"]).first()
        if user is None:
            raise WeaksupError(f"There is no user {quoted(options['user'])}; `weaksup createsuperuser` makes one.")
        return issue(user, options["name"][:100])
