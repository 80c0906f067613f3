import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

from pmer.experiments.scoring.results import Results
from pmer.pages import fonts, plots, trees
from pmer.pages.page import colour
from tests.support import pmer, write


def results(*names, figure=True):
    found = Results(recipe="mine", config="default", settings={"seed": 0})
    for row, name in enumerate(names):
        for column in range(7):
            value = 50 + 10 * row + column
            found.put("Accuracy (%)", name, f"PLDA-{column}C", value, value + np.arange(-2.0, 3))
    found.headline["accuracy"] = 51.0
    if figure:
        found.figures["confusion"] = {"emotions": names, "counts": np.eye(len(names), dtype=int)}
    found.write(Path("r.json"), force=True)


def test_it_leads_with_the_headline_links_its_parts_and_explains_its_names(here):
    results("calm", "caf\udce9")
    pmer("report", "r.json", "my #1.html")
    page = (here / "my #1.html").read_text()
    lead = re.sub("<.*?>", "", page[page.index("</h1>") : page.index("<h2>")])
    assert "51.0 (49.1 to 52.9) Accuracy (%) calm, PLDA-1C" in lead
    linked = set(re.findall(r'href="my%20%231/(.*?)"', page))
    assert linked == {path.name for path in (here / "my #1").iterdir()} and len(linked) == 4
    assert "<dt>PLDA</dt>" in page and "<dt>CCC</dt>" not in page


def test_only_its_own_files_are_replaced_or_removed(here):
    results("calm", "sad")
    mine, other = write("paper/confusion.pdf", "my figure"), write("paper/main.tex", "my text")
    assert "confusion.pdf" in pmer("report", "r.json", "paper.html", status=1).stderr
    assert mine.read_text() == "my figure" and len(list(mine.parent.iterdir())) == 2
    mine.unlink()
    pmer("report", "r.json", "paper.html")
    write("paper/confusion.png", "retouched")
    results("calm", "glad", figure=False)
    pmer("report", "r.json", "paper.html")
    assert not mine.exists() and other.exists() and (here / "paper/confusion.png").exists()
    write("paper/accuracy.tex", "edited")
    results("calm", "mad", figure=False)
    assert "was changed" in pmer("report", "r.json", "paper.html", status=1).stderr


def test_a_moved_report_can_be_redrawn(here):
    results("calm", figure=False)
    pmer("report", "r.json", "a/report.html")
    (here / "a").rename("b")
    results("glad", figure=False)
    pmer("report", "r.json", "b/report.html")
    assert "glad" in (here / "b/report/accuracy.csv").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_wide_table_fits_an_article(here):
    results("[a]_&%$" + "long" * 30, "all emotions, complete linkage", figure=False)
    pmer("report", "r.json", "r.html")
    body = r"\noindent\input{r/accuracy}"
    write(
        "a.tex",
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}",
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout


def test_cjk_labels_are_not_boxes(caplog):
    def drawn(text):
        figure = Figure((1, 1))
        figure.text(0.2, 0.5, text)
        return plots.encode(figure, "png")

    fonts.families_for(frozenset("怒悲행기"))
    if "No installed font" in caplog.text:
        pytest.skip("needs a CJK font")
    assert drawn("怒") != drawn("悲") and drawn("행") != drawn("기")


def test_the_tree_is_laid_out_as_scipy_does():
    tree = hierarchy.linkage(np.random.default_rng(0).normal(size=(40, 3)), "ward")
    links, order = trees.layout(tree, 100)
    reference = hierarchy.dendrogram(tree, no_plot=True)
    assert order.tolist() == reference["leaves"]
    np.testing.assert_allclose(sorted(links[..., 1].tolist()), sorted(reference["dcoord"]))


def test_colours_do_not_repeat():
    assert len({colour(number) for number in range(200)}) == 200
