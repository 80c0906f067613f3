"""Finding the same recording again after trimming, a change of gain, or re-encoding.

The prints follow Haitsma and Kalker (2002): each bit says whether the contrast between two
neighbouring bands rises or falls. Equal words propose an alignment, and the share of bits that
differ there decides. Another take of a sentence differs in its harmonics and its timing.
"""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pmer.arrays import Array
from pmer.core.framing import frame_view
from pmer.data.recordings import Recordings
from pmer.errors import PmerError
from pmer.io.audio import Audio, passages
from pmer.io.cache import Cache, file_state
from pmer.parallel import Workers

_RATE, _FRAME, _HOP = 4000, 512, 64
_EDGES = np.geomspace(26, 230, 34).round().astype(int)  # bins of 33 bands, 200 to 1800 Hz
_LAG = 4  # hops over which a contrast changes
_AUDIBLE, _NEARBY = 1e-3, 125  # of the peak power within 2 s; codecs rewrite what is quieter
_NEIGHBOURS = 8  # equal words that each is tried against, so that common ones cost no more
_FEWEST_WORDS = 20  # about a third of a second
_FEWEST_VOTES = 3  # for an alignment
_MOST_DIFFERING = 0.25  # of the bits: between poor MP3s (0.2) and an actor's closest takes (0.3)


def find_copies(recordings: Recordings, workers: Workers) -> Array:
    """For each row, the first row that is the same recording; an original names itself.

    Two clips are the same if they share half of the shorter one's sound. Imported features are the
    same only if they are equal. A clip that cannot be read is a copy of nothing.
    """
    if len(first := np.arange(len(recordings))) < 2:
        return first
    if table := recordings.imported:
        _, firsts, index = np.unique(table.digests, return_index=True, return_inverse=True)
        return np.where(table.digests == "", first, firsts[index])
    cache = Cache.of_user()
    places = zip(
        recordings.paths, recordings.channels, recordings.starts, recordings.ends, strict=True
    )
    prints = workers.map_in_batches(partial(_cached_print, cache), list(places), "Copies")
    cache.trim()
    for a, b, shift in _alignments(prints).tolist():
        if first[a] != first[b] and _differing(prints[a], prints[b], shift) < _MOST_DIFFERING:
            first[first == max(first[a], first[b])] = min(first[a], first[b])
    return first


def _cached_print(cache: Cache, place: tuple) -> Array:
    source, channel, start, end = place
    key = f"print 1 {file_state(source)} {place[1:]}" if isinstance(source, str) else ""
    if stored := key and cache.get(key):
        return np.frombuffer(stored, "<u4")
    try:
        with Audio(source, channel) as audio:
            words = _print(audio, start, end)
    except PmerError:
        return np.zeros(0, "<u4")
    if key:
        cache.put(key, words.tobytes())
    return words


def _print(audio: Audio, start: float, end: float) -> Array:
    """One word of 32 bits a hop; 0 where it is quiet."""
    parts, rest = [], np.zeros(0, np.float32)
    for passage in passages(audio.blocks(_RATE, start, end), 60 * _RATE):
        samples = np.concatenate([rest, passage])
        frames = frame_view(samples, _FRAME, _HOP)
        power = np.abs(np.fft.rfft(frames * np.hanning(_FRAME).astype("f4"))[:, : _EDGES[-1]]) ** 2
        parts.append(np.add.reduceat(power, _EDGES[:-1], axis=1))
        rest = samples[len(frames) * _HOP :]
    bands = np.concatenate(parts)
    contrasts = np.diff(np.log(bands + 1e-20), axis=1)
    words = np.packbits(contrasts[_LAG:] > contrasts[:-_LAG], axis=1).view("<u4")[:, 0]
    power = bands.sum(axis=1)
    nearby = sliding_window_view(np.pad(power, _NEARBY), 2 * _NEARBY + 1).max(axis=1)
    audible = power > _AUDIBLE * nearby
    return words * (audible[_LAG:] & audible[:-_LAG])


def _alignments(prints: list[Array]) -> Array:
    """Rows of (a, b, shift) at which parts of words in print a recur in a later print b."""
    words = np.concatenate(prints)
    rows = np.repeat(np.arange(len(prints), dtype="i4"), [len(each) for each in prints])[words != 0]
    times = np.concatenate([np.flatnonzero(each).astype("i4") for each in prints])
    words, found = words[words != 0], []
    # A short part survives re-encoding more often. It must be long enough to be rare here.
    spare = 32 - min(32, max(16, len(words).bit_length() + 1))
    for keys in (words >> spare, words << spare):
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        for gap in range(1, _NEIGHBOURS + 1):
            equal = np.flatnonzero(keys[gap:] == keys[:-gap])
            a, b = order[equal], order[equal + gap]
            found.append(np.stack([times[b] - times[a], rows[b], rows[a]])[:, rows[a] != rows[b]])
    votes = np.hstack(found)
    votes = votes[::-1, np.lexsort(votes)].T
    firsts = np.flatnonzero(np.diff(votes, axis=0, prepend=-1).any(axis=1))
    return votes[firsts[np.diff(firsts, append=len(votes)) >= _FEWEST_VOTES]]


def _differing(first: Array, second: Array, shift: int) -> float:
    """The share of unequal bits where `second` lags by `shift` hops; 1 if too little is shared."""
    shorter = min(np.count_nonzero(first), np.count_nonzero(second))
    first, second = first[max(0, -shift) :], second[max(0, shift) :]
    first, second = first[: len(second)], second[: len(first)]
    unequal = (first ^ second)[(first != 0) & (second != 0)]
    if len(unequal) < max(shorter / 2, _FEWEST_WORDS):
        return 1.0
    return float(np.bitwise_count(unequal).mean()) / 32
