import pytest
from praatio import textgrid
from pympi import Eaf

from pmer.errors import PmerError
from pmer.speech.turn_files import read_turns
from tests.support import write

TURNS = [(0.5, 2.0, "ann"), (2.5, 4.0, "Zoë"), (4.0, 6.0, "ann")]
NAMELESS = [(start, end, "") for start, end, _ in TURNS]


def rttm(name, turns=TURNS):
    return "".join(
        f"SPEAKER {name} 1 {a} {b - a} <NA> <NA> {who} <NA> <NA>\n" for a, b, who in turns
    )


def save_grid(path, tiers, form="long_textgrid"):
    grid = textgrid.Textgrid()
    for name, entries in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, entries, 0, 7))
    grid.addTier(textgrid.PointTier("tones", [(1, "H*")], 0, 7))
    grid.save(path, form, True)
    return path


def test_rttm_may_hold_comments_other_lines_and_other_recordings(tmp_path):
    info = "SPKR-INFO talk 1 <NA> <NA> <NA> unknown ann <NA> <NA>\n"
    text = f";; made today\n{info}\n{rttm('my_talk', TURNS[::-1])}{rttm('other')}"
    path = write(tmp_path / "all.rttm", text.replace("\n", "\r\n"))
    assert read_turns(path, ["day1/my talk", "unlisted"]) == {"day1/my talk": TURNS}


def test_an_rttm_of_one_recording_is_also_known_by_its_file_name(tmp_path):
    path = write(tmp_path / "turns/talk.rttm", rttm("waveform"))
    assert read_turns(path.parent, ["talk", "other"]) == {"talk": TURNS}
    assert read_turns(path, ["the only one"]) == {"the only one": TURNS}


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_each_tier_of_a_textgrid_is_a_speaker(tmp_path, form, encoding):
    tiers = {
        "ann": [(0.5, 2, "well"), (2, 4, "<sil>"), (4, 6, "well")],
        "Zoë": [(2.5, 4, "I see")],
        "ann - words": [(0.5, 1, "well")],
    }
    path = save_grid(tmp_path / "talk.TextGrid", tiers, form)
    path.write_text(path.read_text("utf-8"), encoding)
    assert read_turns(path, ["talk"]) == {"talk": TURNS}


@pytest.mark.parametrize(
    ("tier", "labels", "expected"),
    [
        ("speakers", ["ann", "Zoë", "ann"], TURNS),
        ("silences", ["sounding"] * 3, NAMELESS),
        ("utterances", ["hello", "good day", "so"], NAMELESS),
    ],
)
def test_a_shared_tiers_labels_are_speakers_only_if_they_are_names(
    tmp_path, tier, labels, expected
):
    entries = [(a, b, label) for (a, b, _), label in zip(TURNS, labels, strict=True)]
    path = save_grid(tmp_path / "talk.TextGrid", {tier: [*entries, (6, 7, "silent")]})
    assert read_turns(path, ["talk"]) == {"talk": expected}


def test_elan_names_participants_and_its_dependent_tiers_are_left(tmp_path):
    eaf = Eaf()
    eaf.add_linguistic_type("gloss", "Symbolic_Association", False)
    for name in ("ann", "Zoë"):
        eaf.add_tier(f"tx@{name}", part=name)
    for start, end, name in TURNS:
        eaf.add_annotation(f"tx@{name}", int(1000 * start), int(1000 * end), "")
    eaf.add_tier("translation", "gloss", "tx@ann")
    eaf.add_ref_annotation("translation", "tx@ann", 1000, "hello")
    eaf.to_file(tmp_path / "talk.eaf")
    assert read_turns(tmp_path, ["talk"]) == {"talk": TURNS}


def test_audacity_may_have_points_frequencies_and_decimal_commas(tmp_path):
    text = "0,5\t2,0\tann\n\\\t100\t900\n2.2\t2.2\tcough\n2.5\t4\tZoë\n4\t6\tAnn.\n"
    write(tmp_path / "talk.txt", text)
    write(tmp_path / "README.txt", "Not labels.")
    assert read_turns(tmp_path, ["talk"]) == {"talk": TURNS}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"t.rttm": rttm("x") + rttm("y")}, "none of the recordings"),
        ({"t.rttm": rttm("talk")}, "could be a/talk or b/talk"),
        ({"t.rttm": rttm("c"), "c.txt": "1\t2\tann\n"}, "both .* hold the turns of c"),
        ({"t.rttm": rttm("c") + "SPEAKER c 1 soon 2 <NA> <NA> ann\n"}, "t.rttm line 4"),
        ({"t.rttm": rttm("c", [(2, 1, "ann")])}, "negative"),
        ({"c.txt": "3\t2\tann\n"}, "ends before it starts"),
        ({"c.TextGrid": "not one"}, "cannot read .*c.TextGrid"),
        ({"c.eaf": "<a>"}, "cannot read .*c.eaf"),
    ],
)
def test_faults_are_named(tmp_path, files, cause):
    for name, text in files.items():
        write(tmp_path / name, text)
    with pytest.raises(PmerError, match=cause):
        read_turns(tmp_path, ["a/talk", "b/talk", "c"])
