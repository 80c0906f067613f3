"""What rooms, lines and microphones do to sound, and noises made from nothing."""

from functools import cache

import librosa
import numpy as np
from librosa.effects import preemphasis
from numpy.random import Generator
from scipy import fft, signal

from pmer.arrays import Array
from pmer.core.network import FFT, RATE

_TELEPHONE = signal.butter(4, (300, 3400), "bandpass", fs=RATE, output="sos")
_ENVELOPE_ORDER = 28  # cepstra; a pitch of up to 280 Hz lies wholly above them


def at_level(samples: Array, decibels: float) -> Array:
    return samples * np.float32(10 ** (decibels / 20) / (samples.std() + 1e-9))


def faster(samples: Array, factor: float) -> Array:
    """Pitch and formants rise too, so it sounds like another person."""
    if factor == 1:
        return samples
    return librosa.resample(samples, orig_sr=RATE * factor, target_sr=RATE, res_type="soxr_lq")


def in_room(samples: Array, rng: Generator, direct: tuple[float, float] = (-8, 12)) -> Array:
    """`direct` bounds the ratio of direct to reverberant sound, in dB."""
    length = int(RATE * rng.uniform(0.15, 1))
    response = coloured_noise(length, rng, rng.uniform(0, 0.7)) * np.geomspace(1, 1e-3, length)
    response *= 10 ** (-rng.uniform(*direct) / 20) / np.linalg.norm(response)
    response[0] = 1
    return signal.fftconvolve(samples, response.astype("f4"))[: len(samples)]


def by_telephone(samples: Array) -> Array:
    narrow = signal.sosfilt(_TELEPHONE, samples).astype("f4")
    narrow = librosa.resample(narrow, orig_sr=RATE, target_sr=8000)
    peak = np.abs(narrow).max() + 1e-9
    narrow = librosa.mu_expand(librosa.mu_compress(narrow / peak)) * peak
    return librosa.resample(narrow.astype("f4"), orig_sr=8000, target_sr=RATE)[: len(samples)]


def clipped(samples: Array, rng: Generator) -> Array:
    limit = np.abs(samples).max() * rng.uniform(0.05, 0.5)
    return np.clip(samples, -limit, limit)


def envelope(logs: Array) -> Array:
    """Log spectra (frames × bins) without their harmonics."""
    return fft.idct(fft.dct(logs)[:, :_ENVELOPE_ORDER], n=logs.shape[1])


def whispered(samples: Array, rng: Generator) -> Array:
    """Noise through the speech's envelope, without the low end that voicing gives."""
    samples = preemphasis(np.pad(samples, (0, FFT)), coef=rng.uniform(0.6, 1))
    logs = np.log(np.abs(librosa.stft(samples, n_fft=FFT, hop_length=FFT // 2)).T + 1e-6)
    low_cut = 1 / (1 + (rng.uniform(8, 20) / np.arange(1, logs.shape[1] + 1)) ** 3)
    noise = rng.normal(size=logs.shape) + 1j * rng.normal(size=logs.shape)
    spectra = (np.exp(envelope(logs)) * low_cut * noise).T
    return librosa.istft(spectra, hop_length=FFT // 2, length=len(samples) - FFT).astype("f4")


def with_effort(spectra: Array, effort: float, rng: Generator) -> Array:
    """Power spectra of a voice that is raised (up to 1, a shout) or lowered (below 0).

    The pitch rises by up to an octave, the first formant a little, and the high bands gain.
    """
    logs, hertz = np.log(spectra + 1e-12), np.fft.rfftfreq(FFT, 1 / RATE)
    formants = envelope(logs)
    pitch, opening, gain = effort * rng.uniform((0.45, 0, 0), (0.7, 0.2, 4))

    def moved(part: Array, factors: Array) -> Array:
        sources = np.minimum(np.arange(len(hertz)) / factors, len(hertz) - 2)
        lower, share = sources.astype(int), (sources % 1).astype("f4")
        return part[:, lower] * (1 - share) + part[:, lower + 1] * share

    harmonics = moved(logs - formants, np.exp(pitch))
    formants = moved(formants, 1 + opening * np.interp(hertz, (700, 1800), (1, 0)))
    return np.exp(formants + harmonics + gain * np.interp(hertz, (200, 1200), (0, 1)).astype("f4"))


def coloured_noise(length: int, rng: Generator, slope: float) -> Array:
    """Up to 30 s of it. A slope of 0 is white, 0.5 pink and 1 brown."""
    noise = _half_minute_of_noise(round(slope, 1))
    return noise[rng.integers(len(noise) - length) :][:length]


@cache
def _half_minute_of_noise(slope: float) -> Array:
    white = np.random.default_rng(0).standard_normal(2**19)
    gains = (np.fft.rfftfreq(len(white), 1 / RATE) + 50) ** -slope
    return at_level(fft.irfft(fft.rfft(white) * gains).astype("f4"), 0)


def machine_noise(length: int, rng: Generator) -> Array:
    """Hiss, the last bit's noise, hum, beeps, a sweep, gusts and breaths, clicks or thuds."""
    time = np.arange(length) / RATE
    match rng.integers(12):
        case 0:
            sound = coloured_noise(length, rng, rng.uniform(-0.3, 1.3))
        case 1:
            sound = np.round(rng.normal(0, rng.uniform(0.15, 1), length))
        case 2:
            sound = signal.sawtooth(2 * np.pi * rng.choice([50, 60, 100, 120]) * time, rng.random())
        case 3:
            pitches = np.exp(rng.uniform(np.log(100), np.log(4000), rng.integers(1, 3)))
            sound = np.sum([librosa.tone(pitch, sr=RATE, length=length) for pitch in pitches], 0)
            sound = sound * (time * rng.uniform(0.3, 5) % 1 < rng.uniform(0.3, 1.5))
        case 4:
            low, high = np.exp(rng.uniform(np.log(60), np.log(7000), 2))
            sound = librosa.chirp(fmin=low, fmax=high, sr=RATE, length=length)
        case kind if kind > 6:
            sound = coloured_noise(length, rng, rng.uniform(0, 1.8))
            for pitch in np.exp(rng.uniform(np.log(100), np.log(5000), rng.integers(4))):
                resonance = signal.iirpeak(pitch, rng.uniform(1, 8), RATE)
                sound = sound + at_level(signal.lfilter(*resonance, sound), rng.uniform(-25, 10))
            knots = np.r_[0, rng.exponential(rng.uniform(0.05, 0.5), 100).cumsum()]
            sound = sound * 10 ** np.interp(time, knots, rng.normal(0, rng.uniform(0.2, 0.7), 101))
        case kind:
            size = int(RATE * rng.uniform(0.005, 0.05 if kind == 5 else 0.5))
            click = coloured_noise(size, rng, rng.uniform(0, 1.5)) * np.geomspace(1, 1e-2, size)
            times = rng.uniform(0, time[-1], rng.integers(1, 25 if kind == 5 else 8))
            sound = librosa.clicks(times=times, sr=RATE, click=click, length=length)
    return np.asarray(sound, "f4")
