"""What stage 0 was asked for."""

import logging
import os
from dataclasses import dataclass, field
from pathlib import Path

from pmer.config import Settings
from pmer.data.ratings import Scale
from pmer.errors import PmerError, UsageError
from pmer.experiments.corpora.download import ARCHIVES, download
from pmer.parallel import Workers


@dataclass(frozen=True)
class Request:
    name: str
    sources: tuple[Path, ...] = ()
    settings: Settings = field(default_factory=Settings)
    audio: Path | None = None  # where the songs' audio lies apart from their ratings
    scale: Scale | None = None
    command_output: Path | None = None  # allows commands in wav.scp, and takes their audio
    complete: bool = False  # refuse a corpus that is not whole, and download none
    workers: Workers = field(default_factory=Workers)

    def folders(self, *corpora: str) -> list[Path]:
        """One for each corpus: as given, inside the one given, in $PMER_DATA, or downloaded."""
        if len(self.sources) == len(corpora):
            folders = list(self.sources)
        elif len(self.sources) == 1:
            folders = [self.sources[0] / corpus for corpus in corpora]
        elif not self.sources:
            folders = [self._find(corpus) for corpus in corpora]
        else:
            raise UsageError(f"{self.name} takes a folder for each of: {', '.join(corpora)}")
        for folder, corpus in zip(folders, corpora, strict=True):
            if not folder.exists():
                raise PmerError(f"there is no folder {folder} for {corpus}")
        return folders

    def folder(self, corpus: str) -> Path:
        return self.folders(corpus)[0]

    def shortfall(self, found: int, whole: int, what: str) -> tuple[str, ...]:
        """A note to go with the results, if the corpus is not as published."""
        note = f"The corpus has {found:,} of the {whole:,} {what}."
        if found < whole and self.complete:
            raise PmerError(note)
        if found > whole:
            note = f"The corpus has {found:,} {what}, more than the {whole:,} that were published."
            logging.getLogger("pmer").warning(f"Warning: {note}")
        return (note,) if found != whole else ()

    def _find(self, corpus: str) -> Path:
        root = os.environ.get("PMER_DATA")
        if root and Path(root, corpus).exists():
            return Path(root, corpus)
        if corpus in ARCHIVES and not self.complete:
            return download(corpus)
        raise PmerError(
            f"there is no folder {corpus} in $PMER_DATA, and none was named (see docs/recipes.md)"
        )
