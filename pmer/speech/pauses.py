"""Finding stretches of speech between pauses."""

from collections.abc import Iterable

import numpy as np

from pmer.arrays import Array

STEP = 0.01  # seconds from one level to the next; the lengths below count such steps
_SHORTEST_PAUSE = 30
_SHORTEST_SOUND = 20
_SHORTEST_SEGMENT = 100
_LONGEST_SEGMENT = 1500
_MARGIN = 10


def levels(blocks: Iterable[Array], rate: int) -> Array:
    """The level in dB of each step, without its constant offset."""
    size, held = round(rate * STEP), np.zeros(0, np.float32)
    powers: list[Array] = [np.zeros(0)]
    for block in blocks:
        held = np.concatenate([held, block])
        whole = len(held) // size * size
        powers.append(held[:whole].reshape(-1, size).var(1))
        held = held[whole:]
    return 10 * np.log10(np.concatenate(powers) + 1e-12)


def speech_spans(level: Array) -> list[tuple[int, int]]:
    """Spans, in steps, of at most 15 s. None for digital silence."""
    audible = level[level > -100]
    if len(audible) < _SHORTEST_SOUND:
        return []
    loud = np.percentile(audible, 99)
    floor = max(np.percentile(level, 5), loud - 60)
    active = level > (floor + 0.25 * (loud - floor) if loud - floor > 10 else -100)
    edges = np.flatnonzero(np.diff(active, prepend=False, append=False)).reshape(-1, 2)
    spans: list[list[int]] = []
    for start, end in edges[edges[:, 1] - edges[:, 0] > 2].tolist():  # shorter ones are clicks
        if spans and start - spans[-1][1] < _SHORTEST_PAUSE:
            spans[-1][1] = end
        else:
            spans.append([start, end])
    smooth = np.convolve(level, np.ones(15) / 15, "same")
    return [
        piece
        for start, end in _join_short(spans)
        if end - start >= _SHORTEST_SOUND
        for piece in _split(max(0, start - _MARGIN), min(len(level), end + _MARGIN), smooth)
    ]


def _join_short(spans: list[list[int]]) -> list[list[int]]:
    """A word alone says little of emotion, so it joins its nearer neighbour within a second."""
    joined: list[list[int]] = []
    for number, (start, end) in enumerate(spans):
        before = start - joined[-1][1] if joined else np.inf
        after = spans[number + 1][0] - end if number + 1 < len(spans) else np.inf
        waiting = bool(joined) and joined[-1][1] - joined[-1][0] < _SHORTEST_SEGMENT
        short = end - start < _SHORTEST_SEGMENT and before <= after
        if before < _SHORTEST_SEGMENT and (waiting or short):
            joined[-1][1] = end
        else:
            joined.append([start, end])
    return joined


def _split(start: int, end: int, level: Array) -> list[tuple[int, int]]:
    """Cut speech that never pauses at its quietest moments."""
    pieces, margin = [], 3 * _SHORTEST_SEGMENT
    while end - start > _LONGEST_SEGMENT:
        window = level[start + margin : min(start + _LONGEST_SEGMENT, end - margin)]
        pieces.append((start, start := start + margin + int(window.argmin())))
    return [*pieces, (start, end)]
