"""Music features: the paper's 70 for each frame, and one summary of a whole clip."""

from typing import Any

import numpy as np
import soxr

from pmer.arrays import Array
from pmer.core import encoder
from pmer.core.framing import deltas, summarise_frames
from pmer.data.extraction import Extractor
from pmer.data.feature_table import Clip, Features
from pmer.io.audio import Audio
from pmer.music.features.excerpts import BAND_RATE, levelled, read_excerpts
from pmer.music.features.harmony import harmony_summary
from pmer.music.features.rhythm import rhythm_summary
from pmer.music.features.spectral import MEL_BANDS, RATE, SHAPE_NAMES, ShortTime, analyse
from pmer.music.features.texture import texture_summary
from pmer.music.features.tonal import TONAL_NAMES, tonal_frames
from pmer.music.settings import MusicFeatureSettings

__all__ = ["FRAME_NAMES", "RATE", "extract", "extractor"]

_CEPSTRA = 13
FRAME_NAMES = (
    "rms", *SHAPE_NAMES, "zero_crossings", "flux",
    *(f"{kind}_{i + 1}" for kind in ("mfcc", "delta", "delta2") for i in range(_CEPSTRA)),
    *TONAL_NAMES,
)  # fmt: skip

_POWER_FLOOR = 1e-12
# The orthonormal DCT-II without its constant term, since the RMS gives the level.
_COSINES = np.sqrt(2 / MEL_BANDS) * np.cos(
    np.pi / MEL_BANDS * np.outer(np.arange(MEL_BANDS) + 0.5, np.arange(1, _CEPSTRA + 1))
)


class _ExcerptExtractor(Extractor[MusicFeatureSettings]):
    """Version 2, on which gain, silence, DC and the top octave have no effect."""

    def analyse(self, audio: Audio, start: float, end: float) -> Clip:
        clip = self.combine(read_excerpts(audio, start, end))
        return clip._replace(seconds=np.fmin(end, audio.duration) - np.nan_to_num(start))


def extractor(settings: MusicFeatureSettings) -> Extractor[MusicFeatureSettings]:
    common: dict[str, Any] = {"passage_seconds": 30, "shard_clips": 4, "encoder": settings.encoder}
    if settings.version == 1:
        return Extractor("music", 1, settings, RATE, extract, **common)
    return _ExcerptExtractor("music", 2, settings, BAND_RATE, extract_excerpt, **common)


def extract(samples: Array, settings: MusicFeatureSettings) -> Features:
    """The features of mono samples at RATE, from one frame (50 ms) to about a minute long."""
    samples = np.ascontiguousarray(samples, np.float32)
    short_time = analyse(samples)
    frames = _frame_features(short_time)
    parts = [np.empty(0)]
    if settings.summary:
        parts += [
            summarise_frames(frames),
            rhythm_summary(short_time.mel),
            harmony_summary(samples),
        ]
        if settings.version > 1:
            parts.append(texture_summary(samples, short_time.mel))
    if settings.encoder:
        resampled = soxr.resample(samples, RATE, encoder.RATE)
        network = settings.encoder, settings.encoder_layers
        parts.append(encoder.embed(resampled, *network, int8=settings.version > 1))
    return Features(
        frames if settings.frames else np.empty((0, 0), np.float32),
        np.concatenate(parts, dtype=np.float32),
    )


def extract_excerpt(samples: Array, settings: MusicFeatureSettings) -> Features:
    """The same, of samples at BAND_RATE and of any level."""
    return extract(levelled(soxr.resample(samples, BAND_RATE, RATE)), settings)


def _frame_features(short_time: ShortTime) -> Array:
    decibels = 10 * np.log10(np.maximum(short_time.mel, _POWER_FLOOR))
    cepstra = decibels @ _COSINES.astype(np.float32)
    slopes = deltas(cepstra)
    columns = [
        short_time.rms[:, None],
        short_time.shape,
        short_time.zero_crossings[:, None],
        short_time.flux[:, None],
        cepstra,
        slopes,
        deltas(slopes),
        tonal_frames(short_time.chroma),
    ]
    return np.concatenate(columns, axis=1, dtype=np.float32)
