import pickle
from dataclasses import dataclass, field
from typing import ClassVar

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from pmer.arrays import Array, texts
from pmer.errors import PmerError
from pmer.io import archive
from pmer.io.rows import Rows, spooled


@dataclass(frozen=True)
class Part:
    TAG = "part"

    values: Array
    note: str | None


@dataclass(frozen=True)
class Whole:
    KIND: ClassVar[str] = "whole"

    ids: Array
    rows: Rows
    parts: tuple[Part, ...]


@dataclass(frozen=True)
class Other:
    KIND: ClassVar[str] = "other"


@pytest.fixture
def stored(tmp_path):
    parts = (Part(np.arange(5.0), "x"),)
    content = Whole(texts(["a", "a/b", "müde"]), spooled([np.ones((40, 3))]), parts)
    archive.save(tmp_path / "a.h5", content, archive.Origin())
    return tmp_path / "a.h5"


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    ids=st.lists(st.text(st.characters(exclude_characters="\0", codec="utf-8"))),
    frames=arrays.arrays("f4", arrays.array_shapes(min_dims=2, max_dims=2)),
    values=arrays.arrays(st.sampled_from(["f4", "f8", "i8", "?"]), arrays.array_shapes(min_side=0)),
    note=st.none() | st.text(),
)
def test_archives_round_trip(tmp_path_factory, ids, frames, values, note):
    path = tmp_path_factory.mktemp("trip") / "a.h5"
    content = Whole(texts(ids), spooled([frames]), (Part(values.T, note),))
    archive.save(path, content, archive.Origin("paper", {"seed": 3}))
    loaded, header = archive.load(path, Whole)
    assert loaded.ids.tolist() == ids and loaded.parts[0].note == note
    np.testing.assert_array_equal(loaded.rows[:], frames, strict=True)
    np.testing.assert_array_equal(loaded.parts[0].values, values.T, strict=True)
    assert header.origin.settings == {"seed": 3}
    assert header.fingerprint == archive.fingerprint(content)


def test_plain_h5py_reads_an_archive(stored):
    with h5py.File(stored) as file:
        assert (file.attrs["kind"], file.attrs["format_version"]) == ("whole", 2)
        assert file["ids"].asstr()[:].tolist() == ["a", "a/b", "müde"]
        assert file["rows"][:].sum() == 120


def test_rows_are_selected_without_being_read():
    matrix = np.arange(60, dtype="f4").reshape(20, 3)
    order = np.array([5, 6, 7, 0, 19, 19, 3])
    rows = spooled([matrix[:8], matrix[8:]]).take(order).take(np.arange(1, 7))
    np.testing.assert_array_equal(rows[1:], matrix[order[2:]])


def test_rows_outlive_a_replaced_archive_but_a_remote_worker_refuses_it(stored):
    rows = archive.load(stored, Whole)[0].rows
    sent = pickle.dumps(rows)
    assert pickle.loads(sent)[:].sum() == 120
    archive.save(stored, Other(), archive.Origin())
    assert rows[:].sum() == 120
    with pytest.raises(PmerError, match="was replaced"):
        pickle.loads(sent)[:]


def test_a_wrong_kind_a_newer_format_and_other_files_are_refused_by_name(stored, tmp_path):
    with pytest.raises(PmerError, match=r"a\.h5 is an archive of kind whole, but other"):
        archive.load(stored, Other)
    with h5py.File(stored, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(PmerError, match=r"a\.h5 has format version 99.*upgrade"):
        archive.load(stored, Whole)
    h5py.File(tmp_path / "foreign.h5", "w").close()
    with pytest.raises(PmerError, match=r"foreign\.h5 is HDF5, but not a pmer archive"):
        archive.load(tmp_path / "foreign.h5", Whole)


@pytest.mark.parametrize("trick", ["external link", "soft link", "external data", "virtual"])
def test_no_other_file_is_opened(stored, tmp_path, trick):
    with h5py.File(tmp_path / "other.h5", "w") as other:
        other["x"] = np.arange(5.0)
    (tmp_path / "raw").write_bytes(np.arange(5.0).tobytes())
    with h5py.File(stored, "r+") as file:
        del file["parts.0.values"]
        if trick == "external link":
            file["parts.0.values"] = h5py.ExternalLink(tmp_path / "other.h5", "x")
        elif trick == "soft link":
            file["parts.0.values"] = h5py.SoftLink("/rows")
        elif trick == "external data":
            file.create_dataset("parts.0.values", 5, "f8", external=[(tmp_path / "raw", 0, 40)])
        else:
            layout = h5py.VirtualLayout(5, "f8")
            layout[:] = h5py.VirtualSource(tmp_path / "other.h5", "x", 5)
            file.create_virtual_dataset("parts.0.values", layout)
    with pytest.raises(PmerError, match=r"link|not plain data"):
        archive.load(stored, Whole)


def test_damage_is_refused_or_harmless(stored):
    whole, expected = stored.read_bytes(), archive.read_header(stored).fingerprint
    rng = np.random.default_rng(0)
    variants = [whole[:size] for size in rng.integers(0, len(whole), 30)]
    for place in rng.integers(0, len(whole), 300):
        variants.append(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
    refused = 0
    for content in variants:
        stored.write_bytes(content)
        try:
            assert archive.fingerprint(archive.load(stored, Whole)[0]) == expected
        except PmerError as error:
            assert "a.h5" in str(error)
            refused += 1
    assert refused > 100


def test_a_class_may_be_renamed_and_gain_fields(tmp_path):
    @dataclass(frozen=True)
    class Later:
        KIND: ClassVar[str] = "other"

        plain: int = 1
        changed: int = field(default=2, metadata={"absent": 3})
        data: dict = field(default_factory=lambda: {"a.b": [1]})

    archive.save(tmp_path / "old.h5", Other(), archive.Origin())
    assert archive.load(tmp_path / "old.h5", Later)[0] == Later(1, 3)
    archive.save(tmp_path / "new.h5", Later(), archive.Origin())
    assert archive.load(tmp_path / "new.h5", Later)[0] == Later(1, 2)
    with pytest.raises(PmerError, match="cannot read: upgrade"):
        archive.load(tmp_path / "new.h5", Other)
