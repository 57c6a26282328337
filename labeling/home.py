"""These functions create and find the data folder and the secret key that is kept in it."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from django.core.exceptions import ImproperlyConfigured

DATABASE_FILE = "weaksup.sqlite3"


def _folder() -> Path:
    return Path(os.environ.get("WEAKSUP_HOME") or "~/.weaksup").expanduser().resolve()


def require_data() -> None:
    """Raise unless there is a database, so that a mistyped folder is not taken for a new and empty one."""
    if not os.environ.get("DATABASE_URL") and not os.path.exists(_folder() / DATABASE_FILE):
        raise ImproperlyConfigured(f"{_folder()} holds no data. Check WEAKSUP_HOME, or start with `weaksup load`.")


def data_folder() -> Path:
    folder = _folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"The data folder {folder} cannot be made ({error.strerror}); set WEAKSUP_HOME."
        ) from None
    return folder


def secret_key(folder: Path) -> str:
    path = folder / "secret_key"
    if not path.exists():
        with NamedTemporaryFile("w", dir=folder) as temp_file:
            temp_file.write(secrets.token_urlsafe(50))
            temp_file.flush()
            # Creating a hard link is atomic, so two processes that start at once agree on one key.
            with suppress(FileExistsError):
                os.link(temp_file.name, path)
    return path.read_text().strip()
