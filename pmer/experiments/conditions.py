"""Clean speech as it would sound through a telephone, in noise, in another room, or cut short."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy.signal import butter, fftconvolve, sosfilt
from scipy.signal.windows import tukey

from pmer.arrays import Array, texts
from pmer.data.recordings import Recordings
from pmer.io.atomic import replacing
from pmer.io.audio import Audio
from pmer.parallel import Workers

RATE = 16000
Generator = np.random.Generator


def telephone(samples: Array, voice: Generator, take: Generator) -> Array:
    """300 to 3,400 Hz, sampled at 8 kHz."""
    narrow = soxr.resample(_band(samples, 300, 3400), RATE, 8000)
    return soxr.resample(narrow, 8000, RATE)


def noise(samples: Array, voice: Generator, take: Generator) -> Array:
    """White, 20 dB below the clip."""
    return samples + 0.1 * samples.std() * take.normal(size=len(samples))


def room(samples: Array, voice: Generator, take: Generator) -> Array:
    """Each speaker gets an echo, a microphone's colouring and a background of their own."""
    seconds = voice.uniform(0.1, 0.7)
    echo = voice.normal(size=int(seconds * RATE)) * np.logspace(0, -3, int(seconds * RATE))
    echo *= _gain(-voice.uniform(0, 25)) / np.linalg.norm(echo)
    echo[0] = 1
    samples = _coloured(fftconvolve(samples, echo)[: len(samples)], voice.normal(0, 5, 7))
    hum = _coloured(take.normal(size=len(samples)), -voice.uniform(0, 7) * np.arange(7))
    samples += hum * samples.std() / hum.std() * _gain(-voice.uniform(12, 40))
    return _band(samples, voice.uniform(20, 200), voice.uniform(4000, 7900))


def word(samples: Array, voice: Generator, take: Generator) -> Array:
    """From 0.5 to 1.1 s, about a moment that is the likelier the louder it is."""
    length = min(int(take.uniform(0.5, 1.1) * RATE), len(samples))
    loudness = np.abs(samples - samples.mean(), dtype=np.float64)
    middle = take.choice(len(samples), p=loudness / loudness.sum())
    start = np.clip(middle - length // 2, 0, len(samples) - length)
    return samples[start : start + length] * tukey(length, 0.05)


CONDITIONS: dict[str, Callable[[Array, Generator, Generator], Array]] = {
    "telephone": telephone,
    "noise": noise,
    "room": room,
    "word": word,
}


def copies(clips: Recordings, condition: str, folder: Path, workers: Workers) -> Recordings:
    """The clips under that condition, written into `folder` unless they are there already."""

    def copy(row: int) -> str:
        path = folder / condition / f"{clips.ids[row]}.flac"
        if not path.exists():
            with Audio(clips.paths[row]) as audio:
                samples = audio.read(RATE, clips.starts[row], clips.ends[row])
            voice, take = (
                np.random.default_rng(zlib.crc32(each[row].encode()))
                for each in (clips.voices, clips.ids)
            )
            changed = CONDITIONS[condition](samples, voice, take)
            with replacing(path) as file:
                soundfile.write(file, 0.9 * changed / np.abs(changed).max(), RATE, format="FLAC")
        return str(path.absolute())

    paths = texts(workers.map_in_batches(copy, range(len(clips)), condition))
    whole = np.full(len(clips), np.nan)
    return replace(clips, paths=paths, starts=whole, ends=whole)


def _gain(decibels: float | Array) -> Array:
    return np.power(10, decibels / 20)


def _band(samples: Array, low: float, high: float) -> Array:
    return sosfilt(butter(6, [low, high], "bandpass", fs=RATE, output="sos"), samples)


def _coloured(samples: Array, decibels: Array) -> Array:
    """`decibels` are gains at equal steps in log frequency."""
    size = 1 << len(samples).bit_length()
    octaves = np.log2(np.fft.rfftfreq(size, 1 / RATE) + 50)
    curve = np.interp(octaves, np.linspace(octaves[0], octaves[-1], len(decibels)), decibels)
    return np.fft.irfft(np.fft.rfft(samples, size) * _gain(curve))[: len(samples)]
