"""The clips to label next, and their table."""

from dataclasses import dataclass

from pmer.arrays import Array
from pmer.data.sources import Pathlike
from pmer.io.audio import MIXED
from pmer.io.outputs import OutputKind
from pmer.speech.results import Clips

# Users fill this one in, so it is never known by its form alone.
TABLE = OutputKind("a table of clips to label")


@dataclass(frozen=True)
class Suggestions(Clips):
    chosen: Array  # rows, the most informative first

    @property
    def suggested(self) -> list[str]:
        return self.ids[self.chosen].tolist()

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        """As a table of labels whose emotions are left to fill in."""
        places, channels = list(self.places()), self.clips.channels
        columns = ["id", "emotion", "rank", "path", "start", "end"]
        columns += ["channel"] * bool((channels != MIXED).any())
        rows = (
            (self.ids[row], "", rank, places[row][3], *places[row][:2], channel)[: len(columns)]
            for rank, row in enumerate(self.chosen, 1)
            for channel in [None if channels[row] == MIXED else channels[row]]
        )
        TABLE.write_table(path, columns, rows, force)
