import dataclasses
import json
import os
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pygame
import pytest
from PIL import Image

import swingy_jax as sj
from helpers import DATA, fixed_rule, python
from swingy_jax.viewing.recordings import track_of, write
from swingy_render import RenderError, art, painter
from swingy_render.recording import Recording, load
from swingy_render.scene import Film
from swingy_render.track import Marks


@pytest.fixture(scope="module")
def tracks(recorded_games):
    def one(game):
        cause = next(cause for cause in sj.Cause if cause.label.replace(" ", "-") in game["shows"])
        seen = np.array([[*row[1:], 0] for row in game["observations"]])
        return track_of("a game", game["gravity"], seen, np.array(game["actions"]), cause)

    return [one(game) for game in recorded_games]


def test_the_boxes_that_are_drawn_collide_exactly_when_the_original_says(tracks, recorded_games):
    screen = pygame.Rect(0, 0, 600, 400)
    for track, game in zip(tracks, recorded_games, strict=True):
        film = Film(Recording([track]))
        for tick in range(film.ticks + 1):
            scene = film.scene(tick)
            monkey, trunks = (
                painter.monkey_box(scene.monkeys[0]),
                [box for tree in scene.trees for box in painter.trunk_boxes(tree)],
            )
            assert (monkey.collidelist(trunks) >= 0 or not screen.contains(monkey)) == (tick == film.ticks)
            assert scene.monkeys[0].score == game["observations"][tick][0]


def test_sprites_fill_their_boxes():
    for pose in ("swing", "leap", "hurt"):
        drawn = art.monkey(pose).get_bounding_rect(min_alpha=60)
        assert art.monkey(pose).get_size() == (62, 57)
        assert drawn.width >= 60
        assert drawn.height >= 55
    assert pygame.surfarray.array_alpha(art.trunk(upper=True)).min() > 250
    assert art.trunk(upper=False).get_width() == 115


def test_a_passed_tree_stays_until_it_leaves_the_screen(tracks):
    film = Film(Recording([max(tracks, key=lambda track: track.ticks)]))
    assert [[tree.left for tree in film.scene(time).trees] for time in (24, 27.5, 28)] == [
        [1],
        [-86.5, 513.5],
        [-99, 501],
    ]


@pytest.mark.parametrize("overlay", painter.OVERLAYS)
def test_each_overlay_draws_something(tracks, overlay):
    track = dataclasses.replace(
        tracks[0],
        values=np.full((len(tracks[0].states), 2), np.nan, np.float32),
        label="\0猴🐒",
        marks=Marks(np.ones(tracks[0].ticks), 20),
    )
    scene = Film(Recording([track])).scene(track.ticks if overlay == "cause" else 5)
    assert not np.array_equal(painter.picture(scene, [overlay]), painter.picture(scene, []))


@pytest.mark.filterwarnings("ignore:os.fork")  # from the reader of videos
def test_exports_hold_the_frames_asked_for(tracks):
    recording = Recording(tracks[:1])
    for name in ("game.gif", "-game.MP4", "game.png"):
        sj.replay(recording, name, start=-20, ticks=9)
    expected = [painter.picture(Film(recording).scene(recording.ticks - back)).astype(int) for back in (20, 11)]
    assert np.array_equal(Image.open("game.png"), expected[0])
    with Image.open("game.gif") as gif:
        assert (gif.n_frames, gif.info["duration"], gif.info["loop"]) == (10, 100, 0)
        gif.seek(9)
        assert np.abs(np.array(gif.convert("RGB")) - expected[1]).mean() < 4
    video = imageio_ffmpeg.read_frames(str(Path("-game.MP4").absolute()))
    assert next(video)["size"] == (600, 400)
    assert np.abs(np.frombuffer(list(video)[-1], np.uint8) - expected[1].ravel()).mean() < 4


def test_picks_are_ranked_and_ghosts_share_the_course(small_run):
    worst, median, best = (
        sj.record(small_run, gravity=1, seed=4, pick=pick).tracks[0].score for pick in ("worst", "median", "best")
    )
    assert worst <= median < best
    assert best == sj.evaluate(small_run, gravity=1, seed=4, games=64, max_trees=100).results[0]["max"]
    lead, *ghosts = sj.record(
        small_run, gravity=4, max_trees=5, ghosts=["seeds", "stages", "optimal", fixed_rule]
    ).tracks
    assert [ghost.label for ghost in ghosts] == [
        "first-100, seed 4",
        "after 0.1% of training",
        "after 1% of training",
        "after 10% of training",
        "optimal",
        "fixed_rule",
    ]
    for ghost in ghosts:
        both = min(ghost.ticks, lead.ticks)
        assert np.array_equal(ghost.states[:both, :2], lead.states[:both, :2])
    assert np.array_equal(lead.values[:-1].argmax(axis=1), lead.column("action")[:-1])
    assert ghosts[-2].values[0].max() == pytest.approx(3.31e9, rel=0.01)


def test_stages_are_the_kept_snapshots_with_no_training(monkeypatch):
    run = sj.train("first-100", max_trees=50, snapshots=4)
    monkeypatch.setattr("swingy_jax.studies.run.snapshots_again", None)
    _, *ghosts = sj.record(run, ghosts="stages", game=0).tracks
    assert [ghost.label for ghost in ghosts] == [f"after {share}% of training" for share in (25, 50, 75)]
    assert np.array_equal(ghosts[1].values[0], sj.record(run.policy(at=0.5), game=0).tracks[0].values[0])


def test_maps_show_in_a_notebook_and_spare_a_users_picture(small_run):
    path = sj.policy_map(small_run, values=True)
    assert (path, str(path), path._repr_png_()) == (Path("map.png"), "map.png", Path("map.png").read_bytes())
    sj.policy_map(sj.solve(env="mars-rover").policy)
    Image.new("RGB", (1, 1)).save("map.png")
    with pytest.raises(sj.SwingyError, match="already exists"):
        sj.policy_map(small_run)
    with pytest.raises(sj.SwingyError, match="no values"):
        sj.policy_map(fixed_rule, "other.png", values=True)


def test_a_run_stands_even_if_its_play_cannot_be_drawn(monkeypatch, caplog):
    def fail(*_, **__):
        raise sj.SwingyError("line 7 of learner.py")

    monkeypatch.setattr("swingy_jax.reports.illustrating.record", fail)
    run = sj.sweep("first-100", seeds=2, max_trees=50, out="one")
    assert (run.path / "curve.png").is_file()
    assert (run.path / "report").is_dir()
    assert "line 7 of learner.py" in caplog.text


def test_a_game_of_a_million_ticks_is_compact_and_any_stretch_can_be_drawn():
    def hover(seen):
        return seen[..., 5] < 140

    sj.replay(hover, "long.swingy", rules=sj.Rules(gravities=(8,), gap=390), games=1, max_trees=42_000)
    assert Path("long.swingy").stat().st_size < 3e6
    assert "ticks 999,990 to 999,993 of a game of 42,000 trees" in sj.replay(
        "long.swingy", "end.gif", start=999_990, ticks=3
    )


def test_format_1_keeps_opening():
    lead, ghost = load(DATA / "format-1" / "game.swingy").tracks
    expected = json.loads((DATA / "format-1" / "expected.json").read_text())["recording"]
    assert [lead.label, lead.score, lead.ticks, lead.cause, ghost.label, lead.states[-1].tolist()] == expected
    assert lead.values.shape == (lead.ticks + 1, 2)


def test_damaged_foreign_and_future_files_are_refused(tracks):
    Recording(tracks[:2]).save("cut.swingy")
    os.truncate("cut.swingy", 300)
    Path("text.swingy").write_text("hello")
    np.savez("other.npz", a=1)
    np.savez("pickled.npz", header=np.array([{}]))
    np.savez("future.npz", header=json.dumps({"kind": "swingy-recording", "format": 3}))
    for name in ("cut.swingy", "text.swingy", "other.npz", "pickled.npz", "future.npz", "missing.swingy"):
        with pytest.raises(
            RenderError, match={"fut": "format 3", "mis": "can't read"}.get(name[:3], "damaged, or is not a recording")
        ):
            load(name)


def test_bad_requests_are_refused_and_leave_no_file(tracks):
    recording = Recording(tracks[:1])
    for options, message in [
        ({}, "--out"),
        ({"out": "a.avi"}, "must end in"),
        ({"out": "a.gif", "start": 999}, "can't start"),
        ({"out": "a.gif", "overlays": ["box"]}, "overlay"),
        ({"out": "a.gif", "pick": "best"}, "one game already"),
    ]:
        with pytest.raises(sj.SwingyError, match=message):
            sj.replay(recording, **options)
    assert not list(Path().iterdir())


def test_one_run_is_a_ghost_and_rules_may_be_a_dict(small_run):
    for ghosts in (small_run, small_run.path, fixed_rule):
        recording = sj.record(fixed_rule, ghosts=ghosts, rules={"gap": 180, "jump_mean": 12}, game=0)
        assert [(track.gap, track.jump_mean) for track in recording.tracks] == [(180, 12)] * 2
    assert str(recording).startswith(
        f"Recording of fixed_rule, with 1 ghost: a game of {recording.tracks[0].score} tree"
    )


@pytest.mark.parametrize("name", ["game.swingy", "game.gif", "game.mp4", "game.png", "game.html"])
def test_only_our_own_pictures_are_ever_replaced(tracks, name):
    first, second = Recording(tracks[:1]), Recording(tracks[1:2])
    for _ in range(2):  # as when a notebook's cell is run again
        sj.replay(first, name, ticks=1)
    ours = Path(name).read_bytes()
    if name != "game.swingy":
        sj.replay(second, name, ticks=1)
        assert Path(name).read_bytes() != ours
        write(first, Path(name), ticks=1, redrawable=False)  # as a person's game is
    for content in (Path(name).read_bytes(), b"a user's file", b""):
        Path(name).write_bytes(content)
        with pytest.raises(sj.SwingyError, match="already"):
            sj.replay(second, name, ticks=1)
        assert Path(name).read_bytes() == content
    assert [path.name for path in Path().iterdir()] == [name]


def test_an_interrupted_video_leaves_nothing(tracks, monkeypatch):
    def interrupted(what, unit, ticks):
        yield from ticks[:3]
        raise KeyboardInterrupt

    monkeypatch.setattr("swingy_jax.viewing.recordings.progress_bar", interrupted)
    with pytest.raises(KeyboardInterrupt):
        sj.replay(Recording(tracks[:1]), "game.mp4")
    assert not list(Path().iterdir())


def test_the_renderer_imports_neither_jax_nor_the_library():
    python(
        "import sys, swingy_render.export, swingy_render.window; assert not {'jax', 'swingy_jax'} & set(sys.modules)"
    )
