"""Where a report finds each item's sound: in the page, in the user's own file, or in a copy."""

import hashlib
import math
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile

from pmer.arrays import Array
from pmer.data.recordings import Recordings
from pmer.errors import PmerError
from pmer.io.atomic import replacing
from pmer.io.audio import MIXED
from pmer.io.containers import opened
from pmer.pages.page import data_address, link
from pmer.pages.sounds import Excerpt, excerpt
from pmer.parallel import Workers

_SECONDS_INSIDE = 600  # of sound in the page itself, which come to 4 MB
_PCM = {"PCM_U8", "PCM_16", "PCM_24", "FLOAT", "ULAW", "ALAW"}
# The containers and codecs that both Chromium and Firefox play, by libsndfile's or FFmpeg's names.
_PLAYABLE = {
    "WAV": _PCM,
    "WAVEX": _PCM,
    "FLAC": _PCM,
    "MP3": {"MPEG_LAYER_III"},
    "OGG": {"VORBIS", "OPUS"},
    "matroska": {"vorbis", "opus"},
    "mov": {"aac"},
}
_COPY_NAME = re.compile(r"pmer-[0-9a-f]{20}\.mp3")


class Playback(NamedTuple):
    files: list[list[str]]  # each linked file's addresses: from the page, and absolute
    sounds: list[dict[str, Any]]  # for each clip: its `span`, its linked `file` and its `copies`
    note: str  # what plays where


def playback(
    clips: Recordings,
    order: Array,
    page: Path,
    workers: Workers,
    *,
    longest: float,
    previews: bool = False,
) -> Playback:
    """The page holds up to `longest` seconds of each clip, in `order`, while there is room.

    A clip whose own file a browser cannot play gets a whole copy beside the page, or, with
    `previews`, a copy of that length.
    """
    spans = np.column_stack([clips.starts, clips.ends])
    order = order[[bool(clips.paths[row]) for row in order]]
    lengths = np.diff(spans)[:, 0]
    inside = set(order[np.fmin(lengths, longest)[order].cumsum() <= _SECONDS_INSIDE].tolist())
    paths = sorted({path for path in clips.paths if isinstance(path, str) and path})
    forms = dict(zip(paths, workers.map_in_batches(_form, paths, "Linking sound"), strict=True))
    folder = page.with_name(f"{page.name}.sounds")

    def is_linked(row: int) -> bool:
        form = forms.get(clips.paths[row])
        # Browsers seek in an MP3 by a guess, which can miss a short turn altogether.
        missed = form == "MP3" and clips.starts[row] > 0 and lengths[row] <= longest
        return bool(form) and not missed and clips.channels[row] == MIXED

    def copies(row: int) -> list[dict[str, Any]]:
        found, enough = [], is_linked(row)
        if row in inside and (held := _copy(clips, row, longest)):
            found.append(held.source(data_address(held.content, "audio/mpeg")))
            enough |= previews or held.whole
        if not enough and (held := _copy(clips, row, longest if previews else math.inf)):
            name = f"pmer-{hashlib.sha256(held.content).hexdigest()[:20]}.mp3"
            with replacing(folder / name) as file:
                file.write(held.content)
            found.insert(0, held.source(link(f"{folder.name}/{name}")))
        return found

    wanted = [row for row in sorted(order.tolist()) if row in inside or not is_linked(row)]
    made = dict(zip(wanted, workers.map_in_batches(copies, wanted, "Copying sound"), strict=True))
    numbers = {path: number for number, path in enumerate(filter(forms.get, paths))}
    sounds = [
        {
            "span": [None if math.isnan(time) else round(time, 3) for time in span],
            "file": numbers[clips.paths[row]] if is_linked(row) else None,
            "copies": made.get(row, []),
        }
        for row, span in enumerate(spans.tolist())
    ]
    urls = [copy["url"] for found in made.values() for copy in found]
    beside = [url.rpartition("/")[2] for url in urls if not url.startswith("data:")]
    _remove_other_copies(folder, set(beside))
    note = _note(len(order), len(urls) - len(beside), len(beside), folder.name, longest)
    return Playback([addresses(path, page) for path in numbers], sounds, note)


def _copy(clips: Recordings, row: int, longest: float) -> Excerpt | None:
    with suppress(PmerError):  # the page then says that it cannot play this one
        return excerpt(clips, row, longest, compressed=True)
    return None


def _form(path: str) -> str:
    """The container, if a browser can play this file after pmer has ended; else empty."""
    folder = Path(path).parent
    if folder.parent == Path(tempfile.gettempdir()) and folder.name.startswith("pmer"):
        return ""  # the output of a wav.scp's command
    # libsndfile goes first, since FFmpeg takes milliseconds to open a WAV.
    with suppress(soundfile.LibsndfileError), soundfile.SoundFile(os.fsencode(path)) as sound:
        return sound.format if sound.subtype in _PLAYABLE.get(sound.format, ()) else ""
    with suppress(PmerError, OSError), opened(Path(path)) as file:
        form, tracks = file.format.name.split(",")[0], file.streams.audio
        codecs = [
            track.codec_context and track.codec_context.codec.canonical_name for track in tracks
        ]
        if len(codecs) == 1 and codecs[0] in _PLAYABLE.get(form, ()):
            return form
    return ""


def addresses(path: str, page: Path) -> list[str]:
    """The first serves a page that moves with its audio, and the second one that moves alone."""
    try:
        return [link(os.path.relpath(path, page.absolute().parent)), Path(path).as_uri()]
    except ValueError:  # on another drive
        return [Path(path).as_uri()]


def _remove_other_copies(folder: Path, kept: set[str]) -> None:
    for path in folder.glob("*.mp3"):
        if _COPY_NAME.fullmatch(path.name) and path.name not in kept:
            path.unlink()
    with suppress(OSError):
        folder.rmdir()  # if it is empty


def _note(count: int, inside: int, beside: int, folder: str, longest: float) -> str:
    if not count:
        return "There is nothing to play: these items came without audio."
    share = "each item" if inside == count else f"{inside:,} of its {count:,} items"
    note = (
        f"This page holds the sound of {share}, up to {longest:g} s each, and your files' paths: "
        "whoever gets the page gets those. Anything more plays from your files, as long as they "
        "stay where they are or move with the page."
    )
    if beside:
        note += f" {beside:,} that a browser cannot play from there are copied into {folder}/."
    return note
