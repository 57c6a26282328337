"""This module is the entry point of `weaksup` and `manage.py`."""

import atexit
import os
import sys
from importlib.metadata import version
from tempfile import TemporaryDirectory

COMMANDS = (
    "demo",
    "serve",
    "load",
    "train",
    "correct",
    "label",
    "approve",
    "finetune",
    "distill",
    "compare",
    "mine",
    "accept",
    "evaluate",
    "predict",
    "export",
    "download",
    "token",
    "backup",
    "restore",
)
# Of those, only these may create a data folder.
STARTING_COMMANDS = ("demo", "serve", "load", "restore")
# Child processes start with this. -P keeps the working directory's files from shadowing our modules.
PYTHON = (sys.executable, "-P", "-m")


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "labeling.settings"
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    from labeling.home import require_data

    words = sys.argv[1:] or ["--help"]
    try:
        if words[0] == "help" or {"-h", "--help"} & set(words):  # the settings need a folder, even for that
            scratch = TemporaryDirectory()
            atexit.register(scratch.cleanup)
            os.environ["WEAKSUP_HOME"] = scratch.name
        elif words[0] in COMMANDS and words[0] not in STARTING_COMMANDS:
            require_data()
        if words in (["-h"], ["--help"]):
            print(_usage())
        elif words == ["--version"]:
            print(version("weaksup"))
        else:
            import labeling.settings  # noqa: F401  Django would answer a bad setting with "Unknown command".

            execute_from_command_line(["weaksup", *words])
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")


def _usage() -> str:
    import django
    from django.core.management import get_commands, load_command_class

    django.setup()
    rows = [f"  {name:<10}{load_command_class(get_commands()[name], name).help}" for name in COMMANDS]
    footer = "`weaksup COMMAND --help` gives a command's options; `weaksup help` also lists Django's commands."
    return "\n".join(["usage: weaksup COMMAND ...", "", *rows, "", footer])
