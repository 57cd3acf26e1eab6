import numpy as np
import pytest

import swingy_jax as sj
from helpers import fixed_rule
from swingy_jax.classic import SwingyMonkey, as_callback
from swingy_render.recording import load


def flat(state):
    return [state["score"], *state["tree"].values(), *state["monkey"].values()]


def replayed(recorded):
    actions, calls = iter([*recorded["actions"], 1]), []
    game = SwingyMonkey(False, "", lambda state: calls.append(state) or next(actions), calls.append, 100)
    ticks = 1
    while game.game_loop():
        ticks += 1
    assert ticks == len(recorded["actions"])
    assert [flat(state) for state in calls[::2]] == recorded["observations"]
    assert calls[1::2] == recorded["rewards"]
    assert (game.score, game.gravity, game.get_state()) == (
        recorded["observations"][-1][0],
        recorded["gravity"],
        calls[-1],
    )
    assert not game.game_loop()
    assert len(calls) == 2 * ticks + 1
    return calls


def test_numpys_seed_gives_the_originals_games_and_leaves_the_generator_where_it_would(recorded_games):
    for recorded in (game for game in recorded_games if game["numpy_seed"] is not None):
        np.random.seed(recorded["numpy_seed"])
        replayed(recorded)
        following = np.random.rand()
        np.random.seed(recorded["numpy_seed"])
        np.random.choice([1, 4])
        due, extras = 0, iter(recorded["spacing_extra"])
        for tick, action in enumerate(recorded["actions"]):
            if tick == due:
                extra = next(extras)
                assert np.random.geometric(0.2) == extra
                np.random.rand()
                due += -(-(575 + extra) // 25)
            if action:
                np.random.poisson(15)
        assert np.random.rand() == following


def test_games_with_rare_draws_replay_too(recorded_games, monkeypatch):
    for recorded in (game for game in recorded_games if game["numpy_seed"] is None):
        shares = [((top + 0.5) / 200 - 0.3) / 0.65 for top in recorded["gap_y"]]
        draws = {
            "choice": [recorded["gravity"]],
            "geometric": recorded["spacing_extra"],
            "random": shares,
            "poisson": recorded["jumps"],
        }
        for name, values in draws.items():
            monkeypatch.setattr(np.random, name, lambda *_, values=iter(values): next(values))  # noqa: B008
        replayed(recorded)


def test_the_state_has_the_courses_keys_and_types(recorded_games):
    np.random.seed(recorded_games[0]["numpy_seed"])
    state, reward, later = replayed(recorded_games[0])[:3]
    assert (
        repr(state) == "{'score': 0, 'tree': {'dist': 485.0, 'top': 231, 'bot': 31}, "
        "'monkey': {'vel': 0, 'top': 257.0, 'bot': 200.0}}"
    )
    assert repr(reward) == "0.0"
    assert later["tree"] is not state["tree"]


@pytest.mark.parametrize(
    ("answer", "jumps"), [(None, False), (0, False), (np.int64(1), True), (np.False_, False), (2, True), (0.3, True)]
)
def test_actions_are_read_by_truthiness_and_gravity_can_be_set(answer, jumps):
    np.random.seed(0)
    game = SwingyMonkey(action_callback=lambda state: answer)
    game.gravity = 3
    game.game_loop()
    monkey = game.get_state()["monkey"]
    assert (monkey["bot"] > 200, monkey["bot"] - 200 - monkey["vel"]) == (jumps, 3)


def test_a_policy_as_the_callback_sees_what_it_would_in_jax_and_games_can_be_recorded():
    def rule(seen):
        return fixed_rule(seen) & (seen[..., 6] == 4)

    np.random.seed(1)
    callback, scores = as_callback(rule), {1: [], 4: []}
    for _ in range(12):
        game = SwingyMonkey(action_callback=callback, record="game.swingy", rules=sj.Rules(max_trees=5))
        while game.game_loop():
            pass
        (track,) = load("game.swingy").tracks
        assert (track.score, track.gravity) == (game.score, game.gravity)
        assert track.column("action").any() == (game.gravity == 4)
        scores[game.gravity].append(game.score)
    assert max(scores[1]) <= 1
    assert max(scores[4]) == 5


def test_with_no_display_a_person_cant_play_and_is_told():
    with pytest.raises(sj.SwingyError, match="action_callback"):
        SwingyMonkey()
