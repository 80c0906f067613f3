"""Audio files as blocks of samples: libsndfile where it can, FFmpeg for the rest."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import soundfile

from pmer.arrays import Array
from pmer.errors import PmerError

EXTENSIONS = frozenset((
    ".3gp", ".aac", ".ac3", ".aif", ".aifc", ".aiff", ".amr", ".ape", ".au", ".caf", ".flac",
    ".m4a", ".m4b", ".mka", ".mkv", ".mov", ".mp2", ".mp3", ".mp4", ".mpc", ".nist", ".oga",
    ".ogg", ".opus", ".rf64", ".shn", ".snd", ".sph", ".spx", ".tta", ".voc", ".w64", ".wav",
    ".wave", ".webm", ".wma", ".wv",
))  # fmt: skip
_BLOCK_SAMPLES = 2**17  # over all channels
_OVERSTATED_LENGTH = re.compile(r"^ *(?:data|SSND) *: (\d+) \(should be (\d+)\)", re.MULTILINE)
_UNKNOWN_LENGTH = 0x7FFF0000  # and above: what programs that write to a pipe declare


class _Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after every read, which puts clicks into MP3."""
        return False


class LibsndfileDecoder:
    exact = True  # is `length` more than an estimate?

    def __init__(self, file: soundfile.SoundFile, path: Path) -> None:
        self._path = path
        self._seeker: FfmpegDecoder | None = None
        self._file, self.rate, self.length = file, file.samplerate, file.frames
        self.channels = file.channels
        self.layout, self._position = (file.format, file.subtype, file.channels), 0
        sizes = _OVERSTATED_LENGTH.search(file.extra_info)
        if sizes and int(sizes[2]) / 0.98 < int(sizes[1]) < _UNKNOWN_LENGTH:
            raise PmerError(
                f"cut off: it holds {sizes[2]} of the {sizes[1]} bytes that it declares"
            )

    def blocks(self, first: int) -> Iterator[Array]:
        """Samples × channels, from sample `first` to the end."""
        if first != self._position and self._file.format == "MP3":
            # libsndfile garbles the first frames after a seek.
            self._seeker = self._seeker or FfmpegDecoder(self._path)
            yield from self._seeker.blocks(first)
            return
        size = max(1, _BLOCK_SAMPLES // self._file.channels)
        try:
            if first != self._position:
                self._position = self._file.seek(min(first, self.length))
            while left := self.length - self._position:
                block = self._file.read(min(size, left), "float32", always_2d=True)
                if not len(block):
                    break
                self._position += len(block)
                yield block
        except soundfile.LibsndfileError as error:
            raise PmerError(f"cut off or damaged: {error.error_string}") from None
        _check_whole(self._position, self.length, self.rate)

    def close(self) -> None:
        self._file.close()
        if self._seeker:
            self._seeker.close()


class FfmpegDecoder:
    def __init__(self, path: Path) -> None:
        self._container, self._stream = _open_container(path)
        self.rate = self._stream.codec_context.sample_rate
        self.channels = self._stream.codec_context.layout.nb_channels
        declared = self._stream.duration and self._stream.duration * self._stream.time_base
        self.length = int((declared or (self._container.duration or 0) / 1e6) * self.rate)
        # Bare streams only estimate their length from the bit rate.
        self.exact = "mp4" in self._container.format.name
        self._fresh = True

    def blocks(self, first: int) -> Iterator[Array]:
        import av

        stream, origin = self._stream, self._stream.start_time or 0
        planar = av.AudioResampler("fltp", stream.codec_context.layout, self.rate, frame_size=2**15)
        position = 0 if self._fresh and not first else None
        self._fresh = False
        try:
            if position is None:  # start a second early, for the codec to settle
                target = max(0, first / self.rate - 1) / stream.time_base
                self._container.seek(origin + int(target), stream=stream)
            for frame in self._frames():
                if position is None:
                    at = (frame.pts or 0) - origin if frame else 0
                    position = round(at * stream.time_base * self.rate)
                for converted in planar.resample(frame):
                    block = converted.to_ndarray().T
                    position += len(block)
                    if position > first:
                        yield block[max(0, len(block) - (position - first)) :]
        except (av.FFmpegError, ValueError) as error:
            raise PmerError(f"cut off or damaged: {getattr(error, 'strerror', error)}") from None
        if self.exact:
            _check_whole(position or 0, self.length, self.rate)

    def _frames(self) -> Iterator[Any]:
        """Decoded frames, then None. Junk such as a tag in mid-stream is passed over."""
        import av

        failures = 0
        for packet in self._container.demux(self._stream):
            try:
                yield from packet.decode()
            except av.InvalidDataError:
                failures += 1
                if failures > 3 or self.exact:
                    raise
        yield None

    def close(self) -> None:
        self._container.close()


Decoder = LibsndfileDecoder | FfmpegDecoder


def open_decoder(path: Path) -> Decoder:
    try:
        if path.exists() and not path.is_file():
            raise PmerError("not a regular file")
        with path.open("rb") as file:
            start = file.read(10)
            if not start:
                raise PmerError("the file is empty")
            tag_size = sum(byte << 7 * (3 - place) for place, byte in enumerate(start[6:]))
            file.seek(tag_size if start[:3] == b"ID3" else 0)
            start = file.read(200)
    except OSError as error:
        raise PmerError(str(error.strerror).lower()) from None
    # Without this mark libsndfile guesses an MP3's length, and stops at its guess.
    if path.suffix.lower() != ".mp3" or b"Xing" in start or b"Info" in start:
        try:
            sound = _Sequential(bytes(path))
            if sound.frames < 2**62:
                return LibsndfileDecoder(sound, path)
        except (soundfile.LibsndfileError, TypeError):
            pass
    return FfmpegDecoder(path)


def stream_fingerprint(path: str) -> str:
    """A checksum of the coded sound alone, which renaming or retagging the file does not change."""
    import av

    container, stream = _open_container(Path(path))
    digest = hashlib.sha256()
    with container:
        try:
            for packet in container.demux(stream):
                digest.update(packet)
        except av.FFmpegError as error:
            raise PmerError(f"cut off or damaged: {error.strerror}") from None
    return "sha256:" + digest.hexdigest()[:24]


def _open_container(path: Path) -> tuple[Any, Any]:
    import av

    # A playlist in disguise must not make FFmpeg open other files or the network.
    formats = "aac,ac3,aiff,amr,ape,asf,au,caf,flac,matroska,mov,mp3,mpc,mpc8,nistsphere,ogg,shn"
    options = {"protocol_whitelist": "file", "format_whitelist": f"{formats},tta,voc,w64,wav,wv"}
    # PyAV before 19, the last for Python 3.11, fails on tags that are not UTF-8 unless told so.
    lenient: Any = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        container = av.open(str(path.absolute()), options=options, **lenient)
    except av.FFmpegError:
        raise PmerError("not audio in a known format, or damaged") from None
    if not container.streams.audio or not container.streams.audio[0].codec_context:
        container.close()
        raise PmerError("it has no sound track that can be decoded")
    return container, container.streams.audio[0]


def _check_whole(found: int, declared: int, rate: int) -> None:
    if found < 0.98 * declared - 0.15 * rate:
        raise PmerError(f"cut off: it ends at {found / rate:.1f} s of {declared / rate:.1f} s")
