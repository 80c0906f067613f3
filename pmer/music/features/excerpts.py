"""The parts of a song that are heard, freed of what a listener would not call the song."""

from functools import cache

import numpy as np
import soxr

from pmer.arrays import Array
from pmer.errors import PmerError
from pmer.io.audio import Audio

BAND_RATE = 16000  # above half of this, copies of a song differ by codec and bit rate
_SECONDS, _MOST_EXCERPTS = 14, 5
_LONGEST_CLIP = _SECONDS * _MOST_EXCERPTS
_PROBE = 40, 42  # seconds: where a long song's level is taken, in order to find its ends
_STEP = 0.02  # seconds in which the level is measured
_SILENCE = 1e-4  # of full scale: just above the noise of 16 bits
_INAUDIBLE = 10 ** (-50 / 20)  # of the loudest step
_LONGEST_REST = 2  # seconds
_LEVEL = 0.1
_NOISE_FLOOR = 10 ** (-50 / 20)  # of the level


def read_excerpts(audio: Audio, start: float, end: float) -> list[Array]:
    """At BAND_RATE, without silence or DC: all of a clip, or evenly spread parts of a long song."""
    read = _read(audio, start, end)
    levels = [_levels(steps) for steps in read]
    if not (floor := _INAUDIBLE * max(each.max(initial=0) for each in levels)):
        raise PmerError("it is digital silence" if audio.duration else "it holds no samples")
    kept = (steps[_is_music(own > floor)].ravel() for steps, own in zip(read, levels, strict=True))
    parts = [soxr.resample(x - x.mean(), audio.rate, BAND_RATE) for x in kept if len(x)]
    if len(read) > 1:
        return [part for part in parts if len(part) > max(map(len, parts)) / 4]
    return np.array_split(parts[0], max(1, len(parts[0]) // (_SECONDS * BAND_RATE)))


def levelled(samples: Array) -> Array:
    """At a fixed level, over a fixed noise that hides the recording's own floor."""
    scaled = samples * np.float32(_LEVEL / (samples.std() + 1e-20))
    return scaled + np.resize(_noise(), len(samples))


@cache
def _noise() -> Array:
    # The legacy generator's stream is frozen, as the meaning of a stored feature must be.
    noise = np.random.RandomState(0).standard_normal(2**17)
    return (_LEVEL * _NOISE_FLOOR * noise).astype(np.float32)


def _read(audio: Audio, start: float, end: float) -> list[Array]:
    first, last = np.nan_to_num(start), np.fmin(end, audio.duration)
    if last - first <= _LONGEST_CLIP:
        return [_steps(audio, start, end)]
    probe = _steps(audio, first + _PROBE[0], first + _PROBE[1])
    floor = max(_SILENCE, _INAUDIBLE * _levels(probe).max(initial=0))

    def sounding(starts: Array) -> Array:
        """The times of sound in the first of these stretches that has any."""
        for begin in starts:
            levels = _levels(_steps(audio, begin, min(begin + _LONGEST_REST, last)))
            if len(steps := np.flatnonzero(levels > floor)):
                return begin + _STEP * steps
        return np.array([first, last])

    starts = np.arange(first, last, _LONGEST_REST)
    onset, offset = sounding(starts)[0], sounding(starts[::-1])[-1]
    if offset - onset <= _LONGEST_CLIP:
        return [_steps(audio, onset, min(offset + _LONGEST_REST, last))]
    middles = onset + int(offset - onset) * (np.arange(_MOST_EXCERPTS) + 0.5) / _MOST_EXCERPTS
    excerpts = []
    for begin in middles - _SECONDS / 2:
        steps = _steps(audio, begin, begin + _SECONDS)
        if _levels(steps).max(initial=0) <= floor:  # as before a hidden track
            later = sounding(starts[starts > begin])[0]
            steps = _steps(audio, later, min(later + _SECONDS, last))
        excerpts.append(steps)
    return excerpts


def _steps(audio: Audio, start: float, end: float) -> Array:
    """Steps × samples. Cuts fall between steps, so that small changes do not shift the frames."""
    samples, size = audio.read(audio.rate, start, end), round(_STEP * audio.rate)
    return np.concatenate([samples, samples[-1:].repeat(-len(samples) % size)]).reshape(-1, size)


def _levels(steps: Array) -> Array:
    """Half the range of each step, which an offset does not change."""
    return (steps.max(axis=1) - steps.min(axis=1)) / 2


def _is_music(audible: Array) -> Array:
    """The audible steps, and the short rests between them."""
    places = np.arange(len(audible))
    before = np.maximum.accumulate(np.where(audible, places, -np.inf))
    after = np.minimum.accumulate(np.where(audible, places, np.inf)[::-1])[::-1]
    return after - before <= _LONGEST_REST / _STEP
