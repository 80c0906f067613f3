"""Audio as mono float32 at a chosen rate, in bounded memory."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError
from pmer.io.decoders import Decoder, open_decoder, resampled, to_floats
from pmer.limits import MAX_HOURS, MAX_RATE, MIN_RATE

MIXED = -1  # in place of a channel's number: all of them, mixed down
_SHORTEST_SEEK = 5  # seconds
_LARGEST_SAMPLE = 100  # float files may pass full scale, but not by 40 dB
_MIXED_SAMPLES = 2**17  # at a time
_OPPOSED = -0.4  # the correlation below which a channel is inverted; wide stereo seldom gets there


@dataclass(frozen=True, eq=False)
class Sound:
    """Audio in memory: samples, or samples × channels. Integers span their type's range."""

    samples: Array
    rate: int
    exact = True

    def __post_init__(self) -> None:
        try:
            samples = np.asarray(self.samples)
        except ValueError:
            raise PmerError("samples must be an array of numbers") from None
        if samples.dtype.kind not in "iuf" or not samples.ndim or not isinstance(self.rate, Real):
            raise PmerError("a Sound takes an array of numbers, and then their rate in Hz")
        object.__setattr__(self, "samples", samples)

    @property
    def length(self) -> int:
        return len(self.samples)

    @property
    def channels(self) -> int:
        return self.samples.shape[1] if self.samples.ndim == 2 else 1

    def blocks(self, first: int) -> Iterator[Array]:
        samples = self.samples
        if samples.ndim > 2 or (samples.ndim == 2 and samples.shape[1] > len(samples)):
            raise PmerError(f"samples must be samples × channels, not of shape {samples.shape}")
        if not samples.size:
            return
        peak, kind = max(float(samples.max()), -float(samples.min())), samples.dtype.kind
        widened = kind in "iu" and samples.itemsize > 2 and peak <= 2 ** (8 * samples.itemsize - 17)
        if peak > 1 and (widened or (kind == "f" and not (samples % 1).any())):
            raise PmerError(
                f"its samples are whole numbers up to {peak:g}, held as {samples.dtype}: "
                "give them their own type, such as int16, or scale them to −1…1"
            )
        if len(samples) > first:
            yield to_floats(samples[first:]).reshape(len(samples) - first, -1).copy()

    def close(self) -> None:
        pass


class Audio:
    """An open recording. Its errors give the cause alone; the caller knows the name."""

    def __init__(self, source: Path | str | Sound, channel: int = MIXED) -> None:
        self._decoder: Decoder | Sound
        self._decoder = source if isinstance(source, Sound) else open_decoder(Path(source))
        self.rate, self.channels = self._decoder.rate, self._decoder.channels
        self._source, self.channel = source, channel
        if channel >= max(self.channels, 2):  # a mono file may be either side of a call
            raise PmerError(f"it has no channel {channel}: it has {self.channels}, counted from 0")
        if not MIN_RATE <= self.rate <= MAX_RATE:
            raise PmerError(f"its rate, {self.rate} Hz, is outside {MIN_RATE} to {MAX_RATE} Hz")
        _check_duration(self._decoder.length / self.rate)
        # The decoder's blocks, the last one taken from them, and the sample at which that ends.
        self._stream: Iterator[Array] = self._decoder.blocks(0)
        self._held, self._reached = np.zeros((0, 1), np.float32), 0

    @cached_property
    def duration(self) -> float:
        """In seconds, of the sound that is there."""
        if self._decoder.exact:
            return self._decoder.length / self.rate
        with Audio(self._source) as again:
            return sum(map(len, again._span(math.nan, math.nan))) / self.rate

    @property
    def is_plain_wav(self) -> bool:
        return getattr(self._decoder, "layout", None) == ("WAV", "PCM_16", 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._decoder.close()

    def blocks(self, rate: int, start: float = math.nan, end: float = math.nan) -> Iterator[Array]:
        """The span between two times in seconds; NaN stands for the recording's own ends."""
        spanned = self._span(start, end)
        if self.channel == MIXED and self.channels > 1:
            blocks = _mixed_down(spanned)
        else:
            blocks = (block[:, self.channel % self.channels] for block in spanned)
        return resampled(blocks, self.rate, rate)

    def read(self, rate: int, start: float = math.nan, end: float = math.nan) -> Array:
        return np.concatenate([np.zeros(0, np.float32), *self.blocks(rate, start, end)])

    def _decoded_from(self, first: int) -> Iterator[Array]:
        """Segments mostly follow each other closely, and decoding on is cheaper than seeking."""
        if not -len(self._held) <= first - self._reached <= _SHORTEST_SEEK * self.rate:
            self._stream, self._held, self._reached = (
                self._decoder.blocks(first),
                self._held[:0],
                first,
            )
        while True:
            if self._reached > first:
                yield self._held[max(0, len(self._held) - (self._reached - first)) :]
            if (block := next(self._stream, None)) is None:
                return
            self._held, self._reached = block, self._reached + len(block)

    def _span(self, start: float, end: float) -> Iterator[Array]:
        position = 0 if math.isnan(start) else round(start * self.rate)
        last = math.inf if math.isnan(end) else round(end * self.rate)
        for block in self._decoded_from(position):
            if position + len(block) > last:
                block = block[: int(last - position)]
            if len(block) and not -_LARGEST_SAMPLE < block.min() <= block.max() < _LARGEST_SAMPLE:
                finite = np.isfinite(block).all()
                cause = "far outside −1 to 1" if finite else "that are NaN or infinite"
                raise PmerError(f"it holds samples {cause}")
            position += len(block)
            _check_duration(position / self.rate)
            yield block
            if position >= last:
                return
        if math.isfinite(last) and position < last - 0.5 * self.rate:
            raise PmerError(
                f"its end, {end:g} s, lies after the recording's, {self.duration:.2f} s"
            )


def _mixed_down(blocks: Iterable[Array]) -> Iterator[Array]:
    """The channels' mean, with any that has so far run against the loudest one turned over."""
    scatter: Any = 0
    for block in filter(len, passages(blocks, _MIXED_SAMPLES)):
        sums = np.ones(len(block), np.float32) @ block
        scatter = scatter + np.float64(block.T @ block) - np.outer(sums, sums / len(block))
        powers = np.abs(scatter.diagonal())
        opposed = scatter[powers.argmax()] < _OPPOSED * np.sqrt(powers * powers.max())
        yield block @ (np.where(opposed == opposed[0], 1, -1) / len(powers)).astype(np.float32)


def passages(blocks: Iterable[Array], size: int) -> Iterator[Array]:
    """Pieces of `size` samples, except the last, which is up to twice as long."""
    held: list[Array] = []
    count = 0
    for block in blocks:
        held.append(block)
        count += len(block)
        while count > 2 * size:
            joined = np.concatenate(held) if len(held) > 1 else held[0]
            held, count = [joined[size:]], count - size
            yield joined[:size]
    yield np.concatenate(held or [np.zeros(0, np.float32)])


def _check_duration(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise PmerError(f"it is longer than the limit of {MAX_HOURS} hours")
