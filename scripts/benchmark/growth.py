"""Time and memory as the data grows."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import kaldiio
import numpy as np

from pmer import speech
from pmer.core import linkage
from pmer.experiments.scoring.metrics import accuracy
from pmer.io.tables import Table
from scripts.benchmark import corpora
from scripts.benchmark.commands import manifest
from scripts.benchmark.models import blobs
from scripts.benchmark.timing import PMER, line, run

_STAGES = {
    "extract-features": ("data", "feats"),
    "train-ubm": ("data", "feats", "ubm"),
    "extract-supervectors": ("data", "feats", "ubm", "vectors"),
}
_CLASSES = 8


def tenfold() -> Iterator[str]:
    runs = {}
    for copies in (1, 10):
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            table = manifest(folder / "clips.csv", corpora.english(), copies)
            run(PMER, "prepare", "custom_speech", table, folder / "data.h5")
            for stage, names in _STAGES.items():
                runs[stage, copies] = run(PMER, stage, *(folder / f"{name}.h5" for name in names))
    for stage in _STAGES:
        small, large = runs[stage, 1], runs[stage, 10]
        sizes = " | ".join(
            f"{each.seconds:.1f} s, {each.megabytes:.0f} MB" for each in (small, large)
        )
        yield f"| `{stage}` | {sizes} | {large.seconds / small.seconds:.1f}× |"


def many_vectors() -> Iterator[str]:
    """Classes that overlap, so that an approximate tree has something to lose."""
    vectors, labels = blobs(1_002_000, 20, _CLASSES, 0.8)
    vectors, classes = vectors.astype(np.float32), labels.astype(str)
    with TemporaryDirectory() as scratch:
        model, ark, table = (Path(scratch, name) for name in ("m.h5", "v.ark", "c.csv"))
        speech.train(vectors[-2000:], emotions=classes[-2000:]).save(model)
        for count in (100_000, 1_000_000):
            kaldiio.save_ark(str(ark), {f"{n:07}": row for n, row in enumerate(vectors[:count])})
            seconds, megabytes = run(
                PMER, "speech", "cluster", ark, "--model", model, "-k", _CLASSES, "-o", table
            )
            found = np.array([int(row["cluster"]) for row in Table(table, ["cluster"]).records()])
            score = 100 * accuracy(classes[:count], found)
            yield line(
                f"`speech cluster`, {count:,} vectors",
                f"{seconds:.0f} s",
                f"{megabytes:.0f} MB",
                f"{score:.1f}%",
            )
    # As many points to an anchor as a million have, at a size where the exact tree is at hand.
    points = vectors[:100_000]
    with patch.multiple(linkage, EXACT_LIMIT=0, ANCHORS=linkage.ANCHORS // 10):
        approximate = linkage.cut(linkage.linkage(points), _CLASSES)
    for name, found in (
        ("exact", linkage.cut(linkage.linkage(points), _CLASSES)),
        ("anchored", approximate),
    ):
        score = 100 * accuracy(classes[:100_000], found)
        yield line(f"Ward's tree alone, {name}, 100,000 vectors", "", "", f"{score:.1f}%")
