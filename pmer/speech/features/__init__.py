"""The speech front end: one clip's frames and summary."""

import numpy as np

from pmer.arrays import Array
from pmer.core.encoder import embed
from pmer.data.extraction import Extractor
from pmer.data.feature_table import Features
from pmer.speech.features import contours
from pmer.speech.features.framed_clip import FramedClip
from pmer.speech.features.mfcc import RATE, cepstra, with_deltas
from pmer.speech.settings import SpeechFeatureSettings

__all__ = ["RATE", "extract", "extractor", "spectrum_columns"]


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
    sound = FramedClip.of(samples, settings)
    frames = cepstra(sound.mel, sound.energy, settings.style)
    frames = (with_deltas(frames) if settings.deltas else frames)[sound.span]
    summary = [np.empty(0, np.float32)]
    if settings.encoder:
        later = settings.version > 1
        heard = sound.for_encoder(levelled=later)
        summary.append(embed(heard, settings.encoder, settings.encoder_layers, int8=later))
    if settings.prosody or settings.statistics:
        spanned = (each[sound.span] for each in (sound.mel, sound.energy, sound.audible))
        clip = contours.measure(sound.trimmed(), *spanned)
        if settings.prosody:
            frames[:, 0] = clip.energy
            frames = np.hstack([frames, contours.prosodic_frames(clip)])
        if settings.statistics:
            summary.append(contours.summarise(clip))
    return Features(frames[sound.kept[sound.span]], np.concatenate(summary))
