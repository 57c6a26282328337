"""This module opens a saved tagger in its fastest form, and checks a lower precision before it is used."""

import json
import random
import shutil
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import safetensors.numpy

from weaksup.dictionary.matching import Dictionary
from weaksup.engine import Engine, TaggedBatch
from weaksup.model_files import DESCRIPTION_FILE, read_description
from weaksup.tagger_specs import tagger_class, tagger_spec

if TYPE_CHECKING:
    from weaksup.inference.onnx_engine import OnnxEngine

RANGES_FILE = "ranges.safetensors"
CALIBRATION_TEXTS = 100
VALIDATION_TEXTS = 300
# With fewer texts the ranges would be too narrow, and the check would prove little.
MIN_TEXTS = 100
MAX_F1_LOSS = 0.003


def load_engine(folder: str | Path, *, exact: bool = False) -> Engine:
    """Load a tagger at the precision that passed `hasten`'s check, or in float32 if none did or if `exact`."""
    folder = Path(folder)
    description = read_description(folder)
    precision = None if exact else description.get("precision")
    if onnx_class := _onnx_class(folder, description):
        ranges = safetensors.numpy.load_file(folder / RANGES_FILE) if precision == "int8" else None
        return onnx_class(folder, description, ranges=ranges)
    engine: Engine = tagger_class(description["architecture"]).load(folder, description)
    if precision == "float16" and engine.supports_float16:
        engine.precision = precision
    return engine


def hasten(folder: str | Path, texts: Iterable[str], dictionary: Dictionary | None = None) -> Engine:
    """Try a saved tagger on these texts in int8, or in float16 on a GPU, and note in its folder if that may be used.

    Return the engine at the precision that was chosen.
    """
    folder = Path(folder)
    description = read_description(folder) | {"precision": "float32"}
    texts = sorted({text[:500] for text in texts if text.strip()})
    random.Random(0).shuffle(texts)
    if len(texts) < MIN_TEXTS:
        return load_engine(folder, exact=True)
    cut = min(CALIBRATION_TEXTS, len(texts) // 2)
    calibration, checked = texts[:cut], texts[cut : cut + VALIDATION_TEXTS]
    engine: Engine
    if onnx_class := _onnx_class(folder, description):
        exact = onnx_class(folder, description, measures=True)
        list(exact.tag_batches(calibration, dictionary))
        ranges, batches = exact.ranges(), list(exact.tag_batches(checked, dictionary))
        del exact
        safetensors.numpy.save_file(ranges, folder / RANGES_FILE)
        engine = onnx_class(folder, description, ranges=ranges)
    else:
        engine = load_engine(folder, exact=True)
        if not engine.supports_float16:
            return engine
        batches = list(engine.tag_batches(checked, dictionary))
        engine.precision = "float16"
    loss = expected_f1_loss(batches, engine.tag_batches(checked, dictionary))
    if loss <= MAX_F1_LOSS:
        description["precision"] = engine.precision
    (folder / DESCRIPTION_FILE).write_text(json.dumps(description, ensure_ascii=False), encoding="utf-8")
    return engine if loss <= MAX_F1_LOSS else load_engine(folder)


def expected_f1_loss(exact: Sequence[TaggedBatch], quantised: Iterable[TaggedBatch]) -> float:
    """Return the F1 that `quantised` loses, if each span is right with the probability that `exact` gives it.

    So it needs no labels, and a coin toss that falls the other way costs nothing.
    """
    probabilities: tuple[list[Any], list[Any]] = [], []
    for reference, other in zip(exact, quantised, strict=True):
        for probs, batch in zip(probabilities, (reference, other), strict=True):
            probs += [prob for row in reference.probabilities(batch.predictions)[1] for prob in row]
    exact_f1, quantised_f1 = (2 * sum(probs) / max(1, len(probs) + len(probabilities[0])) for probs in probabilities)
    return float(exact_f1 - quantised_f1)


def _onnx_class(folder: Path, description: dict[str, Any]) -> "type[OnnxEngine] | None":
    """Return the ONNX engine's class, or None if the tagger runs on torch: on a GPU, or if it has no graph."""
    # Asking torch takes seconds, so only where there is a driver.
    has_gpu = shutil.which("nvidia-smi") and import_module("torch").cuda.is_available()
    path = tagger_spec(description["architecture"]).onnx_class
    if has_gpu or not path:
        return None
    onnx_class: type[OnnxEngine] = resolve_name(path)
    return onnx_class if onnx_class.supports(folder) else None
