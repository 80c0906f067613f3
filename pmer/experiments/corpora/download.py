"""Fetching the freely available corpora from their makers."""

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
# No checksum is recorded, since none of these files was at hand to compute one from.
ARCHIVES = {
    "emodb": {"download.zip": "http://emodb.bilderbar.info/download/download.zip"},
    "ravdess": {_RAVDESS: f"https://zenodo.org/records/1188976/files/{_RAVDESS}"},
    "nemo": {"nEMO.zip": "https://github.com/amu-cai/nEMO/archive/HEAD.zip"},
    "deam": {name: f"{_DEAM}/{name}" for name in ("DEAM_Annotations.zip", "DEAM_audio.zip")},
    "soundtracks": {
        "p6vkg.zip": "https://files.osf.io/v1/resources/p6vkg/providers/osfstorage/?zip="
    },
}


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
        raise PmerError(
            f"cannot download {address} ({cause}): unpack it yourself, and name its folder"
        ) from None
    return path


def _unpack(path: Path, folder: Path) -> None:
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
