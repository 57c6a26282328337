"""Inference in bfloat16, which is allowed only where it agrees with float32."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger

TEXTS_CHECKED = 100
MIN_AGREEMENT = 0.99


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def hasten(tagger: "Tagger", texts: Sequence[str]) -> bool:
    """Have the tagger read in bfloat16 from now on, if that changes almost none of its readings of these texts.

    Returns whether there were enough texts to make the check worth its time.
    """
    if len(texts) < 4 * TEXTS_CHECKED or not has_bfloat16(tagger.device):
        return False
    checked = texts[:: len(texts) // TEXTS_CHECKED][:TEXTS_CHECKED]
    tagger.reads_in_bfloat16 = False
    exact = tagger.predict(checked)
    tagger.reads_in_bfloat16 = True
    same = sum(quick == slow for quick, slow in zip(tagger.predict(checked), exact, strict=True))
    tagger.reads_in_bfloat16 = same >= MIN_AGREEMENT * len(checked)
    return True
