import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from pmer.experiments.corpora.download import ARCHIVES, CHECKSUMS
from tests.support import pmer


@pytest.fixture
def mirror(here, monkeypatch):
    """The place of EMO-DB's archive on a local server."""
    (here / "site" / "emodb").mkdir(parents=True)
    server = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=here / "site")
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("PMER_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(here / "cache"))
    yield here / "site" / "emodb" / "emodb.zip"
    server.shutdown()
    server.server_close()


def pack(path, *names):
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(name, "sound")


def trust(path, monkeypatch):
    monkeypatch.setitem(CHECKSUMS, path.name, f"md5:{hashlib.md5(path.read_bytes()).hexdigest()}")


def test_every_address_is_https_and_pinned():
    for address in (address for files in ARCHIVES.values() for address in files.values()):
        assert address.startswith("https://") and "HEAD" not in address


def test_a_corpus_is_downloaded_once(mirror, monkeypatch):
    pack(mirror, *(f"wav/{speaker}a01Wa.wav" for speaker in ("03", "08", "09")))
    said = pmer("prepare", "emodb", "data.h5", status=1).stderr
    assert "not md5:9d21362d" in said and "--corpus or PMER_DATA" in said
    trust(mirror, monkeypatch)
    pmer("prepare", "emodb", "data.h5")
    mirror.unlink()
    assert "up to date" in pmer("prepare", "emodb", "data.h5").stderr
    assert "3 recordings" in pmer("info", "data.h5").stdout


@pytest.mark.parametrize("fault", ["404", "damaged", "outside"])
def test_a_failed_download_leaves_nothing(mirror, here, fault, monkeypatch):
    if fault != "404":
        pack(mirror, "wav/03a01Wa.wav", "../../escaped.wav")
    if fault == "damaged":
        mirror.write_bytes(mirror.read_bytes()[:50])
    if fault != "404":
        trust(mirror, monkeypatch)
    assert fault in pmer("prepare", "emodb", "data.h5", status=1).stderr
    assert not [path for path in (here / "cache").rglob("*") if path.is_file()]
    assert not list((here / "cache/pmer/corpora").iterdir())
