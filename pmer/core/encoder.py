"""A pretrained network's view of a clip: the mean and deviation of its hidden layers."""

import inspect
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError

RATE = 16000
_LONGEST_PIECE = 30 * RATE  # all that Whisper's position table covers
_SHORTEST_PIECE = RATE // 10
_LOADING = threading.Lock()


def embed(samples: Array, model: str, layers: Sequence[int] = ()) -> Array:
    """Mean and deviation over time of each chosen layer, end to end, in float32.

    `samples` are mono at 16 kHz, of any length. `model` is a hub name or a folder: Whisper, or a
    network on raw samples such as wav2vec 2.0. Layers count from 1; none means the last.
    """
    with _LOADING:
        network = _load(model)
    layers = layers or (network.depth,)
    if min(layers) < 1 or max(layers) > network.depth:
        raise PmerError(f"{model} has layers 1 to {network.depth}, not {list(layers)}")

    samples = np.pad(samples.astype(np.float32), (0, max(0, _SHORTEST_PIECE - len(samples))))
    count, total, squares = 0, np.zeros(1), np.zeros(1)
    for piece in np.array_split(samples, -(-len(samples) // _LONGEST_PIECE)):
        states = network.states(piece, layers).astype(np.float64)
        count += states.shape[1]
        total = total + states.sum(axis=1)
        squares = squares + np.einsum("ltd,ltd->ld", states, states)
    mean = total / count
    deviation = np.sqrt(np.maximum(squares / count - mean**2, 0))
    return np.hstack([mean, deviation]).ravel().astype(np.float32)


class _Network:
    def __init__(self, model: Any, extractor: Any) -> None:
        import torch

        self.device = "cpu"
        if torch.cuda.is_available():
            self.device = "cuda"
        elif torch.backends.mps.is_available():
            self.device = "mps"
        self.is_whisper = model.config.model_type == "whisper"
        self.model = (model.encoder if self.is_whisper else model).float().to(self.device).eval()
        self.extractor = extractor
        self.depth: int = model.config.num_hidden_layers

    def states(self, samples: Array, layers: Sequence[int]) -> Array:
        """Layers × frames × width."""
        import torch

        with torch.inference_mode():
            inputs = self.extractor(
                samples, sampling_rate=RATE, padding="longest", return_tensors="pt"
            )
            if self.is_whisper:
                states = self._whisper_states(inputs.input_features.to(self.device), max(layers))
            else:
                values = inputs.input_values.to(self.device)
                states = self.model(values, output_hidden_states=True).hidden_states
            return torch.cat([states[layer] for layer in layers]).cpu().numpy()

    def _whisper_states(self, log_mel: Any, depth: int) -> list[Any]:
        """Whisper's own `forward` insists on 30 s, ten times the work for a short clip."""
        from torch.nn.functional import gelu

        encoder = self.model
        hidden = gelu(encoder.conv2(gelu(encoder.conv1(log_mel)))).transpose(1, 2)
        states = [hidden + encoder.embed_positions.weight[: hidden.shape[1]]]
        for layer in encoder.layers[:depth]:
            output = layer(states[-1], None, **_head_mask_argument(layer))
            states.append(output[0] if isinstance(output, tuple) else output)
        if depth == self.depth:
            states[-1] = encoder.layer_norm(states[-1])
        return states


def _head_mask_argument(layer: Any) -> dict[str, None]:
    """transformers 4 requires an argument that transformers 5 does not know."""
    names = inspect.signature(layer.forward).parameters
    return {"layer_head_mask": None} if "layer_head_mask" in names else {}


@cache
def _load(name: str) -> _Network:
    try:
        import torch  # noqa: F401
        import transformers
    except ImportError as error:
        raise PmerError(
            f'an encoder needs torch and transformers ({error}): pip install ".[encoder]"'
        ) from error

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model = transformers.AutoModel.from_pretrained(name)
        extractor = transformers.AutoFeatureExtractor.from_pretrained(name)
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise PmerError(f"cannot load the encoder {name!r}: {cause}") from error
    takes_audio = model.config.model_type == "whisper" or model.main_input_name == "input_values"
    if not takes_audio or getattr(extractor, "sampling_rate", None) != RATE:
        raise PmerError(f"{name!r} is neither Whisper nor a network on raw 16 kHz samples")
    return _Network(model, extractor)
