"""From recordings to frames and summaries, through a cache."""

import hashlib
import struct
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.core.encoder import STUDENT, identity
from pmer.data.feature_table import Clip, Features, FeatureTable, collect
from pmer.data.recordings import Recordings
from pmer.errors import DataError, PmerError
from pmer.io.audio import Audio, Sound, passages
from pmer.io.cache import Cache, file_state
from pmer.parallel import Workers

_TRIM_EVERY_BYTES = 2**24
_ENTRY = struct.Struct("<16sdII")  # a cached clip: digest, seconds, frames, their width


@dataclass(frozen=True)
class Extractor[Own]:
    """A front end. What a released version makes of a sound never changes."""

    name: str
    version: int
    settings: Own
    rate: int
    extract: Callable[[Array, Own], Features]  # of mono samples at that rate
    passage_seconds: int  # longer audio is analysed a passage at a time
    shard_clips: int  # that a worker takes at once
    encoder: str = ""  # the name or folder of the network that it runs

    @cached_property
    def weights(self) -> str:
        """Asked only when there is audio to analyse, since it may fetch the network."""
        return identity(self.encoder) if self.encoder else ""

    @property
    def key(self) -> str:
        """All that its features depend on, but the audio."""
        return f"{self.name} {self.version} {self.weights} {self.settings}"

    def warm_up(self) -> None:
        """Load the front end once, before workers fork, and let its own faults stop the run."""
        noise = np.random.default_rng(0).normal(0, 0.1, 4000).astype(np.float32)
        self.extract(noise, self.settings)

    def analyse(self, audio: Audio, start: float, end: float) -> Clip:
        """A front end that chooses its own passages overrides this."""
        blocks = audio.blocks(self.rate, start, end)
        return self.combine(passages(blocks, self.passage_seconds * self.rate))

    def combine(self, pieces: Iterable[Array]) -> Clip:
        """The pieces' frames end to end, and the mean of their summaries."""
        digest, rate, parts, lengths, total = hashlib.sha256(), self.rate, [], [], 0
        for samples in pieces:
            digest.update(samples.data)
            total += len(samples)
            if len(samples) and samples.max() > samples.min():
                parts.append(self.extract(samples, self.settings))
                lengths.append(len(samples))
        if not parts:
            raise PmerError("it is digital silence" if total > 1 else "it holds no samples")
        features = parts[0]
        if len(parts) > 1:
            summary = lengths @ np.array([part.summary for part in parts]) / sum(lengths)
            features = Features(np.concatenate([p.frames for p in parts]), summary.astype("f4"))
        if not all(np.isfinite(part).all() for part in features):
            raise PmerError("its features are not finite")
        return Clip(features, digest.hexdigest()[:16], total / rate)


class _Job(NamedTuple):
    source: str | Sound
    channel: int
    start: float
    end: float
    key: str  # in the cache; empty for audio in memory


def extract_features(
    recordings: Recordings, extractor: Extractor, workers: Workers, cache: Cache | None = None
) -> FeatureTable:
    """A clip that fails keeps its row, with the cause. At least one must succeed.

    Without a `cache`, the user's own serves.
    """
    if recordings.imported:
        return recordings.imported
    cache, shards = cache or Cache.of_user(), _shards(recordings, extractor)
    fresh = not all(job.key and cache.has(job.key) for job in chain.from_iterable(shards))
    if fresh:
        extractor.warm_up()
    # A pretrained network's session must not be forked.
    workers, threads = workers if fresh else Workers(1), extractor.encoder not in ("", STUDENT)

    def clips() -> Generator[Clip]:
        untrimmed = 0
        for shard in workers.map(
            partial(_clips, extractor, cache), shards, "Features", threads=threads
        ):
            untrimmed += sum(part.nbytes for clip in shard for part in clip.features or ())
            if fresh and untrimmed > max(cache.cap_bytes / 8, _TRIM_EVERY_BYTES):
                cache.trim()
                untrimmed = 0
            yield from shard

    try:
        with closing(clips()) as stream:
            table = collect(zip(recordings.ids, stream, strict=True), "audio")
    finally:
        if fresh:
            cache.trim()
    if not table.usable.any():
        raise DataError([f"{name}: {cause}" for name, cause in table.skipped().items()])
    signature = replace(
        table.signature,
        extractor=extractor.name,
        version=extractor.version,
        weights=extractor.weights,
    )
    return replace(table, signature=signature)


def fill_cache(
    recordings: Recordings, extractor: Extractor, workers: Workers, cache: Cache
) -> None:
    """For remote workers, which so send no features back."""
    list(workers.map(partial(_fill, extractor, cache), _shards(recordings, extractor), "Features"))


def _shards(clips: Recordings, extractor: Extractor) -> list[list[_Job]]:
    prefix, size, jobs = extractor.key, extractor.shard_clips, []
    places = zip(clips.paths, clips.channels, clips.starts, clips.ends, strict=True)
    for source, channel, start, end in places:
        state = file_state(source) if isinstance(source, str) else ""
        jobs.append(
            _Job(source, channel, start, end, state and f"{prefix} {state} {channel} {start} {end}")
        )
    return [jobs[first : first + size] for first in range(0, len(jobs), size)]


def _clips(extractor: Extractor, cache: Cache, jobs: list[_Job]) -> list[Clip]:
    clips, source, audio = [], None, None
    with ExitStack() as stack:
        for job in jobs:
            if stored := job.key and cache.get(job.key):
                clips.append(_unpack(stored))
                continue
            try:
                # Segments of one recording share its decoder.
                if audio is None or job[:2] != source or np.isnan(job.start):
                    stack.close()
                    audio, source = stack.enter_context(Audio(job.source, job.channel)), job[:2]
                clips.append(extractor.analyse(audio, job.start, job.end))
            except PmerError as error:
                audio = None
                clips.append(Clip(None, error=str(error)))
            if job.key and clips[-1].features:
                cache.put(job.key, _pack(clips[-1]))
    return clips


def _fill(extractor: Extractor, cache: Cache, jobs: list[_Job]) -> None:
    extractor.warm_up()
    _clips(extractor, cache, jobs)


def _pack(clip: Clip) -> bytes:
    assert clip.features
    frames, summary = (np.asarray(part, "<f4") for part in clip.features)
    head = _ENTRY.pack(clip.digest.encode(), clip.seconds, *frames.shape)
    return head + frames.tobytes() + summary.tobytes()


def _unpack(stored: bytes) -> Clip:
    digest, seconds, count, width = _ENTRY.unpack_from(stored)
    values = np.frombuffer(stored, "<f4", offset=_ENTRY.size)
    features = Features(values[: count * width].reshape(count, width), values[count * width :])
    return Clip(features, digest.decode(), seconds)
