"""The speech front end: one clip's frames and summary."""

import numpy as np

from pmer.arrays import Array
from pmer.core.encoder import embed
from pmer.data.extraction import Extractor
from pmer.data.feature_table import Features
from pmer.speech.features import contours
from pmer.speech.features.mfcc import FRAME, HOP, RATE, cepstra, log_mel, with_deltas
from pmer.speech.settings import SpeechFeatureSettings

__all__ = ["RATE", "extract", "extractor", "spectrum_columns"]

_ENCODER_MARGIN = RATE // 10  # the silence that an encoder still hears at each end
_ENCODER_LEVEL = 0.05  # the RMS of ordinary speech


def extractor(settings: SpeechFeatureSettings) -> Extractor[SpeechFeatureSettings]:
    return Extractor(
        "speech",
        settings.version,
        settings,
        RATE,
        extract,
        passage_seconds=300,
        shard_clips=32,
        encoder=settings.encoder,
    )


def spectrum_columns(settings: SpeechFeatureSettings, width: int) -> Array | None:
    """Where a vector has its mean cepstra and spectra, which tell voices apart."""
    return np.arange(width - contours.MEAN_SPECTRA, width) if settings.statistics else None


def extract(samples: Array, settings: SpeechFeatureSettings) -> Features:
    """`samples` are mono at 16 kHz, in −1…1, and at least one frame long."""
    samples = np.asarray(samples, np.float32)
    if settings.version > 1 and settings.style != "kaldi":  # Kaldi removes each frame's own offset
        samples = samples - samples.mean()
    mel, energy = log_mel(samples, settings.style)
    audible = energy >= energy.max() - abs(settings.silence_db) * np.log(10) / 10
    kept = audible if settings.drop_silence else np.ones_like(audible)
    first, last = np.flatnonzero(kept)[[0, -1]]
    span, start, stop = slice(first, last + 1), first * HOP, last * HOP + FRAME

    frames = cepstra(mel, energy, settings.style)
    frames = (with_deltas(frames) if settings.deltas else frames)[span]
    summary = [np.empty(0, np.float32)]
    if settings.encoder:
        heard = samples[max(0, start - _ENCODER_MARGIN) : stop + _ENCODER_MARGIN]
        if settings.version > 1:
            heard = heard * (_ENCODER_LEVEL / np.sqrt(np.exp(energy[audible]).mean() / FRAME))
        layers = settings.encoder_layers
        summary.append(embed(heard, settings.encoder, layers, int8=settings.version > 1))
    if settings.prosody or settings.statistics:
        clip = contours.measure(samples[start:stop], mel[span], energy[span], audible[span])
        if settings.prosody:
            frames[:, 0] = clip.energy
            frames = np.hstack([frames, contours.prosodic_frames(clip)])
        if settings.statistics:
            summary.append(contours.summarise(clip))
    return Features(frames[kept[span]], np.concatenate(summary))
