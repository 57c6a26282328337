"""This module declares the parameters that several training jobs share."""

import os
import re
from typing import Any

from labeling.common.params import ONLY_ADMINISTRATORS
from weaksup.errors import WeaksupError
from weaksup.messages import Message
from weaksup.params import param

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


def encoder_param(default_help: str) -> Any:
    return param(None, "A Hugging Face encoder, or a folder", default_help, metavar="NAME", is_path=_is_folder)


def seed_param() -> Any:
    return param(0, Message("Random seed"), maximum=2**32 - 1)


def augment_param() -> Any:
    return param(False, Message("First train on extra queries, which a small language model generates from the gold"))


def _is_folder(encoder: str) -> bool:
    return not _HUB_NAME.fullmatch(encoder) or os.path.exists(encoder)


def checked_encoder(encoder: str) -> str:
    """Refuse, in a job, a hub name that is a folder on this worker. An administrator's path is absolute by now."""
    if not os.path.isabs(encoder) and os.path.exists(encoder):
        raise WeaksupError(ONLY_ADMINISTRATORS)
    return encoder
