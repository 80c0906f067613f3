"""Inference networks that have not met a corpus."""

from functools import cache
from pathlib import Path
from zlib import crc32

import numpy as np

from pmer.io.cache import cache_home
from pmer.speech.joint import context, network, self_training
from scripts.speech_starters import corpora, episodes, fit_network


@cache
def network_without(name: str) -> network.InferenceNetwork:
    """Each takes minutes, so it is kept until the code that fits it changes."""
    modules = corpora, episodes, fit_network, context, network, self_training
    mark = crc32(b"".join(Path(str(module.__file__)).read_bytes() for module in modules))
    path = cache_home() / "unmet" / f"{name}-{mark}.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, **vars(corpora.network(frozenset([name]))))
    with np.load(path) as arrays:
        return network.InferenceNetwork(**arrays)
