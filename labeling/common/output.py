"""A command's output file appears whole or not at all."""

import os
import secrets
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from weaksup.errors import WeaksupError


@contextmanager
def output_file(name: str, *, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Yield a file beside `name`, which takes its place if the block succeeds. A pipe or device is written directly."""
    try:
        if os.path.exists(name) and not os.path.isfile(name):
            with open(name, "wb") as stream:
                yield stream
            return
        path = Path(name).resolve()
        draft = path.with_name(f".weaksup-{secrets.token_hex(8)}")
        previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with open(draft, "xb", opener=lambda at, flags: os.open(at, flags, mode)) as file:
                if path.exists():  # a file that was made private stays so
                    draft.chmod(path.stat().st_mode & mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
            signal.signal(signal.SIGTERM, previous_handler)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise WeaksupError("{name} cannot be written: {cause}.", name=name, cause=error.strerror) from None
