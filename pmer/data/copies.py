"""Finding the same recording again after trimming, a change of gain, or re-encoding.

The prints follow Haitsma and Kalker (2002): each bit says whether the contrast between two
neighbouring bands rises or falls. Equal words propose an alignment, and the share of bits that
differ there screens it. The waveforms then decide: those of two takes never stay in phase.
"""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pmer.arrays import Array
from pmer.core.framing import frame_view
from pmer.data.recordings import Recordings
from pmer.errors import PmerError
from pmer.io.audio import Audio, Sound, passages
from pmer.io.cache import Cache, file_state
from pmer.parallel import Workers

_RATE, _FRAME, _HOP = 4000, 512, 64
_EDGES = np.geomspace(26, 230, 34).round().astype(int)  # bins of 33 bands, 200 to 1800 Hz
_LAG = 4  # hops over which a contrast changes
_AUDIBLE, _NEARBY = 1e-3, 125  # of the peak power within 2 s; codecs rewrite what is quieter
_NEIGHBOURS = 8  # equal words that each is tried against, so that common ones cost no more
_FEWEST_WORDS = 20  # about a third of a second
_FEWEST_VOTES = 3  # for an alignment
_MOST_DIFFERING = 0.35  # of the bits; unrelated sounds differ in half
_COMPARED_SECONDS = 20
_LEAST_CORRELATION = 0.65  # copies reach 0.7 and mostly 0.9; the closest other takes, 0.5

Place = tuple[str | Sound, int, float, float]  # source, channel, start, end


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
    columns = recordings.paths, recordings.channels.tolist(), recordings.starts, recordings.ends
    places = list(zip(*columns, strict=True))
    prints = workers.map_in_batches(partial(_cached_print, cache), places, "Copies")
    cache.trim()
    screened = (
        (_differing(prints[a], prints[b], shift), a, b, shift)
        for a, b, shift in _alignments(prints).tolist()
    )
    close = sorted(each for each in screened if each[0] < _MOST_DIFFERING)
    shifts = {(a, b): shift for _, a, b, shift in reversed(close)}  # each pair's best
    pairs = [(places[a], places[b], shift) for (a, b), shift in shifts.items()]
    correlations = workers.map_in_batches(lambda pair: _correlation(*pair), pairs, "Copies")
    for (a, b), correlation in zip(shifts, correlations, strict=True):
        if correlation > _LEAST_CORRELATION:
            first[first == max(first[a], first[b])] = min(first[a], first[b])
    return first


def _cached_print(cache: Cache, place: Place) -> Array:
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
    power = bands.sum(axis=1)
    # With the floor and the margin, an empty band gives the same bit whatever noise a codec adds.
    contrasts = np.diff(np.log(bands + _AUDIBLE * power[:, None] + 1e-20), axis=1)
    words = np.packbits(contrasts[_LAG:] > contrasts[:-_LAG] + 0.05, axis=1).view("<u4")[:, 0]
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


def _correlation(first: Place, second: Place, shift: int) -> float:
    """Of the waveforms, at the best lag near `shift` hops. It allows for a shift of phase."""
    pair = [_samples(first, max(0, -shift)), _samples(second, max(0, shift))]
    length = min(map(len, pair))
    size = 1 << (length + _FRAME).bit_length()
    band = slice(*(_EDGES[[0, -1]] * size // _FRAME))
    a, b = (np.fft.rfft(samples[:length], size)[band] for samples in pair)
    # Half-whitened, so that one strong steady tone cannot decide.
    a, b = (each / np.sqrt(np.abs(each) + 1e-20) for each in (a, b))
    products = np.abs(np.fft.ifft(a * b.conj(), size, norm="forward"))
    near = products[np.arange(-_FRAME // 2, _FRAME // 2)]
    return float(near.max() / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-20))


def _samples(place: Place, hops: int) -> Array:
    source, channel, start, end = place
    size = _COMPARED_SECONDS * _RATE
    with Audio(source, channel) as audio:
        blocks = audio.blocks(_RATE, np.nan_to_num(start) + hops * _HOP / _RATE, end)
        return next(passages(blocks, size))[:size]
