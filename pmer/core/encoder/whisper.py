"""Whisper's encoder (Radford et al. 2023) as a graph for ONNX Runtime.

It takes a clip of any length up to 30 s; the published code pads each to 30 s, ten times the work.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import in_bytes
from pmer.core.encoder.spectrogram import spectrogram
from pmer.errors import PmerError
from pmer.io.cache import Cache, file_state

_CONTRIB = "com.microsoft"
_PROVIDERS = ("CUDAExecutionProvider", "CPUExecutionProvider")  # the first needs onnxruntime-gpu

Tensors = Callable[[str], Array]  # the encoder's weights by name


class Whisper:
    """Each call runs on one core, and threads may call at once."""

    def __init__(
        self, config: dict[str, Any], weights: Path, layers: Sequence[int], int8: bool
    ) -> None:
        import onnxruntime

        providers = [each for each in _PROVIDERS if each in onnxruntime.get_available_providers()]
        int8 = int8 and len(providers) == 1
        # Building the graph, with the import of onnx, takes longer than all else for one clip.
        cache = Cache.of_user()
        states = file_state(__file__), file_state(str(weights.resolve()))
        if not (graph := cache.get(key := f"graph {states} {config} {layers} {int8}")):
            cache.put(key, graph := _read(config, weights, layers, int8))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        options.enable_mem_pattern = False  # no two clips have one length
        # Without VNNI, int8 products overflow unless they take this way, which is half as fast.
        if "AVX512_ICL" not in np.show_config("dicts")["SIMD Extensions"].get("found", ()):
            options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = onnxruntime.InferenceSession(graph, options, providers)
        self._bands = config["num_mel_bins"]

    def __call__(self, samples: Array) -> Array:
        return self.states(spectrogram(samples, self._bands))

    def states(self, mel: Array) -> Array:
        """Of the chosen layers: layers × frames × width."""
        return self._session.run(None, {"mel": mel})[0]


def _read(config: dict[str, Any], weights: Path, layers: Sequence[int], int8: bool) -> bytes:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(weights, "numpy") as file:
            # Checkpoints put "encoder." or "model.encoder." before each name.
            names = {key.partition("encoder.")[2]: key for key in file.keys()}  # noqa: SIM118
            return _build(
                config,
                lambda name: file.get_tensor(names[name]).astype(np.float32, copy=False),
                layers,
                int8,
            )
    except (SafetensorError, KeyError, TypeError) as error:
        raise PmerError(f"{weights} is damaged, or not Whisper's weights ({error})") from None


def _build(config: dict[str, Any], tensors: Tensors, layers: Sequence[int], int8: bool) -> bytes:
    """The forward pass, from the spectrogram on."""
    graph = _Graph(tensors, int8)
    add, constant = graph.add, graph.constant

    hidden = add("Gelu", graph.convolution("mel", "conv1", stride=1))
    hidden = add("Gelu", graph.convolution(hidden, "conv2", stride=2))
    positions, count = constant(tensors("embed_positions.weight")), add("Shape", hidden, end=1)
    hidden = add("Add", hidden, add("Slice", positions, constant([0], "i8"), count))
    hidden = add("Unsqueeze", hidden, constant([0], "i8"))

    states = [hidden]
    for layer in (f"layers.{number}" for number in range(max(layers))):
        normal = graph.normalised(hidden, f"{layer}.self_attn_layer_norm")
        parts = (graph.linear(normal, f"{layer}.self_attn.{part}_proj") for part in "qkv")
        heads = config["encoder_attention_heads"]
        attended = add("MultiHeadAttention", *parts, domain=_CONTRIB, num_heads=heads)
        hidden = add("Add", hidden, graph.linear(attended, f"{layer}.self_attn.out_proj"))
        wide = graph.linear(graph.normalised(hidden, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        hidden = add("Add", hidden, graph.linear(add("Gelu", wide), f"{layer}.fc2"))
        states.append(hidden)
    if max(layers) == config["encoder_layers"]:
        states[-1] = graph.normalised(hidden, "layer_norm")
    return graph.serialised("mel", add("Concat", *(states[layer] for layer in layers), axis=0))


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, tensors: Tensors, int8: bool) -> None:
        import onnx

        self._onnx, self._tensors, self._int8 = onnx, tensors, int8
        self._model = onnx.ModelProto(ir_version=9)
        self._graph = self._model.graph

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"node{len(self._graph.node)}"
        self._graph.node.append(self._onnx.helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, value: Any, dtype: str = "f4") -> str:
        name = f"constant{len(self._graph.initializer)}"
        tensor = self._onnx.numpy_helper.from_array(np.asarray(value, dtype), name)
        self._graph.initializer.append(tensor)
        return name

    def normalised(self, rows: str, name: str) -> str:
        scale, bias = (
            self.constant(self._tensors(f"{name}.{part}")) for part in ("weight", "bias")
        )
        return self.add("LayerNormalization", rows, scale, bias)

    def convolution(self, rows: str, name: str, stride: int) -> str:
        """Over three frames, as one product of those frames side by side."""
        padded = self.add("Pad", rows, self.constant([1, 0, 1, 0], "i8"))
        bounds = ((0, -2, 0, stride), (1, -1, 0, stride), (2, 2**31, 0, stride))
        taps = (
            self.add("Slice", padded, *(self.constant([each], "i8") for each in bound))
            for bound in bounds
        )
        weight = self._tensors(f"{name}.weight").transpose(0, 2, 1)
        return self.linear(self.add("Concat", *taps, axis=1), name, weight.reshape(len(weight), -1))

    def linear(self, rows: str, name: str, weight: Array | None = None) -> str:
        weight = self._tensors(f"{name}.weight") if weight is None else weight
        if self._int8 and name != "conv1":  # rounding the spectrogram itself costs the most
            whole, steps = in_bytes(weight.T)
            rounded = self.constant(whole, "i1"), self.constant(steps)
            rows = self.add("DynamicQuantizeMatMul", rows, *rounded, domain=_CONTRIB)
        else:
            rows = self.add("MatMul", rows, self.constant(weight.T))
        if name.endswith("k_proj"):  # it has no bias
            return rows
        return self.add("Add", rows, self.constant(self._tensors(f"{name}.bias")))

    def serialised(self, source: str, result: str) -> bytes:
        helper, graph = self._onnx.helper, self._graph
        graph.name = "whisper"
        graph.input.append(helper.make_tensor_value_info(source, 1, ["frames", "bands"]))
        graph.output.append(helper.make_tensor_value_info(result, 1, None))
        self._model.opset_import.extend(
            map(helper.make_opsetid, ("", _CONTRIB), (20, 1), strict=True)
        )
        return self._model.SerializeToString()
