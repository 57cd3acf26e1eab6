"""What counts as a user's file, and so is never replaced."""

import os
import shutil
import time
from pathlib import Path

import pytest

from swingy_jax.core.stamps import is_users, stamping
from swingy_jax.reports.destination import ReportFolder


def write(name, maker="picture"):
    with stamping(Path(name), maker) as scratch:
        scratch.write_text("ours")
    return Path(name)


def test_a_file_is_ours_only_until_it_is_edited_renamed_or_copied():
    assert not is_users(Path("a.png"), "picture")
    path = write("a.png")
    assert not is_users(path, "picture")
    assert -3 < path.stat().st_mtime - time.time() <= 0
    assert is_users(path, "report")
    assert is_users(Path(shutil.copy2(path, "a - Copy.png")), "picture")  # with its time, as Windows copies
    assert is_users(write("b.png").rename("keep.png"), "picture")
    path.write_text("ours")
    assert is_users(path, "picture")
    assert is_users(Path(), "picture")


@pytest.mark.parametrize("step", [10**6, 10**7, 10**9])
def test_on_a_disk_with_coarse_times_every_file_is_the_users(step):
    for number in range(20):
        path = write(f"{number}.png")
        os.utime(path, ns=(0, path.stat().st_mtime_ns // step * step))
        assert is_users(path, "picture")


def test_a_report_clears_away_its_own_old_files_and_no_others():
    place = ReportFolder.at(Path("paper"))
    place.write(b"page", {"old.png": b"", "kept.png": b""})
    Path("paper/kept.png").rename("paper/figure-1.png")
    write("paper/game.html")
    ReportFolder.at(Path("paper/other.html")).write(b"page", {})
    place.write(b"page", {"new.png": b""})
    left = {path.name for path in Path("paper").iterdir()}
    assert left == {
        "figure-1.png",
        "game.html",
        "new.png",
        "other.html",
        "report.html",
    }
