import dataclasses
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import swingy_jax as sj
from helpers import DATA, fixed_rule
from swingy_jax.classic import SwingyMonkey
from swingy_jax.cli import main
from swingy_jax.solver import exact_score
from swingy_jax.solver.pricing import Priced, blame
from swingy_jax.viewing.annotating import mark, optimum_under
from swingy_render.painter import ORANGE
from swingy_render.recording import Recording, load
from swingy_render.timeline import LINE

OLD_GAME = DATA / "format-1" / "game.swingy"


@pytest.fixture(scope="module")
def of_fixed_rule():
    return sj.review(fixed_rule, gravity=1, games=1000).results[0]


def test_prices_add_up_to_the_exact_gap_from_the_optimum(of_fixed_rule):
    prices = [game["price"] for game in of_fixed_rule["games"]]
    error = np.std(prices) / len(prices) ** 0.5
    gap = 22.323 - exact_score(fixed_rule, 1, sj.Rules())
    assert abs(of_fixed_rule["price"] - gap) < 3 * error < 0.07 * gap
    assert sum(row["price_per_game"] for row in of_fixed_rule["situations"]) == pytest.approx(np.mean(prices))


def test_where_there_is_no_chance_one_games_prices_are_its_whole_gap():
    (track,) = sj.record(lambda seen: seen[..., 0] > 999, gravity=1, game=0).tracks
    (marked,) = mark([track], optimum_under(sj.Rules(), 1))
    assert track.cause in ("lower trunk", "floor")
    assert np.abs(marked.priced.luck).max() < 1e-4
    assert marked.priced.prices.sum() == pytest.approx(marked.priced.values[0] - track.score, abs=1e-3)
    assert marked.marks.verdict == "mistake"


def test_the_optimum_dies_only_by_bad_luck_and_blame_matches_the_excess_of_deaths(of_fixed_rule):
    (best,) = sj.review("optimal", gravity=1, games=40).results
    assert (best["price"], best["situations"], best["deaths"]["mistake"]) == (0, [], 0)
    assert best["deaths"]["bad luck"] > 35
    excess = of_fixed_rule["price"] / of_fixed_rule["stake"]  # the deaths a game that the optimum would be spared
    assert np.mean([game["blame"] for game in of_fixed_rule["games"]]) == pytest.approx(excess, abs=0.1)


@pytest.mark.parametrize(
    ("risks", "prices", "share", "lost_at"),
    [
        ([1, 1, 100, 100], [0, 29, 0], 29 / 30, 1),  # a jump of 30% risk in place of 1%, which goes wrong
        ([1, 95, 95, 100], [0, 0, 5], 5 / 100, 0),  # giving up when all but lost
        ([1, 60, 1, 1, 100], [59, 0, 0, 0], 0, 3),  # a blunder that is got away with, and later bad luck
        ([1, 2, 4, 100], [1, 2, 0], 3 / 4, 1),  # two small mistakes
    ],
)
def test_blame_by_hand(risks, prices, share, lost_at):
    values, prices = 100.0 - np.array(risks), np.array(prices, float)
    found = blame(Priced(values, prices, np.diff(values) + prices), np.zeros(len(values), int), stake=100)
    assert found == (pytest.approx(share), lost_at)


def test_a_replay_shows_the_game_that_the_review_lists(of_fixed_rule):
    listed = next(game for game in of_fixed_rule["games"] if game["mistakes"] > 2 and game["ticks"] > 150)
    sj.replay(fixed_rule, "game.swingy", gravity=1, game=listed["game"], review=True)
    (track,) = load("game.swingy").tracks
    assert (track.ticks, track.marks.lost_at, track.marks.verdict) == tuple(
        map(listed.get, ("ticks", "lost_at", "verdict"))
    )
    assert sj.review("game.swingy").results[0]["games"][0]["costliest"] == listed["costliest"]

    assert f"tick {listed['lost_at']} of" in sj.replay("game.swingy", "lost.png", highlights=True)
    sj.replay("game.swingy", "start.png", start=0)
    marked = np.flatnonzero((np.array(Image.open("start.png"))[LINE.top] == ORANGE).all(axis=-1))
    for tick in track.marks.mistakes[(track.marks.mistakes > 10) & (track.marks.mistakes < track.ticks - 2)]:
        assert LINE.left + round(LINE.width * tick / track.ticks) in marked
    sj.replay("game.swingy", "reel.gif", highlights=True)
    with Image.open("reel.gif") as reel:
        waits = [reel.seek(frame) or reel.info["duration"] > 1000 for frame in range(reel.n_frames)]
    assert len(waits) < track.ticks
    assert sum(waits) == len({*track.marks.mistakes, track.marks.lost_at, track.ticks})


def test_a_students_learner_and_its_recording_are_reviewed(of_fixed_rule):
    class Learner:
        def action_callback(self, state):
            monkey = state["monkey"]
            return monkey["bot"] + monkey["vel"] < state["tree"]["bot"] + 18 and monkey["vel"] < 0

        def reward_callback(self, reward):
            pass

    assert sj.review(Learner(), gravity=1, games=5).results[0]["games"] == of_fixed_rule["games"][:5]
    game = SwingyMonkey(action_callback=Learner().action_callback, record="mine.swingy", rules=sj.Rules(gravities=1))
    while game.game_loop():
        pass
    (found,) = sj.review("mine.swingy").results[0]["games"]
    assert (found["score"], len(found["prices"])) == (game.score, found["ticks"])


def test_an_old_recording_is_priced_only_under_a_jump_mean_that_fits_it():
    assert sj.review(OLD_GAME).results[0]["jump_mean"] == 15
    small = {"gravities": 2, "gap": 110, "jump_mean": 10}
    (track,) = sj.record(fixed_rule, rules=small, pick="best", games=256).tracks
    old = Recording([dataclasses.replace(track, jump_mean=None)])
    with pytest.raises(sj.SwingyError, match="give the jump_mean"):
        sj.review(old)
    assert sj.review(old, rules={"jump_mean": 10}) == sj.review(Recording([track]))
    for options, message in (({"rules": {"jump_mean": 15}}, "played with jump_mean = 10"), ({"games": 3}, "one game")):
        with pytest.raises(sj.SwingyError, match=message):
            sj.review(Recording([track]), **options)


def test_format_2_keeps_opening_with_its_review():
    (stored,), (fresh,) = load(DATA / "format-2" / "game.swingy").tracks, sj.review(OLD_GAME).results[0]["games"]
    assert (stored.jump_mean, stored.marks.lost_at, stored.marks.verdict) == (15, 96, "bad luck")
    np.testing.assert_allclose(stored.marks.prices, fresh["prices"], atol=1e-4)


def test_the_command_prints_json(capsys, monkeypatch):
    monkeypatch.setattr("swingy_jax.cli.watching.start_jax", lambda plugins: None)
    with pytest.raises(SystemExit):
        main(["review", str(OLD_GAME), "--jump-mean", "15", "--json"])
    assert json.loads(capsys.readouterr().out) == sj.review(OLD_GAME).to_json()


def test_a_reviews_page_replays_a_game_lost_by_a_mistake_and_keeps_names_as_text():
    def careless(seen):
        return seen[..., 5] < 120

    careless.__name__ = careless.__qualname__ = "<i>careless"
    found = sj.review(careless, "review.html", gravity=1, games=8)
    listed = next(game for game in found.results[0]["games"] if game["verdict"] == "mistake")
    (track,) = found.replays[0].tracks
    assert (track.ticks, track.marks.lost_at) == (listed["ticks"], listed["lost_at"])
    page = Path("review.html").read_text(encoding="utf-8")
    assert "<i>" in str(found)
    assert "<i>" not in page
    assert "costliest situations" in page
    assert f"lost at tick {listed['lost_at']}: mistake" in page
    Path("review.html").write_text("mine")
    for name, message in (("review.html", "already exists"), ("review.pdf", "must end in")):
        with pytest.raises(sj.SwingyError, match=message):
            sj.review(careless, name)


def test_at_gravity_4_a_review_gives_the_true_rate_of_death_and_no_prices():
    text = str(sj.review(fixed_rule, gravity=4, games=300))
    trees = int(re.search(r"one death in (\d+) trees", text)[1])
    assert trees == pytest.approx(1 + exact_score(fixed_rule, 4, sj.Rules()), rel=0.15)
    assert "once in 3.3 billion trees" in text
    one_game = str(sj.review(sj.record(fixed_rule, gravity=4, game=0)))
    assert "added risk of death" in one_game
    assert not re.search(r"e\+|price|by luck|\d,\d{3},\d{3}", text + one_game)
    assert "No action added" in str(sj.review("optimal", gravity=4, games=2, max_trees=3))
