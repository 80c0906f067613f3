"""The parts of a song that are heard, freed of what a listener would not call the song."""

from functools import cache

import numpy as np
import soxr

from pmer.arrays import Array
from pmer.errors import PmerError
from pmer.io.audio import Audio

BAND_RATE = 16000  # above half of this, copies of a song differ by codec and bit rate
_SECONDS, _MOST_EXCERPTS = 14, 5
_STEP = 0.02  # seconds in which the level is measured
_SILENCE = 1e-4  # of full scale: just above the noise of 16 bits
_INAUDIBLE = 10 ** (-50 / 20)  # of the loudest step
_LONGEST_REST = 2  # seconds
_LEVEL = 0.1
_NOISE_FLOOR = 10 ** (-50 / 20)  # of the level


def read_excerpts(audio: Audio, start: float, end: float) -> list[Array]:
    """At BAND_RATE, without silence or DC: all of a clip, or evenly spread parts of a long song."""
    first, last = np.nan_to_num(start), np.fmin(end, audio.duration)
    spans, longest = [(start, end)], _SECONDS * _MOST_EXCERPTS
    if last - first > longest:
        first, last = _sound_from(audio, first, last), _sound_until(audio, first, last)
        middles = first + int(last - first) * (np.arange(_MOST_EXCERPTS) + 0.5) / _MOST_EXCERPTS
        spans = [(middle - _SECONDS / 2, middle + _SECONDS / 2) for middle in middles]
        if last - first <= longest:
            spans = [(first, last)]
    read = [_trimmed(audio.read(audio.rate, *span)) for span in spans]
    floor = _INAUDIBLE * max(_levels(samples, audio.rate).max(initial=0) for samples in read)
    if not floor:
        raise PmerError("it is digital silence" if audio.duration else "it holds no samples")
    parts = (_without_silence(samples, audio.rate, floor) for samples in read)
    sounding = [
        soxr.resample(part - part.mean(), audio.rate, BAND_RATE) for part in parts if len(part)
    ]
    if len(spans) > 1:
        return [part for part in sounding if len(part) > max(map(len, sounding)) / 4]
    return np.array_split(sounding[0], max(1, len(sounding[0]) // (_SECONDS * BAND_RATE)))


def levelled(samples: Array) -> Array:
    """At a fixed level, over a fixed noise that hides the recording's own floor."""
    scaled = samples * np.float32(_LEVEL / (samples.std() + 1e-20))
    return scaled + np.resize(_noise(), len(samples))


@cache
def _noise() -> Array:
    # The legacy generator's stream is frozen, as the meaning of a stored feature must be.
    noise = np.random.RandomState(0).standard_normal(2**17)
    return (_LEVEL * _NOISE_FLOOR * noise).astype(np.float32)


def _trimmed(samples: Array) -> Array:
    """Without the constant runs at its ends, so that padding does not shift the frames."""
    moving = samples[1:] != samples[:-1]
    if not moving.any():
        return samples[:0]
    first, last = moving.argmax(), moving[::-1].argmax()
    return samples[first + (first > 0) : len(samples) - last - (last > 0)]


def _steps(samples: Array, rate: int) -> Array:
    size = max(1, min(round(_STEP * rate), len(samples)))
    return samples[: len(samples) // size * size].reshape(-1, size)


def _levels(samples: Array, rate: int) -> Array:
    """Half the range of each step, which an offset does not change."""
    steps = _steps(samples, rate)
    return (steps.max(axis=1) - steps.min(axis=1)) / 2


def _without_silence(samples: Array, rate: int, floor: float) -> Array:
    """Short rests belong to the music, and stay."""
    audible = _levels(samples, rate) > floor
    places = np.arange(len(audible))
    before = np.maximum.accumulate(np.where(audible, places, -np.inf))
    after = np.minimum.accumulate(np.where(audible, places, np.inf)[::-1])[::-1]
    return _steps(samples, rate)[after - before <= _LONGEST_REST / _STEP].ravel()


def _sounding(audio: Audio, start: float, end: float) -> Array:
    """The times within a span at which there is sound."""
    levels = _levels(audio.read(audio.rate, start, end), audio.rate)
    return start + _STEP * np.flatnonzero(levels > _SILENCE)


def _sound_from(audio: Audio, first: float, last: float) -> float:
    for start in np.arange(first, last, _LONGEST_REST):
        if len(times := _sounding(audio, start, min(start + _LONGEST_REST, last))):
            return times[0]
    return first


def _sound_until(audio: Audio, first: float, last: float) -> float:
    end, length = last, _LONGEST_REST
    while end > first:
        if len(times := _sounding(audio, max(first, end - length), end)):
            return times[-1] + _STEP
        end, length = end - length, min(2 * length, _SECONDS)
    return last
