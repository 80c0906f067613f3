"""What every stage does around its own work: check its inputs, skip or write its output."""

import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pmer.config import Settings, load_settings
from pmer.errors import PmerError
from pmer.io import archive
from pmer.io.archive import Origin, Storable
from pmer.io.atomic import check_output
from pmer.io.rows import spooling_in
from pmer.parallel import Workers

log = logging.getLogger("pmer")

# The state of the audio files decides whether features are redone, and concerns no later stage.
AUDIO = "audio files"


@dataclass(frozen=True)
class Options:
    config: str | Settings | None = None  # None: the settings that the inputs record
    assignments: tuple[str, ...] = ()
    force: bool = False
    workers: Workers = field(default_factory=Workers)


class Stage:
    def __init__(self, output: Path, options: Options) -> None:
        self.output, self.options = output, options
        self.inputs: dict[str, str] = {}  # fingerprints, of the inputs' own inputs too
        self._origins: dict[Path, Origin] = {}
        self._claims: dict[str, Path] = {}
        self._latest = Origin()

    def read[Content: Storable](self, path: Path, *kinds: type[Content]) -> Content:
        """Refuses an archive that was made from other versions of those read before it."""
        content, header = self.peek(path, *kinds)
        self._origins[path] = header.origin
        inherited = {name: mark for name, mark in header.origin.inputs.items() if name != AUDIO}
        for name, mark in (inherited | {header.kind: header.fingerprint}).items():
            if self.inputs.setdefault(name, mark) != mark:
                raise PmerError(
                    f"{path} is out of date: it does not come from the same {name} as "
                    f"{self._claims[name]}; rerun the stage that writes it"
                )
            self._claims.setdefault(name, path)
        return content

    def read_all(self, paths: Iterable[Path], *kinds: Any) -> dict[Any, Any]:
        """Archives in any order, by their class."""
        return {type(content): content for content in (self.read(path, *kinds) for path in paths)}

    def peek[Content: Storable](
        self, path: Path, *kinds: type[Content]
    ) -> tuple[Content, archive.Header]:
        """Read an archive on only part of which the output depends."""
        check_output(self.output, [path])
        content, header = archive.load(path, *kinds)
        self._latest = header.origin
        return content, header

    def settings(self) -> Settings:
        """Refuses settings that differ from those that shaped an input."""
        if self.options.config is None and self._latest.settings:
            shaped = {k: v for each in self._origins.values() for k, v in _shaping(each).items()}
            settings = Settings.recorded(self._latest.config, self._latest.settings | shaped)
        else:
            settings = load_settings(self.options.config or "default")
        settings = settings.overridden(self.options.assignments)
        now = settings.flat()
        for path, origin in self._origins.items():
            for key, value in _shaping(origin).items():
                if key != "seed" and value != now[key]:
                    raise PmerError(
                        f"{path} was made with {key} = {value}, but this run has "
                        f"{now[key]}: use one config for all stages, or rerun the earlier ones"
                    )
        return settings

    def write[Content: Storable](
        self, kind: type[Content], sections: Iterable[str], produce: Callable[[], Content]
    ) -> None:
        """Run `produce` and store its result, unless the output is up to date."""
        if origin := self.pending(kind, sections):
            store(self.output, produce, origin)

    def skip(self, kind: type[Storable], reason: str) -> None:
        """An earlier run's output goes, as it would have been replaced."""
        archive.check_replaceable(self.output, kind.KIND, self.options.force, if_damaged=True)
        self.output.unlink(missing_ok=True)
        log.info(f"skipped, since {reason}: {self.output} is not needed")

    def pending(self, kind: type[Storable], sections: Iterable[str]) -> Origin | None:
        """How the output is to be made, or None if it already was."""
        archive.check_replaceable(self.output, kind.KIND, self.options.force, if_damaged=True)
        settings = self.settings()
        used = {*settings.flat(sections), *(k for o in self._origins.values() for k in _shaping(o))}
        origin = Origin(settings.name, settings.flat(), sorted(used), self.inputs)
        if self.options.force:
            return origin
        try:
            content, header = archive.load(self.output, kind)
        except PmerError:
            return origin
        if _essence(header.origin) != _essence(origin):
            return origin
        log.info(f"{self.output} is up to date")
        # A later stage without --config inherits the recorded settings, so those must be current.
        # An archive with a second name is shared between runs of a recipe, which names its config.
        state, recorded = self.output.stat(), (header.origin.config, header.origin.settings)
        if recorded != (origin.config, origin.settings) and state.st_nlink == 1:
            archive.save(self.output, content, origin)
            os.utime(self.output, ns=(state.st_atime_ns, state.st_mtime_ns))
        return None


def store(output: Path, produce: Callable[[], Storable], origin: Origin) -> None:
    with spooling_in(output.parent):
        archive.save(output, produce(), origin)


def _shaping(origin: Origin) -> dict[str, Any]:
    """Today's settings in the sections that shaped an archive, at the values they had then."""
    sections = {key.partition(".")[0] for key in origin.used}
    recorded = Settings.recorded(origin.config, origin.settings).flat()
    return {key: value for key, value in recorded.items() if key.partition(".")[0] in sections}


def _essence(origin: Origin) -> tuple[Any, ...]:
    return origin.inputs, origin.pmer_version, {key: origin.settings[key] for key in origin.used}
