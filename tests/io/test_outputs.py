import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pmer.errors import PmerError, uninterrupted
from pmer.io import atomic
from pmer.io.outputs import OutputKind, table_signature
from tests.support import pmer, write

KIND = OutputKind("a table of tests", table_signature(["id", "x"]))


def save(path, value=1, force=False):
    KIND.write_table(path, ["id", "x"], [["a", value]], force)


@pytest.mark.parametrize(
    "edit",
    [
        lambda path: path.write_text("id,x,mine\na,1,good\n"),
        lambda path: path.write_text("id,x\na,7\n"),
        lambda path: path.write_text("id,x\na,1\nb,2\n"),
        lambda path: path.chmod(0o444),
    ],
)
def test_an_output_is_replaced_until_the_user_touches_it(tmp_path, edit):
    save(path := tmp_path / "t.csv", 0)
    save(path)
    edit(path)
    mine = path.read_bytes()
    with pytest.raises(PmerError, match="--force"):
        save(path, 2)
    KIND.remove(path)
    assert path.read_bytes() == mine
    save(path, 2, force=True)
    KIND.remove(path)
    assert not list(tmp_path.iterdir())


def test_a_file_of_which_there_is_no_record_must_have_the_exact_form(tmp_path):
    save(tmp_path / "t.csv")
    save(shutil.copy(tmp_path / "t.csv", tmp_path / "copy.csv"))
    with pytest.raises(PmerError, match="is not a table of tests"):
        save(write(tmp_path / "mine.csv", "id,x,mine\na,1,good\n"))
    with pytest.raises(PmerError, match="is not another"):
        OutputKind("another").check(tmp_path / "t.csv", False)


def test_a_loop_of_links_is_refused(here):
    (here / "loop").symlink_to("loop")
    with pytest.raises(PmerError, match="symbolic links"):
        save("loop")
    assert "symbolic links" in pmer("prepare", "emodb", "loop", status=1).stderr


def test_an_interrupt_waits_for_the_end_of_the_block():
    steps, before = [], signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), uninterrupted():
        signal.raise_signal(signal.SIGINT)
        steps.append("done")
    signal.signal(signal.SIGINT, before)
    assert steps


def test_edits_take_turns_and_a_killed_runs_lock_expires(tmp_path, monkeypatch):
    path = write(tmp_path / "n", "0")

    def add(_):
        with atomic.editing(path):
            number = int(path.read_text())
            time.sleep(0.002)
            atomic.write_text(path, str(number + 1))

    list(ThreadPoolExecutor(4).map(add, range(20)))
    (tmp_path / ".n.lock").mkdir()
    monkeypatch.setattr(atomic, "_STALE_SECONDS", 0.05)
    add(0)
    assert path.read_text() == "21" and list(tmp_path.iterdir()) == [path]
