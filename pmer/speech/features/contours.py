"""How a clip's pitch, voice quality and spectrum move, and statistics that summarise it.

Nothing here depends on the recording's gain: corpora are levelled in different ways.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pmer.arrays import Array
from pmer.core.fourier import rfft
from pmer.core.framing import deltas
from pmer.speech.features.mfcc import HOP, RATE, cepstra
from pmer.speech.features.prosody import voice_contours

MEAN_SPECTRA = 159  # the summary's last columns
_FEWEST_FRAMES = 5  # a statistic over fewer voiced or unvoiced frames borrows the likeliest others
_USUAL_PITCH = 150.0  # hertz; stands in where nothing is voiced
_MODULATION_EDGES = (0.5, 2, 4, 6, 9, 14, 22, 35, 50)  # hertz
_DECILES = (0.1, 0.5, 0.9)
_QUARTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_UPPER = (0.25, 0.5, 0.75, 0.9)
_GAUSSIAN = np.exp(-(np.arange(-6, 7, dtype=np.float32) ** 2) / 8)
_GAUSSIAN /= _GAUSSIAN.sum()


@dataclass(frozen=True)
class Contours:
    """One row a frame. Levels are natural logarithms, relative to the clip's mean energy."""

    mel: Array
    energy: Array
    raw_pitch: Array  # semitones, with straight lines through unvoiced stretches
    pitch: Array  # the same, smoothed
    quality: Array  # see `prosody.VOICE_QUALITIES`
    balance: Array  # see `_spectral_balance`
    audible: Array
    voiced: Array
    unvoiced: Array


def measure(samples: Array, mel: Array, energy: Array, audible: Array) -> Contours:
    """`mel` and `energy` are `log_mel(samples)`; `audible` marks the frames that are not silent."""
    hertz, quality = voice_contours(samples, audible)
    level = np.log(np.exp(energy[audible]).mean())
    mel, energy = np.maximum(mel - level, -18), np.maximum(energy - level, -9)
    found = np.flatnonzero(hertz)
    known = (found, hertz[found]) if len(found) else (np.zeros(1), np.full(1, _USUAL_PITCH))
    raw = np.interp(np.arange(len(hertz)), known[0], 12 * np.log2(known[1])).astype(np.float32)
    return Contours(
        mel=mel,
        energy=energy,
        raw_pitch=raw,
        pitch=_smooth(raw),
        quality=quality,
        balance=_spectral_balance(mel, energy),
        audible=audible,
        voiced=_at_least_a_few(hertz > 0, energy),
        unvoiced=_at_least_a_few(audible & (hertz == 0), -energy),
    )


def prosodic_frames(clip: Contours) -> Array:
    """The 13 columns that join the MFCCs."""
    relative = clip.raw_pitch - _quantiles(clip.raw_pitch[clip.voiced], (0.5,))
    return np.column_stack(
        [
            clip.raw_pitch,
            relative,
            deltas(clip.pitch),
            clip.voiced,
            clip.quality[:, [1, 2, 3, 7, 8, 9]],
            clip.balance[:, [0, 2, 7]],
        ]
    )


def summarise(clip: Contours) -> Array:
    """One vector of a fixed length for a clip of any length."""
    cepstrum = cepstra(clip.mel, clip.energy, count=20)
    parts = [
        *_melody(clip),
        *_voice_quality(clip),
        *_movement(clip, cepstrum),
        *_timbre(clip, cepstrum),  # last, where voice finding looks
    ]
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)


def _melody(clip: Contours) -> list[Array]:
    pitch, slope = clip.pitch[clip.voiced], deltas(clip.pitch)
    levels = _quantiles(pitch, (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98))
    median = levels[3]
    unrest = np.column_stack([slope, 3 * deltas(slope), clip.raw_pitch - clip.pitch])
    course, rising = _fifths(pitch), np.sum(slope[clip.voiced] > 0)
    return [
        levels,
        np.delete(levels, 3) - median,
        np.log(np.append(levels[:3:-1] - levels[:3], pitch.std()) + 0.3),
        _quantiles(slope[clip.voiced], _QUARTILES),
        np.log(_quantiles(np.abs(unrest[clip.voiced]), _UPPER) + 0.01),
        course,
        course - median,
        np.array([pitch[:8].mean(), pitch[-8:].mean()]) - median,
        np.array([pitch.argmax(), pitch.argmin(), rising], float) / len(pitch),
    ]


def _voice_quality(clip: Contours) -> list[Array]:
    measures = np.hstack([clip.quality, clip.balance])
    voiced = measures[clip.voiced]
    effort = np.column_stack([clip.quality[:, 1], clip.balance[:, 0]])[clip.voiced]
    return [
        _moments(voiced),
        _quantiles(voiced, _DECILES),
        np.log(np.abs(deltas(measures)[clip.voiced]).mean(axis=0) + 1e-4),
        _fifths(effort) - effort.mean(axis=0),
        _moments(clip.balance[clip.unvoiced]),
        clip.quality[clip.unvoiced, :3].mean(axis=0),
        clip.quality[clip.audible, :3].mean(axis=0),
    ]


def _movement(clip: Contours, cepstrum: Array) -> list[Array]:
    bands = _pair_means(clip.mel)
    band_slopes = deltas(bands)[clip.audible]
    slope = deltas(cepstrum)
    slopes = np.hstack([slope, deltas(slope)])
    envelopes = 10 * _pair_means(np.exp(0.15 * bands))
    moving = np.column_stack([clip.raw_pitch, clip.energy, envelopes, cepstrum[:, 1:13]])
    modulation = _modulation_spectrum(moving)
    together = np.column_stack(
        [cepstrum[:, :9], clip.pitch, clip.quality[:, [1, 3]], deltas(clip.pitch), slope[:, 0]]
    )
    return [
        _moments(slopes[clip.audible])[1],
        _moments(slope[clip.voiced]),
        np.log(np.abs(band_slopes).mean(axis=0) + 1e-3),
        _quantiles(band_slopes, (0.05, 0.95)),
        modulation[:, :12],
        _pair_means(modulation[:, 12:]),
        _correlations(together[clip.voiced]),
    ]


def _timbre(clip: Contours, cepstrum: Array) -> list[Array]:
    bands = _pair_means(clip.mel)
    return [
        _quantiles(bands[clip.audible], _DECILES),
        _moments(bands[clip.voiced])[1],
        _moments(cepstrum[clip.voiced]),
        _moments(cepstrum[clip.audible, :13]),
        cepstrum[clip.unvoiced, :13].mean(axis=0),
        clip.mel[clip.voiced].mean(axis=0),
        np.log(np.exp(clip.mel[clip.audible]).mean(axis=0)),
    ]


def _spectral_balance(mel: Array, energy: Array) -> Array:
    """Four ratios of bands, then centroid, spread, entropy, two kinds of flux, and breadth."""
    power, count = np.exp(mel), mel.shape[1]
    edges = [round(count * share) for share in (0, 0.1, 0.35, 0.525, 0.825)]  # 0.2, 1, 2, 5 kHz
    lowest, low, middle, high, top = np.add.reduceat(power, edges, axis=1).T
    total = power.sum(axis=1, keepdims=True)
    shares, place = power / total, np.arange(count, dtype=np.float32)
    centroid = shares @ place
    roots = np.sqrt(shares)
    change = np.diff(roots, axis=0, prepend=roots[:1])
    return np.column_stack(
        [
            np.log((middle + high) / (lowest + low)),
            mel[:, : edges[3]].max(axis=1) - mel[:, edges[3] : edges[4]].max(axis=1),
            np.log(low / lowest),
            np.log(top / (lowest + low + middle + high)),
            centroid,
            np.sqrt(np.maximum(shares @ place**2 - centroid**2, 0)),
            np.log(total[:, 0]) - np.vecdot(shares, mel),
            np.sqrt(np.vecdot(change, change)),
            np.abs(np.diff(mel, axis=0, prepend=mel[:1])).mean(axis=1),
            np.log(np.exp(0.3 * mel).sum(axis=1)) / 0.3 - energy,
        ]
    )


def _modulation_spectrum(columns: Array) -> Array:
    """Log power in each band of `_MODULATION_EDGES` × columns."""
    size = max(256, 1 << (len(columns) - 1).bit_length())
    power = np.abs(rfft(columns - columns.mean(axis=0), size, axis=0)) ** 2 / len(columns)
    edges = np.ceil(np.array(_MODULATION_EDGES) * size * HOP / RATE).astype(int)
    return np.log(np.add.reduceat(power, edges)[:-1] / np.diff(edges)[:, None] + 1e-4)


def _correlations(columns: Array) -> Array:
    centred = columns - columns.mean(axis=0)
    covariance = centred.T @ centred / len(columns)
    deviations = np.sqrt(covariance.diagonal()) + 1e-4
    order = np.arange(len(covariance))
    return (covariance / np.outer(deviations, deviations))[order[:, None] < order]


def _moments(columns: Array) -> Array:
    """The means, and the logarithms of the deviations."""
    mean = columns.mean(axis=0)
    centred = columns - mean
    variance = np.einsum("td,td->d", centred, centred) / len(columns)
    return np.array([mean, np.log(np.sqrt(variance) + 1e-3)])


def _quantiles(columns: Array, shares: tuple[float, ...]) -> Array:
    """By nearest rank, which is several times faster than `np.quantile`."""
    return np.sort(columns, axis=0)[[round(share * (len(columns) - 1)) for share in shares]]


def _fifths(columns: Array) -> Array:
    """The mean of each fifth of the rows; fewer than five rows repeat."""
    edges = np.arange(6) * len(columns) // 5
    return (np.add.reduceat(columns, edges[:-1]).T / np.maximum(np.diff(edges), 1)).T


def _pair_means(columns: Array) -> Array:
    return (columns[:, :-1:2] + columns[:, 1::2]) / 2


def _at_least_a_few(mask: Array, merit: Array) -> Array:
    if mask.sum() < _FEWEST_FRAMES:
        mask[np.argsort(merit, kind="stable")[-_FEWEST_FRAMES:]] = True
    return mask


def _windows(values: Array, reach: int) -> Array:
    """Each value with `reach` neighbours on either side; the ends repeat."""
    padded = values.take(np.arange(-reach, len(values) + reach), mode="clip")
    return sliding_window_view(padded, 2 * reach + 1)


def _smooth(values: Array) -> Array:
    """A median of five against the tracker's slips, then a Gaussian of 20 ms."""
    return _windows(np.sort(_windows(values, 2), axis=1)[:, 2], 6) @ _GAUSSIAN
