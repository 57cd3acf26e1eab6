import io
import zipfile
from pathlib import Path

import pytest

import swingy_jax as sj
from swingy_jax.course.submissions import files, layouts
from swingy_jax.course.submissions.overrides import Override, read_overrides, split_class

WORK = "class Learner:\n    def action_callback(self, state): pass\n"


def zipped(contents):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in contents.items():
            archive.writestr(name, data)
    return content.getvalue()


def read(contents, as_zip=False):
    source = Path("download.zip" if as_zip else "download").absolute()
    if as_zip:
        source.write_bytes(zipped(contents))
    else:
        for name, data in contents.items():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    (scratch := Path("scratch").absolute()).mkdir()
    submissions, skipped = layouts.read_download(source, scratch)
    return {student.name: one for one in submissions for student in one.students}, dict(skipped)


@pytest.mark.parametrize("as_zip", [False, True])
def test_canvas_names_are_restored_and_each_student_has_only_their_own_files(as_zip):
    found, skipped = read(
        {
            "doejane_LATE_12_100_my stub-1.py": "from agent import Learner",
            "doejane_LATE_12_101_agent.py": "old",
            "doejane_LATE_12_102_agent-2.py": WORK,
            "de_la_cruzjosé_13_103_2024_1_hw.py": "import agent\n" + WORK,
            "kimlee_14_104_report.pdf": "%PDF",
            "linkann_15_link.html": "<a>",
            "zipzoe_16_105_hw6.zip": zipped({"hw6/stub.py": WORK, "__MACOSX/hw6/._stub.py": "", "../out.py": WORK}),
            "torntom_17_106_hw6.zip": "PK",
            "LATE_anon_a1B2c_107_stub.py": WORK,
            "rubric.txt": "",
        },
        as_zip,
    )
    assert {name: (one.students[0].student_id, one.late, one.programs) for name, one in found.items()} == {
        "doejane": ("12", True, ["my stub.py", "agent.py"]),
        "de_la_cruzjosé": ("13", False, ["2024_1_hw.py"]),
        "kimlee": ("14", False, []),
        "linkann": ("15", False, []),
        "zipzoe": ("16", False, ["hw6/stub.py"]),
        "torntom": ("17", False, []),
        "anon_a1B2c": ("a1B2c", True, ["stub.py"]),
    }
    assert found["doejane"].files["agent.py"].read_text() == WORK
    assert list(found["de_la_cruzjosé"].files) == ["2024_1_hw.py"]
    assert "can't be unpacked" in found["torntom"].notes[0]
    assert set(skipped) == {
        "doejane_LATE_12_101_agent.py",
        "kimlee_14_104_report.pdf",
        "linkann_15_link.html",
        "zipzoe_16_105_hw6.zip/__MACOSX",
        "zipzoe_16_105_hw6.zip/../out.py",
        "torntom_17_106_hw6.zip",
        "rubric.txt",
    }
    assert not list(Path().rglob("out.py"))


def test_gradescope_gives_each_member_of_a_group_their_name_and_number():
    metadata = """
submission_1:
  :submitters:
  - :name: Ada L
    :sid: 0123
  - :email: bo@example.edu
    :sid:
  :created_at: 2026-04-26 17:34:00.861687000 Z
"""
    contents = {"submission_metadata.yml": metadata, "submission_1/a.py": WORK, "submission_2/a.py": WORK}
    found, _ = read({f"assignment_9_export/{name}": text for name, text in contents.items()}, as_zip=True)
    assert list(found) == ["Ada L", "bo@example.edu", "submission_2"]
    assert [student.student_id for student in found["Ada L"].students] == ["0123", None]


@pytest.mark.parametrize("top", ["", "submitted/"])
def test_work_is_found_at_any_depth_of_a_students_folder(top):
    contents = {"ada/a/b/hw6.py": WORK, "ada/hw5.py": "1", "ada/a/SwingyMonkey.py": "game_loop", "ada/.git/x": ""}
    found, skipped = read(
        {top + name: text for name, text in (contents | {"bo/essay.pdf": "", "notes.md": ""}).items()}
    )
    assert {name: one.programs for name, one in found.items()} == {"ada": ["a/b/hw6.py"], "bo": []}
    assert set(skipped) == {
        top + name for name in ("ada/hw5.py", "ada/a/SwingyMonkey.py", "ada/.git", "bo/essay.pdf", "notes.md")
    }


def test_in_a_plain_folder_a_file_gets_the_helpers_and_data_that_it_names_but_no_other_students_work():
    found, skipped = read(
        {
            "ada.py": "import utils, bo\n" + WORK,
            "bo.py": WORK,
            "utils.py": "open('data/bins.txt'); load('q.npy')",
            "data/bins.txt": "",
            "q.npy": "",
            "other.npy": "",
            "bo.pdf": "",
            "cy.pdf": "",
            "p3src/SwingyMonkey.py": "",
        }
    )
    assert {name: sorted(one.files) for name, one in found.items()} == {
        "ada": ["ada.py", "data/bins.txt", "q.npy", "utils.py"],
        "bo": ["bo.py"],
        "cy": ["cy.pdf"],
    }
    assert "bo.py, which may be another student's" in found["ada"].notes[0]
    assert set(skipped) == {"other.npy", "bo.pdf", "cy.pdf", "p3src"}


def test_a_zip_past_the_limit_is_refused_before_it_is_unpacked(monkeypatch):
    monkeypatch.setattr(layouts, "MOST_DOWNLOAD_BYTES", 10**6)
    with pytest.raises(sj.SwingyError, match="over the limit of 1 MB"):
        read({"ada.py": WORK, "zeros": bytes(10**6)}, as_zip=True)
    assert not list(Path("scratch").rglob("ada.py"))


def test_a_students_large_files_and_links_are_left_out(monkeypatch):
    monkeypatch.setattr(files, "MOST_FILE_BYTES", 1000)
    link = zipfile.ZipInfo("all/ada/link.txt")
    link.external_attr = 0o120777 << 16
    found, skipped = read({"all/ada/a.py": WORK, "all/ada/big": bytes(1001), link: "../bo/a.py"}, as_zip=True)
    assert list(found["ada"].files) == ["a.py"]
    assert set(skipped) == {"all/ada/big", "all/ada/link.txt"}


def test_overrides_are_checked_before_anything_runs():
    submissions = list(read({"ada_1_2_a.py": WORK, "bo_3_4_b.py": WORK})[0].values())

    def overrides(text):
        Path("o.toml").write_text(text, "utf-8-sig")
        return read_overrides(Path("o.toml"), submissions)

    chosen = overrides("[Ada]\nfile = 'a.py'\n[3]\nclass = 'Q'\narguments = {rate = 1e-3, name = 'x:y'}")
    assert chosen == {0: Override("a.py"), 1: Override(None, "Q", {"rate": 0.001, "name": "x:y"})}
    assert split_class("b.py" + chosen[1].after_filename()) == (Path("b.py").absolute(), chosen[1])
    mistakes = {"[adda]": "did you mean 'ada'", "[bo]\nfile='a.py'": "unknown file", "[bo]\nklass='Q'": "'class'"}
    for text, cause in (mistakes | {"[bo]\nclass=1": "must be text", "[": "not valid TOML"}).items():
        with pytest.raises(sj.SwingyError, match=cause):
            overrides(text)
