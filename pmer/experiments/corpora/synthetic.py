"""Small generated corpora, for the demo and the tests. They say nothing of real emotion."""

from pathlib import Path

import numpy as np
import soundfile

from pmer.arrays import Array
from pmer.io.atomic import replacing
from pmer.io.tables import write_table

RATE = 16_000
# Pitch factor, pitch swing, syllables a second, spectral slope and breath.
EMOTIONS = {
    "neutral": (1.0, 0.04, 4.0, 1.5, 0.02),
    "angry": (1.45, 0.16, 5.5, 0.7, 0.03),
    "anxious": (1.6, 0.05, 6.5, 1.4, 0.12),
    "happy": (1.4, 0.28, 4.5, 1.1, 0.02),
    "sad": (0.88, 0.02, 2.5, 2.1, 0.08),
}
_VOWELS = np.array([[730, 1090], [270, 2290], [530, 1840], [570, 840], [300, 870]])


def utterance(speaker: int, emotion: str, rng: np.random.Generator, seconds: float = 1.2) -> Array:
    """A buzz through two moving formants."""
    voice = np.random.default_rng(speaker)
    own_pitch, tract = voice.uniform(0.85, 1.15, 2) * ((200, 1.1) if speaker % 2 else (120, 0.95))
    factor, swing, pace, slope, breath = EMOTIONS[emotion] * rng.lognormal(0, 0.08, 5)
    time = np.arange(int(seconds * RATE)) / RATE
    pitch = own_pitch * factor * (1 + swing * np.sin(2 * np.pi * (1.5 * time + rng.random())))
    syllable = (time * pace).astype(int)
    formants = tract * _VOWELS[rng.integers(0, len(_VOWELS), syllable[-1] + 1)]
    harmonics = np.arange(1, int(7000 / pitch.max()))[:, None]
    peaks = np.exp(-(((harmonics[..., None] * pitch.mean() - formants[:, None, None]) / 150) ** 2))
    gains = ((1 + 6 * peaks.sum(3)) / harmonics**slope)[..., 0].T.astype("f4")
    phase = (2 * np.pi * pitch.cumsum() / RATE).astype("f4")
    buzz = (gains[:, syllable] * np.sin(harmonics.astype("f4") * phase)).sum(0)
    sound = (buzz / buzz.std() + 3 * breath * rng.normal(size=len(time))) * np.sin(
        np.pi * pace * time
    ) ** 2
    return 0.08 * sound + 3e-4 * rng.normal(size=len(time))


def song(valence: float, arousal: float, rng: np.random.Generator, seconds: float = 4) -> Array:
    """Plucked triads: major and consonant with valence, fast, loud and bright with arousal."""
    beat = int(RATE / (2.5 + 1.6 * arousal))
    time, root = np.arange(beat) / RATE, 196 * 2 ** ((rng.integers(0, 7) + 3 * valence) / 12)
    notes: list[Array] = []
    while len(notes) * beat < seconds * RATE:
        chord = [0, 4 if rng.random() < (1 + valence) / 2 else 3, 7]
        chord += [1] if rng.random() < (0.3 - valence) / 2 else []
        tones = np.outer(root * 2 ** (np.array(chord) / 12), np.arange(1, 6))
        waves = np.sin((2 * np.pi * tones[..., None] * time).astype("f4")).sum(0)
        note = np.arange(1, 6) ** (arousal - 1.8) @ waves
        notes.append(note * np.exp(-time * (5 + 3 * arousal)))
    sound = np.concatenate(notes)[: int(seconds * RATE)]
    return (0.05 + 0.025 * arousal) * sound + 1e-3 * rng.normal(size=len(sound))


def write_speech(folder: Path, speakers: int = 9, takes: int = 5, seed: int = 0) -> None:
    """manifest.csv, and one folder of clips for each speaker."""
    rng, rows = np.random.default_rng(seed), []
    for speaker in range(100 * seed, 100 * seed + speakers):
        name = f"synthetic{speaker:03}"
        for number, emotion in enumerate(list(EMOTIONS) * takes):
            rows.append((f"{name}/{number:03}.wav", name, emotion, "mf"[speaker % 2]))
            _write(folder / rows[-1][0], utterance(speaker, emotion, rng))
    write_table(folder / "manifest.csv", ["path", "speaker", "emotion", "sex"], rows)


def write_music(folder: Path, songs: int = 100, listeners: int = 12, seed: int = 0) -> None:
    """audio/, and ratings.csv, in which each listener applies a linear map of their own."""
    rng = np.random.default_rng(seed)
    moods = rng.uniform(-0.9, 0.9, (songs, 2))
    names = [f"synthetic{1000 * seed + number:04}" for number in range(songs)]
    for name, mood in zip(names, moods, strict=True):
        _write(folder / "audio" / f"{name}.wav", song(mood[0], mood[1], rng))
    rows = []
    for listener in range(100 * seed, 100 * seed + listeners):
        heard = moods @ (0.6 * np.eye(2) + rng.normal(0, 0.2, (2, 2))) + rng.normal(0, 0.2, 2)
        heard = np.clip(heard + rng.normal(0, 0.1, heard.shape), -1, 1).round(3)
        rows += [
            (n, f"listener{listener:03}", *h, -1, 1) for n, h in zip(names, heard, strict=True)
        ]
    columns = ["song", "listener", "valence", "arousal", "scale_low", "scale_high"]
    write_table(folder / "ratings.csv", columns, rows)


def _write(path: Path, samples: Array) -> None:
    with replacing(path) as file:
        soundfile.write(file, np.clip(samples, -1, 1), RATE, format="WAV")
