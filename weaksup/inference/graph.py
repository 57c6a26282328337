"""This module builds an ONNX graph straight from a network's weights, with linear layers in float32 or int8.

int8 follows SmoothQuant (Xiao et al. 2023): a few channels of a transformer are far larger than the rest, so each is
scaled by its measured range first. The ranges are fixed, so a text's result does not depend on its batch.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from weaksup.tokenized import FloatArray

# For each linear layer's input, (3, channels): the lowest, highest and mean value.
Ranges = Mapping[str, FloatArray]

# How much of a channel's range moves into the weights.
SMOOTHING = 0.75
_FUSED = "com.microsoft"


class Graph:
    """A graph with `ranges` is int8. With `measures` it also outputs those ranges, under the names in `measured`."""

    def __init__(self, ranges: Ranges | None = None, *, measures: bool = False) -> None:
        self._ranges, self._measures = ranges, measures
        self.measured: dict[str, str] = {}
        self._nodes: list[Any] = []
        self._inputs: list[Any] = []
        self._constants: list[Any] = []
        self._weights: dict[str, np.ndarray] = {}

    def input(self, name: str, dtype: type, *shape: str | int) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. Its inputs are other nodes' outputs, or constants; "" leaves an optional one out."""
        return self.multi_output(operator, 1, *inputs, **attributes)[0]

    def fused(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add one of ONNX Runtime's own operators."""
        return self(operator, *inputs, domain=_FUSED, **attributes)

    def multi_output(self, operator: str, count: int, *inputs: Any, **attributes: Any) -> list[str]:
        names = [value if isinstance(value, str) else self._constant(np.asarray(value)) for value in inputs]
        outputs = [f"node{len(self._nodes)}.{index}" for index in range(count)]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def _constant(self, values: np.ndarray) -> str:
        name = f"constant{len(self._constants)}"
        if values.ndim < 2:
            self._constants.append(numpy_helper.from_array(values, name))
            return name
        # Passed outside the graph, which would copy them several times and can hold only 2 GB.
        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        stub = TensorProto(name=name, dims=values.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
        stub.external_data.add(key="location", value=name)
        self._constants.append(stub)
        self._weights[name] = np.ascontiguousarray(values)
        return name

    def linear(self, name: str, values: str, weight: FloatArray, bias: FloatArray, *, centred: bool = False) -> str:
        """Add a layer of `weight` (outputs, inputs) on `values` (rows, inputs). Centring helps with large means."""
        if self._measures:
            reduced = (self(f"Reduce{kind}", values, [0]) for kind in ("Min", "Max", "Mean"))
            self.measured[name] = self("Concat", *reduced, axis=0)
        if self._ranges is None:
            return self("Gemm", values, weight, bias, transB=1)
        low, high, mean = self._ranges[name]
        if centred:
            values, bias = self("Sub", values, mean), bias + weight @ mean
            low, high, mean = low - mean, high - mean, 0 * mean
        magnitude = np.maximum(np.maximum(-low, high), 0.01)
        smoothing = magnitude**SMOOTHING / np.maximum(np.abs(weight).max(0), 1e-6) ** (1 - SMOOTHING)
        lowest, highest = min((low / smoothing).min(), 0), max((high / smoothing).max(), 1e-6)
        step = np.float32((highest - lowest) / 255)
        zero = np.uint8(round(-lowest / step))

        scaled = weight * smoothing
        weight_steps = np.maximum(np.abs(scaled).max(1), 1e-12) / 127
        scaled /= weight_steps[:, None]
        np.rint(scaled, out=scaled)
        bias = bias + weight @ mean - weight_steps * (scaled @ (mean / smoothing))  # undoes the rounding's mean effect
        codes = self("QuantizeLinear", self("Mul", values, 1 / smoothing), step, zero)
        return self.fused("MatMulIntegerToFloat", codes, scaled.astype(np.int8).T, step, weight_steps, zero, "", bias)

    def session(self, output: str) -> onnxruntime.InferenceSession:
        """Return a single-threaded session, since one batch per core is faster than one batch across all cores."""
        outputs = [helper.make_empty_tensor_value_info(name) for name in (output, *self.measured.values())]
        model = helper.make_model(
            helper.make_graph(self._nodes, "tagger", self._inputs, outputs, self._constants),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(_FUSED, 1)],
            ir_version=10,
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it keeps a plan for every shape
        if self._ranges is not None and _int8_saturates():
            options.add_session_config_entry("session.x64quantprecision", "1")  # unsigned weights: exact, but slower
        weights = [onnxruntime.OrtValue.ortvalue_from_numpy(values) for values in self._weights.values()]
        options.add_external_initializers(list(self._weights), weights)
        # That fusion's kernel is not vectorised, and takes a third of an int8 run.
        slower = ["SkipLayerNormFusion"]
        providers = ["CPUExecutionProvider"]
        return onnxruntime.InferenceSession(model.SerializeToString(), options, providers, disabled_optimizers=slower)


@cache
def _int8_saturates() -> bool:
    """Tell whether int8 products overflow: x86 without VNNI adds pairs of products in 16 bits."""
    graph, values = Graph(), np.full((16, 16), 255, np.uint8)
    product = graph("MatMulInteger", graph.input("values", np.uint8, 16, 16), np.full((16, 16), 127, np.int8))
    return bool((graph.session(product).run(None, {"values": values})[0] != 16 * 255 * 127).any())
