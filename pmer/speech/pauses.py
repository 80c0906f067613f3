"""From steps of speech to turns: where pauses cut, and where they do not. Lengths count steps."""

import itertools

import numpy as np

from pmer.arrays import Array

PAUSE = 8  # 0.32 s
_SHORTEST_SOUND = 5
_SHORT_TURN = 25
_LONGEST_TURN = 375  # 15 s
_MARGIN = 2


def runs(mask: Array) -> Array:
    """Rows of (first, past the last) of the stretches that are true."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def turns_of(voices: Array, powers: Array) -> list[tuple[int, int, int]]:
    """(Start, end, voice) of each turn, from each step's voice, which is −1 where none speaks."""
    edges = np.flatnonzero(np.diff(voices, prepend=-1, append=-1)).tolist()
    phrases: list[list[int]] = []
    for start, end in itertools.pairwise(edges):
        if (voice := int(voices[start])) < 0:
            continue
        if phrases and phrases[-1][2] == voice and start - phrases[-1][1] < PAUSE:
            phrases[-1][1] = end
        else:
            phrases.append([start, end, voice])
    turns = _join_short([each for each in phrases if each[1] - each[0] >= _SHORTEST_SOUND])
    if not turns:
        return []
    # Word edges are faint, so a turn takes a little of the pauses around it.
    middles = [(one[1] + next_one[0]) // 2 for one, next_one in itertools.pairwise(turns)]
    bounds, smooth = [0, *middles, len(voices)], np.convolve(powers, np.ones(4), "same")
    return [
        (*piece, voice)
        for (start, end, voice), least, most in zip(turns, bounds, bounds[1:], strict=False)
        for piece in _split(max(least, start - _MARGIN), min(most, end + _MARGIN), smooth)
    ]


def _join_short(phrases: list[list[int]]) -> list[list[int]]:
    """A word alone says little of emotion, so it joins its voice's nearer phrase within 1 s."""

    def gap(one: list[int], next_one: list[int]) -> float:
        return next_one[0] - one[1] if one[2] == next_one[2] else np.inf

    joined: list[list[int]] = []
    for number, phrase in enumerate(phrases):
        before = gap(joined[-1], phrase) if joined else np.inf
        after = gap(phrase, phrases[number + 1]) if number + 1 < len(phrases) else np.inf
        waiting = bool(joined) and joined[-1][1] - joined[-1][0] < _SHORT_TURN
        short = phrase[1] - phrase[0] < _SHORT_TURN and before <= after
        if before < _SHORT_TURN and (waiting or short):
            joined[-1][1] = phrase[1]
        else:
            joined.append(phrase)
    return joined


def _split(start: int, end: int, powers: Array) -> list[tuple[int, int]]:
    """Cut speech that never pauses at its quietest moments."""
    pieces, margin = [], 3 * _SHORT_TURN
    while end - start > _LONGEST_TURN:
        window = powers[start + margin : min(start + _LONGEST_TURN, end - margin)]
        pieces.append((start, start := start + margin + int(window.argmin())))
    return [*pieces, (start, end)]
