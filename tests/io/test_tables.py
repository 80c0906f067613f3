from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pmer.data.manifests import read_manifest
from pmer.data.ratings import read_ratings
from pmer.errors import PmerError
from pmer.io.tables import Table, write_table
from tests.support import write

CLEAN = "song,listener,valence,arousal\n007,NA,-0.5,0.25\nmüde,ann,1,-0.125\n"


def ratings(path, text):
    path.write_bytes(text.encode())
    return [row[:4] for row in read_ratings(path, (-1, 1))]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("song,listener,valence", "Song , LISTENER,Valence"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "My ratings, May,,\n,,,\n" + CLEAN.replace("\nm", "\n\n,,,\nm") + "\n",
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("-", "−").replace("ü", "u\u0308"),
        CLEAN.replace("\nm", "\nsong,listener,valence,arousal\nm"),
        'arousal,valence,song,listener,note\n"0,25","-0,5",007,NA,"a,\nb"\n"-0,125",1,müde,ann\n',
    ],
)
def test_tables_as_people_save_them_read_as_the_clean_one(tmp_path, text):
    assert ratings(tmp_path / "r.csv", text) == [
        ("007", -0.5, 0.25, "NA"),
        ("müde", 1, -0.125, "ann"),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,ann,1.5,0", "line 4: valence is 1.5, outside the scale -1 to 1"),
        ("b,ann,high,0", "line 4: valence is 'high', which is not a number"),
        (",ann,0,0", "line 4: song is empty"),
        ("b,ann,0,5,0,5", "line 4: more cells"),
        ("b,,0,0", "line 4: listener is empty"),
        ("b,Ann,0,0", "spelt almost alike"),
        ('"b,ann,0,0\nc,ann,0,0\nd",ann,0,0', "quotation mark"),
    ],
)
def test_bad_rows_are_named(tmp_path, row, message):
    with pytest.raises(PmerError, match=message) as caught:
        ratings(tmp_path / "r.csv", CLEAN + row)
    assert "r.csv" in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_other_encodings_are_refused(tmp_path, encoding):
    (tmp_path / "r.csv").write_bytes(CLEAN.encode(encoding))
    with pytest.raises(PmerError, match=r"r\.csv is not UTF-8"):
        read_ratings(tmp_path / "r.csv", (-1, 1))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id;x;y\na;1,234;0,5", [1.234, 0.5]),
        ("id;x;y\na;1.234,5;2", [1234.5, 2]),
        ('id,x,y\na,"1,234.5",1.234', [1234.5, 1.234]),
        ("id;x;y\na;1.234;0.5", [1.234, 0.5]),
        ("id;x;y\na;1.234;0,5", None),
        ('id,x,y\na,"1,234",0.5', None),
        ('id,x,y\na,"1,234",2', None),
    ],
)
def test_a_mark_that_may_group_thousands_is_never_guessed(tmp_path, text, expected):
    path = write(tmp_path / "v.csv", text)
    if expected:
        assert read_manifest(path).imported.summaries[:][0] == pytest.approx(expected)
    else:
        with pytest.raises(PmerError, match=r"line 2.*decimals or thousands"):
            read_manifest(path)


def test_the_scale_is_never_guessed(tmp_path):
    with pytest.raises(PmerError, match="--scale"):
        read_ratings(write(tmp_path / "r.csv", CLEAN), None)
    own = write(tmp_path / "o.csv", "song,valence,arousal,scale_low,scale_high\na,9,3,1,9\n")
    assert read_ratings(own, None)[0][1:3] == (1, -0.5)
    with pytest.raises(PmerError, match="scale is 1 to 9"):
        read_ratings(own, (0, 10))


@pytest.mark.parametrize("name", ["=1+1", "+x", "-x", "@x", "'=1", "''-", "'plain", 'a,"b"'])
def test_the_spreadsheet_escape_is_reversible(tmp_path, name):
    write_table(tmp_path / "t.csv", ["id", "x"], [[name, -1.5]])
    line = (tmp_path / "t.csv").read_text().splitlines()[1]
    assert line[0] not in "=+-@" and line.endswith(",-1.5")
    assert [row["id"] for row in Table(tmp_path / "t.csv", ["id"]).records()] == [name]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    header=st.sampled_from(["", "song,valence,arousal\n", "id;x;y\n", "path,start,end\n"]),
    body=st.text(',;\t"\n\r 019.-e:a~/\0é') | st.text(),
)
def test_any_text_is_read_or_refused_clearly(tmp_path_factory, header, body):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes((header + body).encode())
    with suppress(PmerError):
        assert all(abs(row.valence) <= 1 for row in read_ratings(path, (0, 9)))
    with suppress(PmerError):
        recordings = read_manifest(path)
        assert len(set(recordings.ids)) == len(recordings) > 0
