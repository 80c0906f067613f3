"""Stage 1: from recordings to frames and summaries."""

from functools import partial
from pathlib import Path

from pmer.arrays import texts
from pmer.config import Settings
from pmer.data.extraction import Extractor, extract_features, fill_cache
from pmer.data.feature_table import FeatureTable
from pmer.experiments.dataset import Dataset, Task
from pmer.experiments.stages.runner import AUDIO, Options, Stage, store
from pmer.io.archive import fingerprint, load
from pmer.io.cache import Cache, file_state
from pmer.music import features as music
from pmer.parallel import Workers
from pmer.speech import features as speech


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
        extractor = _extractor(dataset.task, settings)
        if workers.remote and not recordings.imported:
            fill_cache(recordings, extractor, workers, parts)
        local = Workers(1) if workers.remote else workers
        produce = partial(extract_features, recordings, extractor, local, parts)
        workers.call(partial(store, output.resolve(), produce, origin))
    parts.clear()
    return load(output, FeatureTable)[0].skipped()


def _extractor(task: Task, settings: Settings) -> Extractor:
    if task == "speech":
        return speech.extractor(settings.speech_features)
    return music.extractor(settings.music_features)
