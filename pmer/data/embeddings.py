"""What both `embed` jobs return."""

from dataclasses import dataclass

from pmer.arrays import Array
from pmer.data.sources import Pathlike
from pmer.io.vectors import write_vectors


@dataclass(frozen=True)
class Vectors:
    ids: Array
    vectors: Array  # one row for each id
    skipped: dict[str, str]

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        """As .csv, .npz or .parquet."""
        write_vectors(path, self.ids, self.vectors, force)
