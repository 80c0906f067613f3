"""Inference networks that have not met a corpus."""

from functools import cache
from pathlib import Path
from zlib import crc32

import numpy as np

from pmer import speech
from pmer.io.cache import cache_home
from pmer.speech.joint import network
from scripts.speech_starters import corpora


@cache
def network_without(name: str) -> network.InferenceNetwork:
    """Each takes minutes, so it is kept until the code that fits it changes."""
    sources = *Path(__file__).parent.glob("*.py"), *Path(speech.__file__).parent.rglob("*.py")
    mark = crc32(b"".join(source.read_bytes() for source in sorted(sources)))
    path = cache_home() / "unmet" / f"{name}-{mark}.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, **vars(corpora.network(frozenset([name]))))
    with np.load(path) as arrays:
        return network.InferenceNetwork(**arrays)
