"""A pretrained network's view of a clip: the mean and deviation of its hidden layers."""

import json
import os
import threading
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from pmer.arrays import Array
from pmer.core.encoder.spectrogram import RATE
from pmer.core.encoder.student import STUDENT, Student
from pmer.core.encoder.torch_network import TorchNetwork
from pmer.core.encoder.weights import EncoderUnavailable, fetch, identity, locate
from pmer.core.encoder.whisper import Whisper
from pmer.errors import PmerError
from pmer.io.cache import file_state

__all__ = ["RATE", "STUDENT", "EncoderUnavailable", "embed", "fetch", "identity"]

_LONGEST_PIECE = 30 * RATE  # all that Whisper's position table covers
_SHORTEST_PIECE = RATE // 10
_LOADING = threading.Lock()

# Or ONNX Runtime would keep an id for the machine, and both would report on runs to their makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

Network = Callable[[Array], Array]  # from samples to layers × frames × width


def embed(samples: Array, model: str, layers: Sequence[int] = (), *, int8: bool = False) -> Array:
    """Mean and deviation over time of each chosen layer, end to end, in float32.

    `samples` are mono at 16 kHz, of any length. `model` is the student, or a hub name or a folder:
    Whisper, or a network on raw samples such as wav2vec 2.0. Their layers count from 1; none means
    the last. With `int8`, Whisper's products are rounded on a CPU, and take under half the time.
    """
    with _LOADING:
        network = _load(model, tuple(layers), int8, file_state(f"{model}/model.safetensors"))
    samples = np.pad(samples.astype(np.float32), (0, max(0, _SHORTEST_PIECE - len(samples))))
    count, total, squares = 0, np.zeros(1), np.zeros(1)
    for piece in np.array_split(samples, -(-len(samples) // _LONGEST_PIECE)):
        states = network(piece)
        count += states.shape[1]
        total = total + states.sum(axis=1)
        squares = squares + np.einsum("ltd,ltd->ld", states, states)
    mean = total / count
    deviation = np.sqrt(np.maximum(squares / count - mean**2, 0))
    return np.hstack([mean, deviation]).ravel().astype(np.float32)


@cache
def _load(name: str, layers: tuple[int, ...], int8: bool, folder_state: str) -> Network:
    if name == STUDENT:
        return Student()
    try:
        config = json.loads(locate(name, "config.json").read_bytes())
        is_whisper = config["model_type"] == "whisper"
        depth = config["encoder_layers" if is_whisper else "num_hidden_layers"]
    except ValueError, LookupError, TypeError:
        raise PmerError(f"cannot load the encoder {name!r}: its config names no layers") from None
    layers = layers or (depth,)
    if min(layers) < 1 or max(layers) > depth:
        raise PmerError(f"{name} has layers 1 to {depth}, not {list(layers)}")
    if is_whisper:
        return Whisper(config, fetch(name), layers, int8)
    return TorchNetwork(name, layers)
