"""This module builds the IDCNN as an ONNX graph, and defines the shape that it shares with the torch version."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from weaksup.inference.graph import Graph
from weaksup.inference.hints import HintFeatures
from weaksup.inference.onnx_engine import Feed, OnnxEngine, Weights
from weaksup.tokenized import FloatArray, IntArray

DILATIONS = (1, 1, 2, 4, 1)
TOKENS_PER_BATCH = 512
_STEPS = np.array([[-dilation, 0, dilation] for dilation in DILATIONS])[:, None]


def neighbours(offsets: IntArray) -> IntArray:
    """Return each token's three inputs in each layer, or -1 outside its text; shape (layers, tokens, 3).

    With these, a convolution over concatenated texts is a look-up and a product, with no padding.
    """
    lengths = offsets[1:] - offsets[:-1]
    indices: IntArray = np.arange(offsets[-1])[:, None] + _STEPS
    indices[(indices < offsets[:-1].repeat(lengths)[:, None]) | (indices >= offsets[1:].repeat(lengths)[:, None])] = -1
    return indices


class OnnxIdcnn(OnnxEngine):
    def _write(self, graph: Graph, folder: Path, weights: Weights) -> str:
        pretrained, learned = weights("pretrained"), weights("learned")
        table = pretrained + learned[np.arange(len(pretrained)) % len(learned)]
        width = table.shape[1]
        ends = (graph("Gather", table, graph.input(end, np.int32, "tokens")) for end in ("first", "last"))
        states = self._with_hints(graph, weights, graph("Add", *ends), "tokens")
        near = graph.input("near", np.int64, len(DILATIONS), "tokens", 3)
        for index in range(len(DILATIONS)):
            padded = graph("Concat", states, weights("border")[index : index + 1], axis=0)
            window = graph("Reshape", graph("Gather", padded, graph("Gather", near, index)), [-1, 3 * width])
            layer = weights(f"layers.{index}.weight"), weights(f"layers.{index}.bias")
            norm = weights(f"norms.{index}.weight"), weights(f"norms.{index}.bias")
            update = graph("Relu", graph.linear(f"layers.{index}", window, *layer))
            states = graph("LayerNormalization", graph("Add", states, update), *norm)
        return states

    def token_scores(self, words: Sequence[str], offsets: IntArray, features: HintFeatures | None) -> FloatArray:
        first_pieces, last_pieces = self.subwords.ends(words).T

        def feed(rows: IntArray) -> Feed:
            tokens = slice(rows[0], rows[-1])
            feeds = {"first": first_pieces[tokens], "last": last_pieces[tokens], "near": neighbours(rows - rows[0])}
            return feeds if features is None else feeds | {"features": features[tokens].astype(np.float32)}

        if len(words) <= TOKENS_PER_BATCH:
            return self._run(feed, [offsets])[0]
        cuts = np.unique(offsets.searchsorted([*range(0, len(words), TOKENS_PER_BATCH), len(words)]))
        return np.concatenate(self._run(feed, [offsets[first : last + 1] for first, last in pairwise(cuts.tolist())]))
