import jax
import jax.numpy as jnp
import numpy as np
import pytest

import swingy_jax as sj
from swingy_jax.envs.swingy import rules, vec_env  # noqa: F401 (makes Rules a pytree)
from swingy_jax.envs.swingy.packing import pack, unpack
from swingy_jax.envs.swingy.rules import Cause, Draws, Game, Rules


def packed_tick(course, game, action, draws):
    after, reward, cause = rules.tick(course, unpack(pack(game)), action, draws)
    return unpack(pack(after, cause > 0)), reward, cause


@pytest.mark.parametrize("tick", [rules.tick, jax.jit(packed_tick)], ids=["python", "jax"])
def test_every_recorded_game_replays_exactly(recorded_games, tick):
    course = Rules()
    for recorded in recorded_games:
        bottoms, jumps, tree = [200 - top for top in recorded["gap_y"]] + [0], iter(recorded["jumps"]), 0
        game = rules.new_game(recorded["gravity"], bottoms[0])
        seen, rewards, causes = [[game.score, *rules.observe(course, game)]], [], []
        for action in recorded["actions"]:
            draws = Draws(
                next(jumps) if action else 99, bottoms[tree + 1], rules.spacing(recorded["spacing_extra"][tree])
            )
            after, reward, cause = jax.tree.map(
                lambda value: np.asarray(value).item(), tick(course, game, action, draws)
            )
            game, tree = after, tree + (after.age <= game.age)
            seen.append([game.score, *rules.observe(course, game)])
            rewards.append(reward)
            causes.append(cause)
        assert [row[:-1] for row in seen] == recorded["observations"]
        assert [row[-1] for row in seen] == [0] + [recorded["gravity"]] * len(rewards)
        assert rewards == recorded["rewards"]
        assert not any(causes[:-1])
        assert Cause(causes[-1]).label.replace(" ", "-") in recorded["shows"]


def test_gaps_are_placed_as_the_course_places_them():
    for gap in (60, 133, 200, 390):
        room, places = 400 - gap, np.arange(rules.gap_places(gap))
        top = np.floor((0.3 + 0.65 * (places + 0.5) / len(places)) * room)
        assert (rules.gap_bottom(gap, places) == room - top).all()
    assert np.bincount(200 - rules.gap_bottom(200, np.arange(2600))).tolist() == [0] * 60 + [20] * 130


def test_the_extremes_of_any_rules_can_be_packed_and_are_within_the_declared_bounds():
    gravity, fastest_jump = rules.LIMITS["gravities"][1], 127
    lowest = Game(gravity, 0, 0, 0, 0, 0)
    for height in range(344):
        for vel in range(-gravity, 1):
            game = Game(gravity, 0, 0, 0, height, vel)
            while game.bot >= 0:
                game = rules.fly(game, 0, 0)
            lowest = lowest._replace(bot=min(lowest.bot, game.bot), vel=min(lowest.vel, game.vel))
    highest = rules.fly(Game(1, rules.NO_CAP, 30, rules.gap_bottom(60, 0), 343, 0), 1, fastest_jump)
    for game in (lowest, highest):
        for dead in (False, True):
            assert tuple(map(int, unpack(pack(game, dead)))) == game
            assert pack(game, dead).dead == dead
        assert sj.Env().observation_space().contains(jnp.array(rules.observe(Rules(gap=60), game)))


@pytest.mark.parametrize(
    "change",
    [{"gap": 57}, {"gap": 150.5}, {"gravities": ()}, {"gravities": (0,)}, {"jump_mean": float("nan")}, {"gaps": 1}],
)
def test_bad_rules_are_refused_by_name(change):
    with pytest.raises(sj.SwingyError, match=next(iter(change))):
        sj.Env(**change)
