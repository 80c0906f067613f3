"""Audio files as blocks of samples: libsndfile for uncompressed ones, FFmpeg for the rest."""

import hashlib
import io
import os
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

from pmer.arrays import Array
from pmer.errors import PmerError, uninterrupted
from pmer.io.containers import check_whole, opened, survey
from pmer.io.paths import split_offset

_UNCOMPRESSED = ".aif .aifc .aiff .au .bwf .caf .rf64 .snd .wav .wave"
_OTHERS = (
    ".aac .ac3 .amr .ape .eac3 .flac .m4a .m4b .mka .mp2 .mp3 .mpc .nist .oga .ogg .opus .shn .sph "
    ".spx .tta .voc .w64 .weba .wma .wv "
    ".3g2 .3gp .asf .avi .f4v .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .vob "
    ".webm .wmv"
)
EXTENSIONS = frozenset(f"{_UNCOMPRESSED} {_OTHERS}".split())
# In these, libsndfile stops at the length in the header, or does not tell that length.
_LEFT_TO_FFMPEG = ("MP3", "OGG", "FLAC", "NIST", "W64", "VOC")
_BLOCK_SAMPLES = 2**17  # over all channels
_PLACEHOLDER_BYTES = 0x7E000000  # and above: what programs that write to a pipe declare
_FORM = attrgetter("format.name", "layout.nb_channels", "rate")  # of a decoded frame
_TAGS = re.compile(rb"\0?(?:ID3|TAG|APETAGEX|[ -~]{4}(....))", re.DOTALL)


class LibsndfileDecoder:
    exact = True  # is `length` known without decoding?

    def __init__(self, file: soundfile.SoundFile) -> None:
        self._file, self._position = file, 0
        self.rate, self.channels, self.length = file.samplerate, file.channels, file.frames
        self.layout = file.format, file.subtype, file.channels

    def blocks(self, first: int) -> Iterator[Array]:
        """Samples × channels, from sample `first` to the end."""
        size = max(1, _BLOCK_SAMPLES // self.channels)
        try:
            if first != self._position:
                self._position = self._file.seek(min(first, self.length))
            while len(block := self._file.read(size, "float32", always_2d=True)):
                self._position += len(block)
                yield block
        except soundfile.LibsndfileError as error:
            raise PmerError(f"cut off or damaged: {error.error_string}") from None
        check_whole(self._position / self.rate, self.length / self.rate)

    def close(self) -> None:
        self._file.close()


class FfmpegDecoder:
    def __init__(self, path: Path, beyond_header: bool = False) -> None:
        self._path, self._beyond_header = path, beyond_header
        self._track = track = survey(path, beyond_header)
        self.rate, self.channels, self.exact = track.rate, track.channels, track.continuous
        self.length = round(track.seconds * track.rate)
        self._running: Generator[Array] | None = None

    def blocks(self, first: int) -> Iterator[Array]:
        self.close()
        self._running = self._decode(first)
        return self._running

    def close(self) -> None:
        if self._running:
            self._running.close()

    def _decode(self, first: int, early: float = 1) -> Generator[Array]:
        """A seek lands `early` seconds ahead, for the codec to settle."""
        import av

        target = first / self.rate - early if self.exact else 0
        with opened(self._path, self._beyond_header) as container:
            stream, position, self._damaged = container.streams[self._track.stream], 0, False
            origin, frames = stream.start_time or 0, self._frames(container, stream)
            if target > 0:
                landed: Any = None
                with suppress(av.FFmpegError):
                    container.seek(origin + int(target / stream.time_base), stream=stream)
                    landed = next(frames, None)
                known = landed and landed.pts is not None and landed.rate == self.rate
                position = (
                    round((landed.pts - origin) * stream.time_base * self.rate) if known else 0
                )
                if not known or position > first:
                    yield from self._decode(first, 8 * early)
                    return
                frames = chain([landed], frames)
            for block in self._samples(frames):
                position += len(block)
                if position > first:
                    yield block[max(0, len(block) - (position - first)) :]
        if self._damaged or not self._track.counted:
            check_whole(position / self.rate, self._track.seconds)

    def _frames(self, container: Any, stream: Any) -> Iterator[Any]:
        """In lossy streams, junk such as a tag between two joined files is passed over."""
        import av

        for packet in container.demux(stream):
            try:
                yield from packet.decode()
            except av.InvalidDataError:
                self._damaged = True
                if not stream.codec_context.codec.lossy or "mp4" in container.format.name:
                    raise

    def _samples(self, frames: Iterator[Any]) -> Iterator[Array]:
        """At the track's first rate and channels, though a broadcast may change both midway."""
        for (_, channels, rate), run in groupby(frames, _FORM):
            blocks = (_as_floats(frame) for frame in _gathered(run))
            if channels != self.channels:
                blocks = (each.mean(1, keepdims=True).repeat(self.channels, 1) for each in blocks)
            yield from resampled(blocks, rate, self.rate, self.channels)


Decoder = LibsndfileDecoder | FfmpegDecoder


def resampled(blocks: Iterable[Array], rate: int, to: int, channels: int = 1) -> Iterator[Array]:
    blocks = map(np.ascontiguousarray, blocks)
    if rate == to:
        yield from blocks
        return
    resampler, block = soxr.ResampleStream(rate, to, channels), np.zeros(0, np.float32)
    for block in blocks:
        yield resampler.resample_chunk(block)
    yield resampler.resample_chunk(block[:0], last=True)


def _gathered(frames: Iterable[Any]) -> Iterator[Any]:
    """Fewer and longer frames. FFmpeg's resampler would do it too, but leaves threads behind."""
    import av

    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        if queue.samples >= _BLOCK_SAMPLES // 4:
            yield queue.read()
    if queue.samples:
        yield queue.read()


def _as_floats(frame: Any) -> Array:
    import av

    if frame.format.is_planar and frame.layout.nb_channels >= 8:  # PyAV may crash on so many planes
        (frame,) = av.AudioResampler("flt").resample(frame)
    samples = frame.to_ndarray()
    return to_floats(samples.T if frame.format.is_planar else samples.reshape(frame.samples, -1))


def to_floats(samples: Array) -> Array:
    """Integers span their type's range."""
    if samples.dtype.kind in "iu":
        span = np.iinfo(samples.dtype)
        samples = (samples - float(span.min)) * (2 / (span.max + 1.0 - span.min)) - 1
    return samples.astype(np.float32, copy=False)


def open_decoder(path: Path) -> Decoder:
    archive, offset = split_offset(str(path))
    try:
        if offset is not None and not path.exists() and Path(archive).is_file():
            return _open_embedded(archive, offset)
        if path.exists() and not path.is_file():
            raise PmerError("not a regular file")
        with _Endless(path) as file:
            if not (size := path.stat().st_size):
                raise PmerError("the file is empty")
            if path.suffix.lower() not in _OTHERS.split():
                with suppress(soundfile.LibsndfileError, TypeError):
                    return _open_uncompressed(path, file, size)
    except (OSError, ValueError) as error:
        raise PmerError(str(getattr(error, "strerror", error)).lower()) from None
    return FfmpegDecoder(path)


def _open_embedded(archive: str, offset: int) -> Decoder:
    """A WAV file within a Kaldi archive. libsndfile reads on from where a descriptor stands."""
    with io.FileIO(archive) as file:
        file.seek(offset)
        try:
            return LibsndfileDecoder(soundfile.SoundFile(os.dup(file.fileno())))
        except soundfile.LibsndfileError:
            raise PmerError(f"no WAV file starts at byte {offset} of {archive}") from None


class _Endless(io.FileIO):
    """libsndfile trims a header's length to the file's size. For this file it has no need to."""

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return super().seek(offset + 2**31 * (whence == io.SEEK_END), whence)


def _open_uncompressed(path: Path, file: _Endless, size: int) -> Decoder:
    # Windows needs a name as text, and elsewhere a name need not be text at all.
    sound = soundfile.SoundFile(str(path) if str(path).isprintable() else bytes(path))
    if sound.format in _LEFT_TO_FFMPEG:
        return FfmpegDecoder(path)
    try:
        with uninterrupted(), soundfile.SoundFile(file, "r") as header:
            header.seek(min(sound.frames, header.frames))
            declared, end = header.frames, file.tell()
    except soundfile.LibsndfileError:  # as for GSM, which cannot seek, or a tag before the header
        return LibsndfileDecoder(sound)
    if declared * end < _PLACEHOLDER_BYTES * max(sound.frames, 1) or size > _PLACEHOLDER_BYTES:
        check_whole(sound.frames / sound.samplerate, declared / sound.samplerate, slack=0)
    file.seek(0)
    opening, rest = file.read(4), size - end
    file.seek(end)
    joined = opening in (following := file.read(9))
    if rest < sound.samplerate / 10 or (_is_metadata(following, rest) and not joined):
        return LibsndfileDecoder(sound)
    if joined or sound.format not in ("WAV", "WAVEX", "RF64"):
        raise PmerError("it goes on after the sound that its header declares")
    return FfmpegDecoder(path, beyond_header=True)


def _is_metadata(start: bytes, size: int) -> bool:
    """Whether what follows the declared sound is a tag, or a chunk that fits in the file."""
    tag = _TAGS.match(start)
    length = (tag[1] or b"") if tag else None
    return length is not None and min(map(int.from_bytes, (length, length[::-1]))) < size


def stream_fingerprint(path: str) -> str:
    """A checksum of the coded sound alone, which renaming or retagging the file does not change."""
    digest = hashlib.sha256()
    with opened(Path(path)) as container:
        for packet in container.demux(audio=0):
            digest.update(packet)
    return "sha256:" + digest.hexdigest()[:24]
