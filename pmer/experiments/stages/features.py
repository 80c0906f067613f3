"""Stage 1: from recordings to frames and summaries."""

import hashlib
import shutil
import struct
from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pmer.arrays import Array, texts
from pmer.config import Settings
from pmer.data.feature_table import Clip, Features, FeatureTable, collect
from pmer.data.recordings import Recordings
from pmer.errors import DataError, PmerError
from pmer.experiments.dataset import Dataset, Task
from pmer.experiments.stages.runner import AUDIO, Options, Stage, store
from pmer.io.archive import fingerprint, load
from pmer.io.audio import Audio, Sound, passages
from pmer.io.cache import Cache, file_state
from pmer.parallel import Workers

_PASSAGE_SECONDS = {"speech": 300, "music": 30}  # longer audio is analysed a passage at a time
_SHARD_CLIPS = {"speech": 32, "music": 4}
_TRIM_EVERY_BYTES = 2**24
_ENTRY = struct.Struct("<16sdII")  # a cached clip: digest, seconds, frames, their width


class _Job(NamedTuple):
    source: str | Sound
    start: float
    end: float
    key: str  # in the cache; empty for audio in memory


@dataclass(frozen=True)
class _Extractor:
    task: Task
    settings: Any  # the task's own feature settings
    cache: Cache

    def __call__(self, jobs: list[_Job]) -> list[Clip]:
        clips, source, audio = [], None, None
        with ExitStack() as stack:
            for job in jobs:
                if stored := job.key and self.cache.get(job.key):
                    clips.append(_unpack(stored))
                    continue
                try:
                    # Segments of one recording share its decoder.
                    if audio is None or job.source != source or np.isnan(job.start):
                        stack.close()
                        audio, source = stack.enter_context(Audio(job.source)), job.source
                    clips.append(self._analyse(audio, job))
                except PmerError as error:
                    audio = None
                    clips.append(Clip(None, error=str(error)))
                if job.key and clips[-1].features:
                    self.cache.put(job.key, _pack(clips[-1]))
        return clips

    def fill_cache(self, jobs: list[_Job]) -> None:
        self.warm_up()
        self(jobs)

    def warm_up(self) -> None:
        """Load the front end once, before workers fork, and let its own faults stop the run."""
        noise = np.random.default_rng(0).normal(0, 0.1, 4000).astype(np.float32)
        self._front_end().extract(noise, self.settings)

    def _front_end(self) -> Any:
        return import_module(f"pmer.{self.task}.features")

    def _analyse(self, audio: Audio, job: _Job) -> Clip:
        front_end, digest = self._front_end(), hashlib.sha256()
        rate, parts, lengths, total = front_end.RATE, [], [], 0
        blocks = audio.blocks(rate, job.start, job.end)
        for samples in passages(blocks, _PASSAGE_SECONDS[self.task] * rate):
            digest.update(samples.data)
            total += len(samples)
            if len(samples) and samples.max() > samples.min():
                parts.append(front_end.extract(samples, self.settings))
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


@dataclass(frozen=True)
class _Extraction:
    recordings: Recordings
    extractor: _Extractor

    @cached_property
    def shards(self) -> list[list[_Job]]:
        clips, size = self.recordings, _SHARD_CLIPS[self.extractor.task]
        prefix, jobs = f"{self.extractor.settings}", []
        for source, start, end in zip(clips.paths, clips.starts, clips.ends, strict=True):
            key = f"{prefix} {file_state(source)} {start} {end}" if isinstance(source, str) else ""
            jobs.append(_Job(source, start, end, key))
        return [jobs[first : first + size] for first in range(0, len(jobs), size)]

    def table(self, workers: Workers) -> FeatureTable:
        extractor, cache = self.extractor, self.extractor.cache
        fresh = not all(job.key and cache.has(job.key) for job in chain.from_iterable(self.shards))
        if fresh:
            extractor.warm_up()
        if extractor.settings.encoder or not fresh:
            workers = Workers(1)  # torch has threads of its own, and must not be forked

        def clips() -> Generator[Clip, None, None]:
            untrimmed = 0
            for shard in workers.map(extractor, self.shards, "Features"):
                untrimmed += sum(part.nbytes for clip in shard for part in clip.features or ())
                if fresh and untrimmed > max(cache.cap_bytes / 8, _TRIM_EVERY_BYTES):
                    cache.trim()
                    untrimmed = 0
                yield from shard

        try:
            with closing(clips()) as stream:
                table = collect(zip(self.recordings.ids, stream, strict=True), "audio")
        finally:
            if fresh:
                cache.trim()
        if not table.usable.any():
            raise DataError([f"{name}: {cause}" for name, cause in table.skipped().items()])
        return table


def extract_features(
    recordings: Recordings, task: Task, settings: Settings, workers: Workers, cache: Cache
) -> FeatureTable:
    """A clip that fails keeps its row, with the cause. At least one must succeed."""
    return recordings.imported or _extraction(recordings, task, settings, cache).table(workers)


def summaries_of(shard: FeatureTable) -> Array:
    """One vector a clip, for a model that looks at no frames."""
    if shard.signature.summary_width:
        return shard.summaries[:]
    from pmer.music.features import summarise_frames

    return np.array([summarise_frames(frames) for frames in shard.each_clips_frames()])


def run(data: Path, output: Path, options: Options) -> dict[str, str]:
    """Returns the cause for each skipped clip."""
    stage, workers = Stage(output, options), options.workers
    dataset, header = stage.peek(data, Dataset)
    recordings, settings = dataset.recordings, stage.settings()
    stage.inputs["recordings"] = header.origin.inputs["recordings"]
    stage.inputs[AUDIO] = fingerprint(texts(file_state(path) for path in recordings.paths if path))
    # Finished clips wait here until the archive is whole, so that a rerun resumes.
    parts = Cache(output.resolve().with_name(f"{output.name}.parts"))
    if origin := stage.pending(FeatureTable, [f"{dataset.task}_features"]):
        if workers.remote and not recordings.imported:
            extraction = _extraction(recordings, dataset.task, settings, parts)
            list(workers.map(extraction.extractor.fill_cache, extraction.shards, "Features"))
        local = Workers(1) if workers.remote else workers
        produce = partial(extract_features, recordings, dataset.task, settings, local, parts)
        workers.call(partial(store, output.resolve(), produce, origin))
    shutil.rmtree(parts.folder, ignore_errors=True)
    return load(output, FeatureTable)[0].skipped()


def _extraction(
    recordings: Recordings, task: Task, settings: Settings, cache: Cache
) -> _Extraction:
    return _Extraction(recordings, _Extractor(task, getattr(settings, f"{task}_features"), cache))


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
