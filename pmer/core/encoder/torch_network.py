"""A network on raw samples, such as wav2vec 2.0, through torch and transformers."""

from collections.abc import Sequence

from pmer.arrays import Array
from pmer.core.encoder.spectrogram import RATE
from pmer.errors import PmerError


class TorchNetwork:
    def __init__(self, name: str, layers: Sequence[int]) -> None:
        try:
            import torch
            import transformers
        except ImportError as error:
            raise PmerError(
                f'{name!r} needs torch and transformers ({error}): pip install ".[encoder]"'
            ) from error

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            # A received model may name any network, so its code never runs, nor is it unpickled.
            model = transformers.AutoModel.from_pretrained(
                name, trust_remote_code=False, use_safetensors=True
            )
            extractor = transformers.AutoFeatureExtractor.from_pretrained(
                name, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0]
            raise PmerError(f"cannot load the encoder {name!r}: {cause}") from error
        # A network on a spectrogram of fixed length, such as AST, would hear only part of a clip.
        takes_samples = model.main_input_name == "input_values" and hasattr(
            model.config, "conv_stride"
        )
        if not takes_samples or getattr(extractor, "sampling_rate", None) != RATE:
            raise PmerError(f"{name!r} is neither Whisper nor a network on raw 16 kHz samples")
        self._device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self._model = model.float().to(self._device).eval()
        self._extractor, self._layers = extractor, layers

    def __call__(self, samples: Array) -> Array:
        import torch

        with torch.inference_mode():
            values = self._extractor(samples, sampling_rate=RATE, return_tensors="pt").input_values
            states = self._model(values.to(self._device), output_hidden_states=True).hidden_states
            return torch.cat([states[layer] for layer in self._layers]).cpu().numpy()
