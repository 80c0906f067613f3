"""Vectors with ids, as CSV, NumPy and Parquet files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pmer.arrays import Array
from pmer.errors import UsageError
from pmer.io.outputs import OutputKind, Pathlike
from pmer.io.sheets import arrow
from pmer.io.tables import write_csv

_VECTORS = OutputKind("a file of vectors")


def check_vectors_output(path: Pathlike, force: bool) -> None:
    """All that can be known to fail before the work is done."""
    suffix = Path(path).suffix.lower()
    if suffix not in ("", ".csv", ".npz", ".parquet"):
        raise UsageError(f"vectors are written as .csv, .npz or .parquet, not as {suffix}")
    if suffix == ".parquet":
        arrow()
    _VECTORS.check(path, force)


def write_vectors(
    path: Pathlike, ids: Sequence[str] | Array, vectors: Array, force: bool = False
) -> None:
    """In the format that the extension names, as float32. Tables have `id`, `v0`, `v1`, …"""
    check_vectors_output(path, force)
    vectors, suffix = np.asarray(vectors, np.float32), Path(path).suffix.lower()
    names = ["id", *(f"v{number}" for number in range(vectors.shape[1]))]
    with _VECTORS.replacing(path, force) as file:
        if suffix == ".npz":
            np.savez(file, ids=np.array(list(ids), str), vectors=vectors)
        elif suffix == ".parquet":
            arrow().parquet.write_table(arrow().table([list(ids), *vectors.T], names), file)
        else:
            rows = zip(ids, vectors, strict=True)
            write_csv(file, names, ([name, *row] for name, row in rows), exact=True)
