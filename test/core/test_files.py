import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from shiftfit.core import ShiftFitError
from shiftfit.core.files import Scratch, staged, write_text
from shiftfit.core.locks import turn_in
from support.faults import contents, held_open
from tools.session import ROOT


def test_a_failure_keeps_the_old_file(tmp_path):
    write_text(tmp_path / "a", "old")
    with pytest.raises(ZeroDivisionError), staged(tmp_path / "a") as aside:
        aside.write_text("half")
        raise ZeroDivisionError
    assert contents(tmp_path) == {"a": b"old"}


def test_a_link_and_the_mode_are_kept(tmp_path):
    real, link = tmp_path / "store" / "real.json", tmp_path / "link.json"
    real.parent.mkdir()
    real.write_text("old")
    real.chmod(0o640)
    link.symlink_to(real)
    write_text(link, "new")
    assert link.is_symlink() and real.read_text() == "new"
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


def test_a_new_file_has_the_usual_mode(tmp_path):
    (tmp_path / "usual").touch()
    write_text(tmp_path / "a", "new")
    assert (tmp_path / "a").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_what_cannot_be_replaced_is_refused_before_it_is_written(tmp_path):
    for name in ("locked", "open"):
        (tmp_path / name).write_text("old")
    (tmp_path / "locked").chmod(0o444)
    os.mkfifo(tmp_path / "pipe")
    causes = {
        "locked": "read-only",
        "open": "holds it open",
        "pipe": "no plain file",
        ".": "a folder",
        "missing/a": "folder that exists",
    }
    for name, cause in causes.items():
        refusal = pytest.raises(ShiftFitError, match=cause)
        with held_open(tmp_path / "open"), refusal, staged(tmp_path / name):
            pytest.fail("the work began")
    assert contents(tmp_path) == {"locked": b"old", "open": b"old"}


@pytest.mark.parametrize("has_links", [True, False])
def test_placing_is_undone_whole(has_links, tmp_path, monkeypatch):
    def no_links(*paths):
        raise PermissionError

    if not has_links:
        monkeypatch.setattr(os, "link", no_links)
    for name in ("a", "stale"):
        (tmp_path / name).write_text("old")
    before = contents(tmp_path)
    with closing(Scratch(tmp_path)) as scratch:
        scratch.path_for(tmp_path / "sub").mkdir()
        for name in ("a", "b", "sub/c"):
            scratch.path_for(tmp_path / name).write_text("new")
        with pytest.raises(ZeroDivisionError), scratch.placed([tmp_path / "stale"]):
            assert (tmp_path / "sub/c").exists() and not (tmp_path / "stale").exists()
            raise ZeroDivisionError
    assert contents(tmp_path) == before and not (tmp_path / "sub").exists()


KILLED = """
import os, sys
from pathlib import Path
from tools.session import register_package; register_package()
from shiftfit.core.files import Scratch
folder, steps = Path(sys.argv[1]), iter(range(int(sys.argv[2]), -1, -1))
def die_in_time(event, arguments):
    if event in ("os.rename", "os.link", "os.remove") and not next(steps):
        os._exit(9)
scratch = Scratch(folder)
for name in "ab":
    scratch.path_for(folder / name).write_text("new")
sys.addaudithook(die_in_time)
with scratch.placed([folder / "stale"]):
    os._exit(9)
"""


@pytest.mark.parametrize("step", [0, 4, 6, 7, 8, 9])
def test_the_next_run_leaves_a_killed_runs_files_all_old_or_all_new(step, tmp_path):
    for name in ("a", "b", "stale"):
        (tmp_path / name).write_text("old")
    killed = subprocess.run([sys.executable, "-c", KILLED, tmp_path, str(step)], cwd=ROOT)
    assert killed.returncode == 9
    write_text(tmp_path / "other", "")
    old, new = dict.fromkeys(("a", "b", "stale"), b"old"), dict.fromkeys("ab", b"new")
    assert contents(tmp_path) == {**(old if step < 7 else new), "other": b""}


def test_a_run_leaves_the_scratch_of_a_living_one_alone(tmp_path):
    with staged(tmp_path / "a") as aside:
        aside.write_text("first")
        write_text(tmp_path / "b", "second")
    assert contents(tmp_path) == {"a": b"first", "b": b"second"}


def test_a_link_in_a_scratch_folder_is_not_followed(tmp_path):
    for name in ("mine", "out/.shiftfit-0"):
        (tmp_path / name).mkdir(parents=True)
    for name in ("mine/a", "out/.shiftfit-0/lock"):
        (tmp_path / name).touch()
    (tmp_path / "out/.shiftfit-0/old").symlink_to(tmp_path / "mine")
    write_text(tmp_path / "out/b", "")
    assert (tmp_path / "mine/a").exists() and not (tmp_path / "out/a").exists()


def test_runs_take_turns(tmp_path):
    def count(path: Path):
        with turn_in(tmp_path):
            path.write_text(str(int(path.read_text()) + 1))

    (tmp_path / "n").write_text("0")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, [tmp_path / "n"] * 40))
    assert contents(tmp_path) == {"n": b"40"}
