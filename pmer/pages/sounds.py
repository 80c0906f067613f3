"""Sound that a browser can play."""

import io
import math
from typing import Any, NamedTuple

import numpy as np
import soundfile

from pmer.data.recordings import Recordings
from pmer.io.audio import Audio


class Excerpt(NamedTuple):
    content: bytes
    start: float  # seconds into the recording
    end: float
    whole: bool

    def source(self, url: str) -> dict[str, Any]:
        """As the page's player takes it."""
        start, end = round(self.start, 3), round(self.end, 3)
        return {"url": url, "offset": start, "start": start, "end": end, "whole": self.whole}


def excerpt(clips: Recordings, row: int, longest: float, compressed: bool = False) -> Excerpt:
    """The middle of a clip, at most `longest` seconds of it, as WAV or as a small MP3."""
    start, end = float(clips.starts[row]), float(clips.ends[row])
    rate, file = 22_050 if compressed else 44_100, io.BytesIO()
    with Audio(clips.paths[row], clips.channels[row]) as audio:
        first = 0 if math.isnan(start) else start
        spare = (audio.duration if math.isnan(end) else end) - first - longest
        if spare > 0:
            first = start = first + spare / 2
            end = start + longest
        samples = np.clip(audio.read(rate, start, end), -1, 1)
    small = {"format": "MP3", "compression_level": 0.8, "bitrate_mode": "CONSTANT"}
    soundfile.write(file, samples, rate, **(small if compressed else {"format": "WAV"}))
    return Excerpt(file.getvalue(), first, first + len(samples) / rate, spare <= 0)
