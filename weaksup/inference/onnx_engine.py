"""This module runs a saved tagger on ONNX Runtime, without torch. The graph is rebuilt from the weights."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from weaksup.calibration import Calibration
from weaksup.inference.graph import Graph, Ranges
from weaksup.inference.hints import EMBEDDING_SCALE, bonus_layout
from weaksup.inference.path_scorer import PathScorer
from weaksup.inference.subwords import SubwordTokenizer
from weaksup.model_files import ENCODER_FOLDER, WEIGHTS_FILE
from weaksup.tags import transition_matrix
from weaksup.threads import parallel_map
from weaksup.tokenized import FloatArray

Weights = Callable[[str], FloatArray]
Feed = Mapping[str, np.ndarray]


class OnnxEngine(PathScorer):
    """An engine with `ranges` runs in int8. With `measures` it records the activation ranges of each batch."""

    def __init__(
        self, folder: Path, description: Mapping[str, Any], *, ranges: Ranges | None = None, measures: bool = False
    ) -> None:
        self.options = description.get("options", {})
        self.labels, self.scheme = tuple(description["labels"]), self.options.get("scheme", "bio")
        self.fusion_margin = description.get("fusion_margin")
        self.calibration = Calibration.from_description(description)
        self.precision = "float32" if ranges is None else "int8"
        self.subwords = SubwordTokenizer.load(folder / ENCODER_FOLDER)
        self._takes_hints = bool(description.get("hints"))
        self._bonus: FloatArray | None = None
        graph = Graph(ranges, measures=measures)
        with safe_open(folder / WEIGHTS_FILE, "numpy") as file:
            weights = file.get_tensor
            crf = (weights(f"crf.weights.{name}transitions") for name in ("start_", "", "end_"))
            self._transitions = transition_matrix(*crf) + self.tagset.penalties()
            if self._takes_hints:
                self._bonus = weights("hints.bonus").reshape(-1, 1) * bonus_layout(self.tagset)
            vectors = self._write(graph, folder, weights)
            self._session = graph.session(
                graph("Gemm", vectors, weights("head.weight"), weights("head.bias"), transB=1)
            )
        self._measured = list(graph.measured)
        self._batch_ranges: list[list[FloatArray]] = []

    @classmethod
    def supports(cls, folder: Path) -> bool:
        """Tell whether this class can build a graph for the tagger saved in the folder."""
        return True

    @abstractmethod
    def _write(self, graph: Graph, folder: Path, weights: Weights) -> str:
        """Add the layers below the head, and return their output, which is (rows, width)."""

    def _with_hints(self, graph: Graph, weights: Weights, embedded: str, *shape: str) -> str:
        if not self._takes_hints:
            return embedded
        embedding = np.float32(EMBEDDING_SCALE) * weights("hints.embedding")
        features = graph.input("features", np.float32, *shape, len(embedding))
        return graph("Add", embedded, graph("MatMul", features, embedding))

    @property
    def transitions(self) -> FloatArray:
        return self._transitions

    @property
    def hint_bonus(self) -> FloatArray | None:
        return self._bonus

    def _run(self, feed: Callable[[Any], Feed], batches: Sequence[Any]) -> list[FloatArray]:
        def run(batch: Any) -> FloatArray:
            scores, *ranges = self._session.run(None, feed(batch))
            if ranges:
                self._batch_ranges.append([np.array([len(scores)], np.float32), *ranges])
            return scores  # type: ignore[no-any-return]

        return list(parallel_map(run, batches))

    def ranges(self) -> dict[str, FloatArray]:
        """Return each linear layer's input range over all the batches run so far."""
        sizes, *layers = (np.stack(column) for column in zip(*self._batch_ranges, strict=True))
        return {
            name: np.stack([stats[:, 0].min(0), stats[:, 1].max(0), (stats[:, 2] * sizes).sum(0) / sizes.sum()])
            for name, stats in zip(self._measured, layers, strict=True)
        }
