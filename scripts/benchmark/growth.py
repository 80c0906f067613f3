"""Time and memory as the data grows."""

from collections.abc import Iterator
from unittest.mock import patch

import kaldiio
import numpy as np

from pmer import speech
from pmer.arrays import Array
from pmer.core import linkage
from pmer.core.algebra import renumber
from pmer.experiments.scoring.metrics import accuracy
from pmer.io.tables import Table
from scripts.benchmark import corpora
from scripts.benchmark.models import blobs
from scripts.benchmark.processes import PMER, run, scratch
from scripts.benchmark.timing import line

_STAGES = {
    "extract-features": ("data", "feats"),
    "train-ubm": ("data", "feats", "ubm"),
    "extract-supervectors": ("data", "feats", "ubm", "vectors"),
}
_CLASSES = 8
_VECTORS = 100_000


def tenfold() -> Iterator[str]:
    runs = {}
    for copies in (1, 10):
        with scratch() as folder:
            table = corpora.manifest(folder / "clips.csv", corpora.english(), copies)
            run(PMER, "prepare", "custom_speech", table, folder / "data.h5")
            for stage, names in _STAGES.items():
                runs[stage, copies] = run(PMER, stage, *(folder / f"{name}.h5" for name in names))
    for stage in _STAGES:
        small, large = runs[stage, 1], runs[stage, 10]
        yield line(f"`{stage}`", str(small), str(large), f"{large.seconds / small.seconds:.1f}×")


def many_vectors() -> Iterator[str]:
    vectors, classes = _overlapping_classes()
    with scratch() as folder:
        model, ark, table = (folder / name for name in ("m.h5", "v.ark", "c.csv"))
        speech.train(vectors[-2000:], emotions=classes[-2000:]).save(model)
        kaldiio.save_ark(str(ark), {f"{n:07}": row for n, row in enumerate(vectors[:_VECTORS])})
        for job, column in (("predict", "emotion"), ("cluster", "cluster")):
            spent = run(PMER, "speech", job, ark, "--model", model, "-o", table, "--force")
            found = renumber(np.array([row[column] for row in Table(table, [column]).records()]))
            score = 100 * accuracy(classes[:_VECTORS], found)
            yield line(f"`speech {job}`, {_VECTORS:,} vectors", str(spent), f"{score:.1f}%")


def anchored_tree() -> Iterator[str]:
    """As many points to an anchor as a million have, at a size where the exact tree is at hand."""
    points, classes = (each[:_VECTORS] for each in _overlapping_classes())
    with patch.multiple(linkage, EXACT_LIMIT=0, ANCHORS=linkage.ANCHORS // 10):
        approximate = linkage.cut(linkage.linkage(points), _CLASSES)
    for name, found in (
        ("exact", linkage.cut(linkage.linkage(points), _CLASSES)),
        ("anchored", approximate),
    ):
        score = 100 * accuracy(classes, found)
        yield line(f"Ward's tree alone, {name}, {_VECTORS:,} vectors", "", f"{score:.1f}%")


def _overlapping_classes() -> tuple[Array, Array]:
    vectors, labels = blobs(_VECTORS + 2000, 20, _CLASSES, 0.8)
    return vectors.astype(np.float32), labels.astype(str)
