"""Conversations joined from a labelled corpus's clips, so that the truth of each turn is known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from librosa.effects import trim

from pmer.arrays import Array
from pmer.data.recordings import Recordings
from pmer.io.audio import Audio

RATE = 16_000
_FEWEST_TURNS = 40
_LEVEL = 0.05  # root mean square
_NOISE_BELOW = 35  # dB
_TURNS_AN_INTERLUDE = 12


@dataclass(frozen=True)
class Conversation:
    samples: Array  # at RATE
    turns: Recordings  # the clips in order of time; starts and ends are times in the conversation
    interludes: Array  # rows of (start, end) of the music and other sounds

    def overlaps(self, spans: Array) -> Array:
        """Seconds that each true turn (rows) shares with each of some spans (columns)."""
        return overlaps(np.column_stack([self.turns.starts, self.turns.ends]), spans)


def overlaps(spans: Array, others: Array) -> Array:
    starts = np.maximum(spans[:, None, 0], others[:, 0])
    return np.maximum(0, np.minimum(spans[:, None, 1], others[:, 1]) - starts)


def conversation(
    clips: Recordings,
    sounds: Sequence[str],
    seed: int,
    *,
    voices: int | None = None,
    turns: int = 60,
    neutral_share: float = 0.8,
) -> Conversation:
    """Trimmed clips of 2 to 4 speakers, each at most once, at like levels over faint noise.

    They stand 0.15 to 1 s apart, with 3 to 10 s of one of the files `sounds` between some. Where
    the speakers have too few neutral clips for 40 turns there are four voices, and fewer turns.
    """
    rng = np.random.default_rng(seed)
    speakers = rng.permutation(np.unique(clips.speakers))
    for count in [voices] if voices else range(rng.integers(2, 5), 5):
        rows = _drawn(clips, speakers[:count], turns, neutral_share, rng)
        if len(rows) >= _FEWEST_TURNS:
            break
    parts: list[Array] = []

    def add(samples: Array) -> tuple[float, float]:
        parts.append(np.zeros(int(RATE * rng.uniform(0.15, 1)), np.float32))
        parts.append(samples * (_LEVEL * 10 ** rng.uniform(-0.1, 0.1) / (samples.std() + 1e-9)))
        end = sum(map(len, parts)) / RATE
        return end - len(samples) / RATE, end

    spans, interludes = [], []
    for number, row in enumerate(rows, 1):
        with Audio(clips.paths[row], clips.channels[row]) as audio:
            spans.append(add(_trimmed(audio.read(RATE, clips.starts[row], clips.ends[row]))))
        if len(sounds) and number % _TURNS_AN_INTERLUDE == 0:
            with Audio(sounds[int(rng.integers(len(sounds)))]) as audio:
                length = min(audio.duration, rng.uniform(3, 10))
                start = rng.uniform(0, audio.duration - length) / 2
                interludes.append(add(audio.read(RATE, start, start + length)))
    samples = np.concatenate([*parts, np.zeros(RATE // 2, np.float32)])
    samples += _LEVEL * 10 ** (-_NOISE_BELOW / 20) * rng.standard_normal(len(samples), np.float32)
    starts, ends = np.array(spans).T
    spoken = replace(clips.take(rows), starts=starts, ends=ends)
    return Conversation(samples, spoken, np.reshape(interludes, (-1, 2)))


def _drawn(
    clips: Recordings, speakers: Array, turns: int, neutral_share: float, rng: np.random.Generator
) -> Array:
    rows = rng.permutation(np.flatnonzero(np.isin(clips.speakers, speakers)))
    is_neutral = clips.emotions[rows] == "neutral"
    neutral = rows[is_neutral][: round(turns * neutral_share)]
    total = round(len(neutral) / neutral_share) if neutral_share else turns
    return rng.permutation(np.concatenate([neutral, rows[~is_neutral][: total - len(neutral)]]))


def _trimmed(samples: Array) -> Array:
    return trim(samples, top_db=30, frame_length=512, hop_length=128)[0]
