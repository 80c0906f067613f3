"""Random pieces of a few hours of speech, varied so that they stand for other voices and rooms."""

import numpy as np
import torch
from torch import Tensor, rand, randn
from torch.nn.functional import interpolate

from pmer.core.encoder.spectrogram import FRAME, HERTZ, HOP, RATE, WINDOW, compressed, mel_filters
from pmer.core.encoder.student import BANDS

OVERSAMPLING = 2  # of the sources, so that reading between their samples dulls them little
_ECHO = RATE // 2
_WARPS = np.linspace(-0.1, 0.1, 21)


class Variations:
    """Each source is one long signal, and is drawn from with its own odds."""

    def __init__(self, sources: list[Tensor], odds: list[float]) -> None:
        self._signal, self._odds = torch.cat(sources), torch.tensor(odds).cumsum(0)
        self._lengths = torch.tensor([len(source) for source in sources])
        self._window, self._hertz = torch.tensor(WINDOW), torch.tensor(HERTZ).float()
        octaves = (self._hertz + 50).log2()
        self._octaves = octaves - octaves.mean()
        places = 6 * (octaves - octaves[0]) / (octaves[-1] - octaves[0])
        self._equaliser = (1 - (places - torch.arange(7)[:, None]).abs()).clip(min=0)
        # Longer and shorter vocal tracts; the top of the band stays where it is.
        warped = HERTZ * np.exp(np.outer(_WARPS, 1 - (HERTZ / HERTZ[-1]) ** 3))
        filters = [np.interp(warped, HERTZ, band) for band in mel_filters(BANDS).T]
        self._filters = torch.tensor(np.stack(filters, -1)).float()

    def draw(self, count: int, frames: int) -> Tensor:
        """Spectrograms: count × frames × bands."""
        power = self._power(_in_rooms(self._pieces(count, frames * HOP)))
        level = _level(power) * (0.3 * randn(count, 1, 1)).exp()
        stresses = 0.5 * rand(count, 1) ** 2 * _curves(count, frames)
        colours = 0.6 * rand(count, 1) * randn(count, 7) @ self._equaliser
        colours += 0.15 * randn(count, 1) * self._octaves
        power *= 10 ** (stresses[..., None] + colours[:, None])

        slopes = -0.7 * rand(count, 1, 1) * _sometimes(0.7, count, 1, 1)
        noise = self._power(randn(count, frames * HOP)) * 10 ** (slopes * self._octaves)
        gains = 10 ** (-1.2 - 2.8 * rand(count, 1, 1)) * _sometimes(0.3, count, 1, 1)
        power += gains * noise * _level(power) / _level(noise)
        telephone = (self._hertz < 3900) / (1 + (300 / (self._hertz + 1)) ** 12)
        telephone /= 1 + (self._hertz / 3400) ** 24
        power *= telephone.where(_sometimes(0.1, count, 1, 1), 1)
        filters = self._filters[torch.randint(len(_WARPS), (2, count)).sum(0) // 2]
        return compressed(power * (level / _level(power)) @ filters, torch)

    def _pieces(self, count: int, length: int) -> Tensor:
        """Played at a speed that wanders, which gives plain reading a livelier melody."""
        speeds = 0.03 + 0.13 * randn(count, 1).clip(-2.5, 2.5)
        speeds = speeds + 0.16 * rand(count, 1) * _sometimes(0.6, count, 1) * _curves(count, length)
        places = OVERSAMPLING * speeds.exp().cumsum(1, dtype=torch.float64)
        source = torch.searchsorted(self._odds / self._odds[-1], rand(count, 1))
        room = self._lengths[source] - places[:, -1:] - 2
        places += self._lengths.cumsum(0)[source] - self._lengths[source] + rand(count, 1) * room
        before, after = (self._signal[places.long() + step].float() for step in (0, 1))
        return before.lerp(after, places.frac().float())

    def _power(self, signals: Tensor) -> Tensor:
        spectra = torch.stft(signals, FRAME, HOP, window=self._window, return_complex=True)
        return spectra[..., :-1].abs().square().mT


def _in_rooms(signals: Tensor) -> Tensor:
    count, length = signals.shape
    seconds = 0.1 + 0.6 * rand(count, 1)
    echoes = randn(count, _ECHO) * 10 ** (-3 * torch.arange(_ECHO) / RATE / seconds)
    gains = 10 ** (-1.25 * rand(count, 1)) * _sometimes(0.2, count, 1)
    echoes *= gains / echoes.norm(dim=1, keepdim=True)
    spectra = torch.fft.rfft(signals, length + _ECHO) * (1 + torch.fft.rfft(echoes, length + _ECHO))
    return torch.fft.irfft(spectra)[:, :length]


def _curves(count: int, length: int) -> Tensor:
    """Random, with a few turns each."""
    return interpolate(randn(count, 1, 7), length, mode="linear", align_corners=True)[:, 0]


def _sometimes(odds: float, *shape: int) -> Tensor:
    return rand(shape) < odds


def _level(power: Tensor) -> Tensor:
    return power.mean((1, 2), keepdim=True) + 1e-12
