"""A clip's spectra, and the part of it that is not silence."""

from typing import NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.speech.features.mfcc import FRAME, HOP, RATE, log_mel
from pmer.speech.settings import SpeechFeatureSettings

_ENCODER_MARGIN = RATE // 10  # the silence that an encoder still hears at each end
_ENCODER_LEVEL = 0.05  # the RMS of ordinary speech


class FramedClip(NamedTuple):
    samples: Array
    mel: Array
    energy: Array
    audible: Array  # marks frames, as the next does
    kept: Array
    span: slice  # from the first kept frame to the last

    @classmethod
    def of(cls, samples: Array, settings: SpeechFeatureSettings) -> FramedClip:
        samples = np.asarray(samples, np.float32)
        if settings.version > 1 and settings.style != "kaldi":  # Kaldi removes each frame's offset
            samples = samples - samples.mean()
        mel, energy = log_mel(samples, settings.style)
        audible = energy >= energy.max() - abs(settings.silence_db) * np.log(10) / 10
        kept = audible if settings.drop_silence else np.ones_like(audible)
        first, last = np.flatnonzero(kept)[[0, -1]]
        return cls(samples, mel, energy, audible, kept, slice(first, last + 1))

    def trimmed(self, margin: int = 0) -> Array:
        start, stop = self.span.start * HOP, (self.span.stop - 1) * HOP + FRAME
        return self.samples[max(0, start - margin) : stop + margin]

    def for_encoder(self, *, levelled: bool = True) -> Array:
        level = np.sqrt(np.exp(self.energy[self.audible]).mean() / FRAME)
        return self.trimmed(_ENCODER_MARGIN) * (_ENCODER_LEVEL / level if levelled else 1)
