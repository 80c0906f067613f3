"""Fetching the freely available corpora from their makers."""

import hashlib
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from pathlib import Path

from pmer.errors import PmerError
from pmer.io.cache import cache_home
from pmer.limits import MAX_UNPACKED_BYTES

_DEAM = "https://cvml.unige.ch/databases/DEAM"
_RAVDESS = "Audio_Speech_Actors_01-24.zip"
_NEMO_COMMIT = "66de9999a8f2f605eb5f64841790aa5cb0877782"
ARCHIVES = {
    "emodb": {"emodb.zip": "https://zenodo.org/records/7447302/files/emodb.zip"},  # version 1.3.0
    "ravdess": {_RAVDESS: f"https://zenodo.org/records/1188976/files/{_RAVDESS}"},
    "nemo": {"nEMO.zip": f"https://github.com/amu-cai/nEMO/archive/{_NEMO_COMMIT}.zip"},
    "deam": {name: f"{_DEAM}/{name}" for name in ("DEAM_Annotations.zip", "DEAM_audio.zip")},
    "soundtracks": {
        "p6vkg.zip": "https://files.osf.io/v1/resources/p6vkg/providers/osfstorage/?zip="
    },
}
# As other projects publish them. GitHub and OSF pack nEMO.zip and p6vkg.zip anew on request, so
# those have none; the second holds Set1.zip, the audio.
CHECKSUMS = {
    "emodb.zip": "md5:9d21362dbc5676ef3ab4745d83ced0db",
    _RAVDESS: "md5:bc696df654c87fed845eb13823edef8a",
    "DEAM_Annotations.zip": (
        "sha256:809b0feb4ba6196c1eda9b2b7b33b892b11fa71457cfceb0d47e832ed1a5f15f"
    ),
    "DEAM_audio.zip": "sha256:e2814325f573ade8caebc697f0efcfdf7207142b737d72558a416117ca591353",
    "Set1.zip": "sha256:15411eb7f138ada911be5e2a9de6f705e64ad74b0731978919eebebe398754fb",
}
_WAY_ROUND = "fetch and unpack it yourself, and name its folder by --corpus or PMER_DATA"


def download(corpus: str) -> Path:
    """The corpus's folder in the cache. It appears whole or not at all."""
    folder = cache_home() / "corpora" / corpus
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{corpus}.", dir=folder.parent) as scratch:
            unpacked = Path(scratch, "unpacked")
            for name, address in ARCHIVES[corpus].items():
                if mirror := os.environ.get("PMER_MIRROR"):
                    address = f"{mirror.rstrip('/')}/{corpus}/{name}"
                _unpack(_fetch(address, Path(scratch, name)), unpacked)
            for inner in sorted(unpacked.rglob("[Ss]et1.zip")):  # Soundtracks' audio
                _unpack(inner, inner.with_suffix(""))
            if not folder.is_dir():
                unpacked.rename(folder)
    except OSError as error:
        raise PmerError(
            f"cannot store {corpus} in {folder.parent}: {error.strerror}; XDG_CACHE_HOME moves it"
        ) from None
    return folder


def _fetch(address: str, path: Path) -> Path:
    import pooch
    from requests import RequestException

    print(f"Downloading {address}", file=sys.stderr)
    try:
        pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=60)(address, str(path), None)
    except RequestException as error:
        cause = getattr(error.response, "status_code", type(error).__name__)
        raise PmerError(f"cannot download {address} ({cause}): {_WAY_ROUND}") from None
    return path


def _verify(path: Path) -> None:
    if expected := CHECKSUMS.get(path.name):
        method = expected.partition(":")[0]
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, lambda: hashlib.new(method, usedforsecurity=False))
        if (found := f"{method}:{digest.hexdigest()}") != expected:
            raise PmerError(
                f"the download {path.name} has the checksum {found}, not {expected}, so it is "
                f"damaged or has changed: if you trust it, {_WAY_ROUND}"
            )


def _unpack(path: Path, folder: Path) -> None:
    _verify(path)
    try:
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if not (folder / name).resolve().is_relative_to(folder.resolve()):
                    raise PmerError(f"{path.name} would unpack {name} outside its folder")
            size = sum(member.file_size for member in archive.infolist())
            if size > min(MAX_UNPACKED_BYTES, shutil.disk_usage(path.parent).free):
                raise PmerError(f"{path.name} would unpack to {size / 2**30:.1f} GiB: too much")
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise PmerError(f"the download {path.name} is damaged: {error}") from None
    path.unlink()
