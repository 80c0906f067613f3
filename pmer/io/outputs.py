"""The kinds of text file that pmer writes, and how each is known again before it is replaced."""

import re
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from pmer.errors import PmerError
from pmer.io.atomic import check_output


class OutputKind(NamedTuple):
    name: str
    signature: str  # what the start of such a file matches

    def check(self, path: str | PathLike[str], force: bool) -> Path:
        """The path, unless a file of another kind lies there."""
        check_output(path := Path(path))
        if force or not path.is_file():
            return path
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            start = file.read(4096)
        if start and not re.match(self.signature, start, re.DOTALL):
            raise PmerError(
                f"{path} exists and is not {self.name}: name another file, or pass --force"
            )
        return path


CLUSTERS = OutputKind("a table of clusters", r"id\Wcluster\Wconfidence\W")
PREDICTIONS = OutputKind("a table of predictions", r"song\Wlistener\Wvalence\Warousal\Wvalence_var")
SUGGESTIONS = OutputKind("a table of suggestions", r"song\Wlistener\Wrank\W")
SCORED_ITEMS = OutputKind("a table of `pmer score`", r"split,(system|song|role),|listener,method,")
RESULTS = OutputKind("a results file", r'\{\s*"kind": "pmer results"')
SUMMARY = OutputKind("a summary of results", r"<!-- Written by `pmer report`")
PAGE = OutputKind("a report", r'<!doctype html>.{0,200}<meta name="generator" content="pmer')
PLAYLIST = OutputKind("a playlist of pmer's", r"#EXTM3U\s+#PLAYLIST:pmer")
RTTM = OutputKind("an RTTM file of clusters", r"SPEAKER [^\n]* cluster\d")
AUDACITY = OutputKind("a label track of clusters", r"[\d.]+\t[\d.]+\tcluster \d")
