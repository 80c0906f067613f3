"""Where a pretrained network's files are, and what identifies its weights."""

import hashlib
import logging
from pathlib import Path

from pmer.core.encoder import student
from pmer.errors import PmerError
from pmer.io.cache import Cache, file_state

# The starter models were trained on these weights, whatever the repository holds later.
_REVISIONS = {"openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb"}
_PATIENCE = 3  # seconds for the hub's first answer; its own retries would take half a minute


class EncoderUnavailable(PmerError):
    """The weights are not on this machine, and cannot be downloaded now."""


def locate(name: str, file: str) -> Path:
    """A file of the folder or hub repository `name`, downloaded if this is its first use."""
    if Path(name).is_dir():
        if not Path(name, file).is_file():
            raise PmerError(f"cannot load the encoder {name!r}: it has no {file}")
        return Path(name, file)
    import huggingface_hub as hub

    revision = _REVISIONS.get(name)
    try:
        if isinstance(held := hub.try_to_load_from_cache(name, file, revision=revision), str):
            return Path(held)
        address = hub.hf_hub_url(name, file, revision=revision)
        megabytes = (hub.get_hf_file_metadata(address, timeout=_PATIENCE).size or 0) / 1e6
        if megabytes > 1:
            logging.getLogger("pmer").info(f"Downloading {name} ({megabytes:.0f} MB), once.")
        return Path(hub.hf_hub_download(name, file, revision=revision))
    except Exception as error:  # the hub's client has changed its HTTP library, and so its errors
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise EncoderUnavailable(f"cannot load the encoder {name!r}: {cause}") from error


def fetch(name: str) -> Path:
    """The weights, with their config at hand. Only safetensors: a pickle could run code."""
    if name == student.STUDENT:
        return student.WEIGHTS
    locate(name, "config.json")
    return locate(name, "model.safetensors")


def identity(name: str) -> str:
    """A hash of the weights, the same under any name."""
    path, cache = fetch(name), Cache.of_user()
    key = f"weights {file_state(str(path.resolve()))}"
    if (digest := cache.get(key)) is None:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        cache.put(key, digest)
    return digest.hex()[:16]
