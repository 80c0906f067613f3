"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil

import pytest

from tests.support import ROOT, pmer, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """Blocks marked console are not run: they need a corpus, an installation or a person."""
    blocks = re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", page.read_text())
    return [(kind, code) for kind, code in blocks if re.search(r"(?m)^(pmer|import) ", code)]


@pytest.fixture
def readers_files(here, speech_corpus, music_corpus):
    def renamed(path):
        text = path.read_text().replace("synthetic0000", "intro")
        return re.sub(r"(?m)^(synthetic\d+/)", r"recordings/\1", text).replace(
            "synthetic000/", "ann/"
        )

    shutil.copytree(speech_corpus, "recordings")
    shutil.move("recordings/synthetic000", "recordings/ann")
    shutil.copytree(music_corpus / "audio", "music")
    shutil.move("music/synthetic0000.wav", "music/intro.wav")
    write("labelled.csv", renamed(speech_corpus / "manifest.csv"))
    write("ratings.csv", renamed(music_corpus / "ratings.csv"))
    write("mine.csv", "song,listener,valence,arousal,scale_low,scale_high\nintro,me,0.5,0,-1,1\n")
    write("labels.csv", "id,emotion\nann/000,calm\nann/001,cross\n")
    write("more.csv", "song,valence,arousal\nsynthetic0001,2,8\n")
    pmer("prepare", "custom_speech", "labelled.csv", "data.h5")
    pmer("extract-features", "data.h5", "feats.h5")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_examples_run(page, readers_files):
    for language, code in examples(page):
        if language == "python":
            exec(code, {})
        for line in re.findall(r"(?m)^pmer (.*)", code) if language == "sh" else ():
            pmer(*shlex.split(line, comments=True))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
