"""This module builds BERT-like encoders as an ONNX graph. Other encoders run on torch."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from weaksup.inference.batching import MAX_WINDOW, WindowBatch, Windows
from weaksup.inference.graph import Graph
from weaksup.inference.hints import HintFeatures
from weaksup.inference.onnx_engine import Feed, OnnxEngine, Weights
from weaksup.model_files import ENCODER_FOLDER
from weaksup.tokenized import FloatArray, IntArray

# A layer's values then stay in the processor's cache.
PIECES_PER_BATCH = 512
# These count positions from after their padding id.
_ROBERTAS = ("roberta", "xlm-roberta", "camembert", "mpnet")
# The weights of a layer's attention: its query, key and value, its output, and its normalisation.
_ATTENTION = "self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"
_MPNET_ATTENTION = "attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"


def _config(folder: Path) -> Any:
    return json.loads((folder / ENCODER_FOLDER / "config.json").read_bytes())


def _distance_buckets() -> IntArray:
    """Return MPNet's bucket for each two positions: 16 for each direction, exact up to 8 and then logarithmic."""
    distances = np.arange(MAX_WINDOW)[:, None] - np.arange(MAX_WINDOW)
    far = 8 + (np.log(np.maximum(abs(distances), 8) / 8) / np.log(16) * 8 + 1e-6).astype(np.int64)
    buckets: IntArray = 16 * (distances < 0) + np.where(abs(distances) < 8, abs(distances), np.minimum(far, 15))
    return buckets


class OnnxBert(OnnxEngine):
    @classmethod
    def supports(cls, folder: Path) -> bool:
        config = _config(folder)
        return (
            config["model_type"] in ("bert", *_ROBERTAS)
            and config["hidden_act"] == "gelu"
            and not config.get("is_decoder")
        )

    def _write(self, graph: Graph, folder: Path, weights: Weights) -> str:
        config = _config(folder)
        width, depth = config["hidden_size"], config["num_hidden_layers"]
        self._max_positions = config["max_position_embeddings"]

        def pair(name: str) -> tuple[FloatArray, FloatArray]:
            return weights(f"encoder.{name}.weight"), weights(f"encoder.{name}.bias")

        def normalised(values: str, name: str) -> str:
            return graph("LayerNormalization", values, *pair(name), epsilon=config["layer_norm_eps"])

        def dense(values: str, name: str, weight_name: str = "", *, centred: bool = False) -> str:
            return graph.linear(name, values, *pair(weight_name or f"{name}.dense"), centred=centred)

        is_mpnet = config["model_type"] == "mpnet"
        self._word_table, table = (
            weights(f"encoder.embeddings.{kind}_embeddings.weight") for kind in ("word", "position")
        )
        padding = 1 if is_mpnet else config["pad_token_id"]  # MPNet's is fixed, whatever its configuration says
        self._pos_table = table[padding + 1 if config["model_type"] in _ROBERTAS else 0 :]
        self._attention_bias, bias = None, []
        if is_mpnet:  # it has no segments, and adds a bias for each distance to its attention
            self._attention_bias = weights("encoder.encoder.relative_attention_bias.weight").T[
                None, :, _distance_buckets()
            ]
            bias = [
                "",
                "",
                graph.input("attention_bias", np.float32, 1, config["num_attention_heads"], "length", "length"),
            ]
        else:
            self._pos_table = self._pos_table + weights("encoder.embeddings.token_type_embeddings.weight")[0]
        embedded = graph.input("embedded", np.float32, "windows", "length", width)
        shape = graph("Shape", embedded)
        embedded = self._with_hints(graph, weights, embedded, "windows", "length")
        states = graph("Reshape", normalised(embedded, "embeddings.LayerNorm"), [-1, width])
        for index in range(depth):
            layer = f"encoder.layer.{index}"
            *inputs, output, norm = (
                f"{layer}.attention.{name}" for name in (_MPNET_ATTENTION if is_mpnet else _ATTENTION)
            )
            qkv = zip(*map(pair, inputs), strict=True)
            projected = graph.linear(layer, states, *map(np.concatenate, qkv), centred=True)
            parts = (
                graph("Reshape", part, shape) for part in graph.multi_output("Split", 3, projected, [width] * 3, axis=1)
            )
            attended = graph.fused("MultiHeadAttention", *parts, *bias, num_heads=config["num_attention_heads"])
            attended = graph("Reshape", attended, [-1, width])
            if index == depth - 1:  # the special tokens' outputs are not needed
                cells = graph.input("cells", np.int64, "pieces")
                attended, states = graph("Gather", attended, cells), graph("Gather", states, cells)
            states = normalised(graph("Add", states, dense(attended, f"{layer}.attention.output", output)), norm)
            inner = graph("Gelu", dense(states, f"{layer}.intermediate", centred=True))
            states = normalised(graph("Add", states, dense(inner, f"{layer}.output")), f"{layer}.output.LayerNorm")
        if self.options.get("head") == "mlp":
            return graph("Gelu", graph.linear("hidden", states, weights("hidden.weight"), weights("hidden.bias")))
        return states

    def token_scores(self, words: Sequence[str], offsets: IntArray, features: HintFeatures | None) -> FloatArray:
        """Score each token as the mean of its pieces. A batch has windows of one length, so it needs no mask."""

        def feed(batch: WindowBatch) -> Feed:
            embedded = self._word_table[batch.ids] + self._pos_table[: batch.ids.shape[1]]
            feeds = {"embedded": embedded, "cells": batch.cells}
            if self._attention_bias is not None:
                length = batch.ids.shape[1]
                feeds["attention_bias"] = np.ascontiguousarray(self._attention_bias[..., :length, :length])
            if features is not None:
                indices = batch.token_indices
                feeds["features"] = (features[indices] & (indices >= 0)[..., None]).astype(np.float32)
            return feeds

        windows = Windows(self.subwords, self._max_positions, words, offsets)
        batches = windows.batches(budget=PIECES_PER_BATCH)[::-1]
        scores = np.empty((windows.piece_offsets[-1], len(self.tagset)), np.float32)
        scores[np.concatenate([batch.pieces for batch in batches])] = np.concatenate(self._run(feed, batches))
        summed: FloatArray = np.add.reduceat(scores, windows.piece_offsets[:-1])
        summed /= windows.piece_counts[:, None]
        return summed
