"""pmer beside Nkululeko on the recipes' folds: from audio to each test clip's emotion."""

import csv
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import recall_score

from pmer import speech
from pmer.data.recordings import Recordings
from pmer.data.sources import read_recordings
from pmer.errors import DataError
from pmer.experiments.protocols.request import Request
from pmer.experiments.protocols.speakers import within_corpus
from pmer.io.tables import write_table
from scripts.benchmark import corpora
from scripts.benchmark.processes import PMER, named_by, run, run_cold, scratch
from scripts.benchmark.timing import line

# Scaling and class weights are off by default, and an SVM's unweighted recall needs both.
_EXPERIMENT = """\
[EXP]
root = {folder}
name = experiment
[DATA]
databases = ['train', 'test']
train = {folder}/train.csv
train.type = csv
train.split_strategy = train
test = {folder}/test.csv
test.type = csv
test.split_strategy = test
target = emotion
labels = {labels}
[FEATS]
type = ['os']
scale = standard
[MODEL]
type = {classifier}
class_weight = True
"""

Outcome = tuple[str, float, list[str]]  # a system, its seconds or NaN, and the test clips' names


def against_nkululeko(corpus: str) -> Iterator[str]:
    """True unweighted recall over the pooled folds, and the median time of a fold."""
    python = named_by("NKULULEKO_PYTHON", "the Python of an environment that has Nkululeko")
    dataset, truth = within_corpus(Request(corpus, complete=True)), list[str]()
    folds = []
    for split in dataset.splits:
        train, test = (dataset.recordings.take(rows) for rows in (split.train, split.test))
        truth += test.emotions.tolist()
        folds.append([*_nkululeko(python, train, test), *_pmer(train, test)])
    for outcomes in zip(*folds, strict=True):
        systems, seconds, names = zip(*outcomes, strict=True)
        recall = recall_score(truth, np.concatenate(names), labels=[*set(truth)], average="macro")
        time = "" if np.isnan(seconds[0]) else f"{np.median(seconds):.3g} s"
        yield line(corpus, systems[0], f"{100 * recall:.1f}", time)


def _nkululeko(python: str, train: Recordings, test: Recordings) -> Iterator[Outcome]:
    """XGBoost finds the features that the SVM's run stored, so it has no time of its own."""
    with scratch() as folder:
        for name, clips in (("train", train), ("test", test)):
            rows = zip(clips.paths, clips.speakers, clips.emotions, strict=True)
            write_table(folder / f"{name}.csv", ["file", "speaker", "emotion"], rows)
        config, results = folder / "experiment.ini", folder / "experiment/results"
        for classifier in ("svm", "xgb"):
            labels = sorted(set(train.emotions))
            config.write_text(
                _EXPERIMENT.format(folder=folder, labels=labels, classifier=classifier)
            )
            # Its libraries keep caches too, which a user would have.
            seconds = run(python, "-m", "nkululeko.train", config, XDG_CACHE_HOME="").seconds
            found = _column(next(results.rglob("*pred*.csv")), "file", "predicted")
            shutil.rmtree(results)
            names = [found[path] for path in test.paths]
            yield f"Nkululeko, {classifier}", seconds if classifier == "svm" else np.nan, names


def _pmer(train: Recordings, test: Recordings) -> Iterator[Outcome]:
    """It is not told the test clips' speakers. A clip that it skips counts as wrong."""
    with scratch() as folder:
        labelled = corpora.manifest(folder / "train.csv", train)
        plain = corpora.manifest(folder / "test.csv", test, labelled=False)
        model, output, clips = folder / "m.h5", folder / "out.csv", read_recordings(plain)
        for config in ("default", "encoder"):
            runs = (
                run_cold(PMER, "speech", "train", labelled, "--config", config, "-o", model),
                run(PMER, "speech", "predict", plain, "--model", model, "-o", output),
            )
            found, loaded = _column(output, "id", "emotion"), speech.load(model)
            names = [found[name] for name in clips.ids]
            yield f"pmer {config}, as a set", sum(each.seconds for each in runs), names
            yield f"pmer {config}, each alone", np.nan, [_alone(p, loaded) for p in clips.paths]
            model.unlink()


def _alone(path: str, model: speech.SpeechModel | speech.AdaptedModel) -> str:
    try:
        return speech.predict(path, model).emotions[0]
    except DataError:
        return ""


def _column(path: Path, key: str, name: str) -> dict[str, str]:
    with path.open(newline="") as file:
        return {row[key]: row[name] for row in csv.DictReader(file)}
