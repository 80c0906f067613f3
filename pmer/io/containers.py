"""What a file holds by FFmpeg's count of its packets, whatever its header says."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from pmer.errors import PmerError
from pmer.io.cache import file_state

# A playlist in disguise must not make FFmpeg open other files or the network.
_OPTIONS = {
    "protocol_whitelist": "file",
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpc,"
    "mpc8,mpeg,mpegts,mxf,nistsphere,ogg,shn,tta,voc,w64,wav,wv",
}
_LARGEST_GAP = 0.1  # seconds between packets, up to which their timestamps are trusted
_LARGEST_OGG_PAGE = 65_307


class Track(NamedTuple):
    stream: int
    rate: int
    channels: int
    seconds: float
    continuous: bool  # if not, only decoding tells the length, and where a time lies
    counted: bool = True  # if not, `seconds` is the header's word


@contextmanager
def opened(path: Path, beyond_header: bool = False) -> Iterator[Any]:
    """A container with sound. `beyond_header` takes all the rest of a WAV file for samples."""
    import av

    try:
        container = _open(
            lambda: str(path.absolute()), {"ignore_length": "1"} if beyond_header else {}
        )
    except av.FFmpegError:
        raise PmerError("not audio in a known format, or cut off or damaged") from None
    with container:
        hint = "; convert it with sph2pipe" * (container.format.name == "nistsphere")
        if not any(stream.codec_context for stream in container.streams.audio):
            raise PmerError(f"it has no sound track that can be decoded{hint}")
        try:
            yield container
        except (av.FFmpegError, ValueError, IndexError) as error:
            cause = getattr(error, "strerror", error)
            raise PmerError(f"cut off or damaged: {cause}{hint}") from None


def survey(path: Path, beyond_header: bool) -> Track:
    """The default sound track, unless the file is cut off or holds more than can be read."""
    return _survey(path, beyond_header, file_state(str(path)))


def check_whole(found: float, declared: float, slack: float = 0.15) -> None:
    if found < 0.98 * declared - slack:
        raise PmerError(f"cut off or damaged: it holds {found:.1f} s of {declared:.1f} s")


@lru_cache(256)
def _survey(path: Path, beyond_header: bool, state: str) -> Track:
    from av.stream import Disposition

    with opened(path, beyond_header) as container:
        tracks = [stream for stream in container.streams.audio if stream.codec_context]
        stream = max(tracks, key=lambda each: Disposition.default in each.disposition)
        sound, form = stream.codec_context, container.format.name
        declared, declared_bits = (container.duration or 0) / 1e6, sound.bit_rate or 0
        packets = _Packets(container, stream)
        track = Track(stream.index, sound.sample_rate, sound.layout.nb_channels, *packets.length())
    # An MP3 with no length of its own is given the one that its size and bit rate imply.
    if form != "mp3" or declared * declared_bits / 8 < 1.02 * packets.own_bytes:
        declared = _declared_seconds(path)
    if not track.seconds:  # its packets have no durations
        track = track._replace(seconds=declared, counted=False)
    else:
        check_whole(max(track.seconds, packets.reached), declared)
    if (packets.ends_midway and form != "wav") or (form == "ogg" and _ends_within_page(path)):
        raise PmerError(f"cut off: it ends abruptly at {track.seconds:.1f} s")
    if packets.unread(size := path.stat().st_size) > size / 5:
        raise PmerError("it goes on after the sound that its header declares")
    if len(tracks) > 1:
        logging.getLogger("pmer").warning(
            f"{path}: only sound track {tracks.index(stream) + 1} of {len(tracks)} is heard"
        )
    return track


class _Packets:
    """One pass over all of a container's packets, without decoding."""

    def __init__(self, container: Any, stream: Any) -> None:
        self._stream, self._count, self._last_byte, self._pictures = stream, 0, 0, 0
        self.own_bytes = self._ticks = 0
        self._continuous, self.ends_midway = True, False
        self._ends: dict[int, int] = {}  # of each stream, in its own ticks
        own, gap = stream.index, _LARGEST_GAP / float(stream.time_base)
        for packet in container.demux():
            if not (size := packet.size):
                continue
            index, start, ticks = packet.stream_index, packet.pts, packet.duration or 0
            if index == own:
                self.own_bytes, self._ticks = self.own_bytes + size, self._ticks + ticks
                if start is None or abs(start - self._ends.get(own, start)) > gap:
                    self._continuous = False
            if start is not None:
                self._ends[index] = start + ticks
            if packet.pos is None:
                self._pictures += size
            else:
                self._last_byte = max(self._last_byte, packet.pos) + size
            self._count, self.ends_midway = self._count + 1, packet.is_corrupt
        ends = (end * (container.streams[n].time_base or 0) for n, end in self._ends.items())
        self.reached = float(max(ends, default=0))

    def length(self) -> tuple[float, bool]:
        stream = self._stream
        if not self._continuous or not self._ticks:
            return float(self._ticks * stream.time_base), False
        ticks = self._ends[stream.index] - (stream.start_time or 0)
        # The last packet is padded, and where a header agrees with it, the header knows how much.
        if 0 <= (ticks - (stream.duration or 0)) * stream.time_base < _LARGEST_GAP:
            ticks = stream.duration or ticks
        return float(ticks * stream.time_base), True

    def unread(self, size: int) -> int:
        """Bytes after the last packet, beyond what pictures, an index and tags may take."""
        allowed = self._pictures + 32 * self._count + 2**14
        return size - self._last_byte - allowed if self._last_byte else 0


def _declared_seconds(path: Path) -> float:
    """The header's own word: read as a pipe, a file has no size to estimate a length from."""
    import av

    def pipe() -> Any:
        file.seek(0)
        return SimpleNamespace(read=file.read)

    with path.open("rb") as file, suppress(av.FFmpegError), _open(pipe, {}) as container:
        return (container.duration or 0) / 1e6
    return 0


def _ends_within_page(path: Path) -> bool:
    """Ogg declares no length, and FFmpeg drops an unfinished page in silence."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _LARGEST_OGG_PAGE))
        page = file.read().rpartition(b"OggS\0")[2]
    segments = sum(page[21:22])
    return len(page) < 22 + segments + sum(page[22 : 22 + segments])


def _open(source: Callable[[], Any], options: dict[str, str]) -> Any:
    import av

    # Given as `options`, they would go to each stream too, which crashes on FLV and MPEG.
    open_container: Any = partial(av.open, mode="r", container_options=_OPTIONS | options)
    try:
        return open_container(source())
    except UnicodeDecodeError:  # a PyAV that fails on tags in another encoding has this option
        return open_container(source(), metadata_errors="ignore")
