"""Samples to frames and summaries."""

from typing import NamedTuple

from pmer.arrays import Array


class Features(NamedTuple):
    """What a front end makes of one clip, in float32. A part that goes unused has width 0."""

    frames: Array  # frames × dimensions
    summary: Array  # one vector for the whole clip
