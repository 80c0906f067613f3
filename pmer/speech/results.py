"""What every result on speech has: the clips, and the files that their labels go into."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from pmer.arrays import Array, texts
from pmer.data.recordings import Recordings
from pmer.data.sources import Pathlike
from pmer.errors import causes_by_id
from pmer.speech import exports


@dataclass(frozen=True)
class Clips:
    """One entry a clip, sorted by recording and then in time. A skipped clip has an error."""

    clips: Recordings
    spans: Array  # start and end in seconds; NaN where there is no audio
    errors: Array
    voices: Array  # the speaker as given, or the voice that was found; else empty
    notes: list[str]  # what must be said beside the result

    @property
    def ids(self) -> Array:
        return self.clips.ids

    @cached_property
    def rows(self) -> Array:
        """Where the clips without an error stand among all."""
        return np.flatnonzero(self.errors == "")

    @property
    def skipped(self) -> dict[str, str]:
        return causes_by_id(self.ids, self.errors)

    def parts(self) -> dict[str, Any]:
        """The fields that a result takes over."""
        return {each.name: getattr(self, each.name) for each in fields(Clips)}

    def spread(self, values: Array, fill: Any) -> Array:
        """From one value for each of `rows` to one for each clip."""
        everything = np.full((len(self.ids), *values.shape[1:]), fill, values.dtype)
        everything[self.rows] = values
        return everything

    def places(self) -> Iterator[tuple[Any, ...]]:
        """The columns start, end, speaker, path and error."""
        paths = (path if isinstance(path, str) else "" for path in self.clips.paths)
        spans = self.spans.round(3).T.tolist()
        return zip(*spans, self.clips.speakers, paths, self.errors, strict=True)


class Exportable(Clips, ABC):
    confidence: Array

    @abstractmethod
    def _captions(self, one_word: bool) -> Array:
        """Each clip's label in the exports; empty for a skipped clip."""

    def save_rttm(self, path: Pathlike, *, force: bool = False) -> None:
        exports.save_rttm(self._annotations(one_word=True), path, force=force)

    def save_audacity(self, folder: Pathlike, *, force: bool = False) -> None:
        exports.save_audacity(self._annotations(), folder, force=force)

    def save_textgrid(self, folder: Pathlike, *, force: bool = False) -> None:
        exports.save_textgrid(self._annotations(), folder, force=force)

    def save_eaf(self, folder: Pathlike, *, force: bool = False) -> None:
        exports.save_eaf(self._annotations(), folder, force=force)

    def _annotations(self, one_word: bool = False) -> exports.Annotations:
        # Each file is one recording's, so a voice needs no recording before its name.
        found = texts(voice.rpartition("/")[2] if "/" in voice else "" for voice in self.voices)
        speakers = np.where(self.clips.speakers == "", found, self.clips.speakers)
        labels = self._captions(one_word)
        return exports.Annotations(self.clips, self.spans, speakers, labels, self.confidence)
