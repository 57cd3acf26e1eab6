"""Whether a Gymnasium environment does what its table says. A copy of it is played to find out."""

import collections
import copy
import math
from collections.abc import Iterator

import gymnasium
import numpy as np
import scipy

from swingy_jax.envs.finite.mdp import MDP

_PLAYED_TICKS, _PLACED_TICKS, _RESETS = 5000, 10_000, 1000
_TOO_UNLIKELY = 1e-9

type _Tick = tuple[int, int, object, float, bool, bool]  # state, action, next state, reward, terminated, truncated


def disagreement(env: gymnasium.Env, mdp: MDP, can_be_placed: bool) -> str | None:
    """The first thing found that the table doesn't allow. Toy-text environments can be placed in any state."""
    env = copy.deepcopy(env)
    env.render_mode = None
    starts = [env.reset(seed=0 if number == 0 else None)[0] for number in range(_RESETS)]
    for start in starts:
        if not _is_state(start, mdp) or not mdp.start[start]:
            return f"reset gave {start!r:.40}, where the table's games never start"
    if _is_too_unlikely(np.bincount(starts, minlength=mdp.num_states)[None], mdp.start[None]):
        return "reset gives its states with other probabilities than initial_state_distrib"

    counts = np.zeros(mdp.outcomes.probability.shape)
    chances = mdp.outcomes.probability.copy()
    for state, action, after, reward, terminated, truncated in _ticks(env, mdp, can_be_placed):
        step = f"action {action} in state {state}"
        if truncated:
            return f"{step} cut the game off, which the table leaves to a TimeLimit"
        listed = zip(*(field[state, action].tolist() for field in mdp.outcomes), strict=True)
        alike = [
            place
            for place, (chance, there, pays, ends) in enumerate(listed)
            if chance and _is_state(after, mdp) and (there, ends) == (after, terminated) and _is_close(pays, reward)
        ]
        if not alike:
            ending = " and ended the game" if terminated else ""
            return f"{step} led to {after!r:.40} with reward {reward:g}{ending}, which the table doesn't list"
        # A table may list one outcome several times, and the first of them then stands for all.
        counts[state, action, alike[0]] += 1
        for place in alike[1:]:
            chances[state, action, alike[0]] += chances[state, action, place]
            chances[state, action, place] = 0
    rows = mdp.num_states * mdp.num_actions
    if _is_too_unlikely(counts.reshape(rows, -1), chances.reshape(rows, -1)):
        return "step gives its outcomes with other probabilities than the table"
    return None


def _is_state(observation: object, mdp: MDP) -> bool:
    return isinstance(observation, int | np.integer) and 0 <= int(observation) < mdp.num_states


def _is_close(listed: float, given: float) -> bool:
    return math.isclose(listed, given, rel_tol=1e-6)  # as float32 would round it


def _ticks(env: gymnasium.Env, mdp: MDP, can_be_placed: bool) -> Iterator[_Tick]:
    """Whole games that take each state's actions in turn, and then every action in every state, if that can be done."""
    visits: collections.Counter[int] = collections.Counter()
    state, ticks = env.reset()[0], 0
    for _ in range(_PLAYED_TICKS):
        action, ticks = visits[state] % mdp.num_actions, ticks + 1
        visits[state] += 1
        after, reward, terminated, truncated, _ = env.step(action)
        is_over = terminated or ticks >= mdp.max_ticks
        yield state, action, after, float(reward), bool(terminated), truncated and not is_over
        state, ticks = (env.reset()[0], 0) if is_over else (after, ticks)
    if can_be_placed:
        pairs = [
            (state, action) for state in np.flatnonzero(mdp.reachable).tolist() for action in range(mdp.num_actions)
        ]
        for state, action in pairs * max(_PLACED_TICKS // len(pairs), 1):
            env.reset()
            env.s = state
            after, reward, terminated, _, _ = env.step(action)
            yield state, action, after, float(reward), bool(terminated), False


def _is_too_unlikely(counts: np.ndarray, chances: np.ndarray) -> bool:
    """Pearson's test on all the rows together. Outcomes that are too rare for it are left out."""
    expected = counts.sum(axis=1, keepdims=True) * chances
    common = expected >= 5
    statistic = ((counts - expected)[common] ** 2 / expected[common]).sum()
    freedom = (common.sum(axis=1) - (common == (chances > 0)).all(axis=1)).clip(0).sum()
    return bool(freedom and scipy.stats.chi2.sf(statistic, freedom) < _TOO_UNLIKELY)
