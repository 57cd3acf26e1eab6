"""Gymnasium environments that publish their table `P`, as its toy-text ones do."""

import copy
import functools
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv
from numpy.typing import ArrayLike

from swingy_jax.core.errors import SwingyError, first_line, unknown
from swingy_jax.core.seeding import shared_generators_restored
from swingy_jax.core.user_code import blaming
from swingy_jax.envs import parameters
from swingy_jax.envs.finite.mdp import DEFAULT_MAX_TICKS, MDP

_HARMLESS_WRAPPERS = (
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
)
_RESETS = 200


def from_name(name: str, env_settings: Mapping[str, object]) -> MDP:
    """The table of a registered environment. Its constructor's arguments are its parameters."""
    if name not in gymnasium.registry:
        raise SwingyError(unknown("Gymnasium environment", name, gymnasium.registry))
    known: dict[str, object] = {}
    if env_settings:
        make = gymnasium.spec(name).entry_point
        known = parameters.defaults_of(_made(name, lambda: make if callable(make) else load_env_creator(make)))
        known.pop("render_mode", None)
    return _from_name(name, parameters.checked(name, env_settings, known))


@functools.lru_cache(maxsize=64)
def _from_name(name: str, settings: parameters.Settings) -> MDP:
    return from_env(_made(name, lambda: gymnasium.make(name, **dict(settings))))


def _made[Made](name: str, make: Callable[[], Made]) -> Made:
    try:
        return make()
    except Exception as error:  # someone else's code, which may raise anything
        raise SwingyError(f"Gymnasium can't make {name}: {type(error).__name__}: {first_line(error)}") from error


def from_env(env: gymnasium.Env) -> MDP:
    """The table of an environment, with its start states and its time limit."""
    inner = env.unwrapped
    name = inner.spec.id if getattr(inner, "spec", None) else type(inner).__name__
    if name.startswith("SwingyMonkey"):
        raise SwingyError("to train on Swingy Monkey leave env out, and give its rules as settings, such as gap=150")
    if not hasattr(inner, "P"):
        raise SwingyError(
            f"{name} publishes no table P, and its Python code can't run inside JAX; "
            'write env="gymnax:NAME" for a JAX version of it, such as "gymnax:CartPole-v1"'
        )
    if getattr(inner, "fickle_passenger", False):
        raise SwingyError(f"the table of {name} leaves out its fickle passenger; turn fickle_passenger off")
    limits = []
    while env is not inner:
        if type(env) not in _HARMLESS_WRAPPERS:
            raise SwingyError(
                f"the table of {name} leaves out what {type(env).__name__} does; "
                "remove that wrapper, or change the table and give it to sj.MDP.from_table"
            )
        if isinstance(env, wrappers.TimeLimit):
            limits.append(_limit_of(env))
        env = env.env
    limit = min(limits, default=DEFAULT_MAX_TICKS)
    with shared_generators_restored():
        mdp = MDP.from_table(inner.P, _start(inner, name), max_ticks=limit, name=name, **_picture(inner))
        _check_agreement(inner, mdp)
    return mdp


def _limit_of(wrapper: wrappers.TimeLimit) -> int:
    """It tells its limit only by adding it to the spec of what it wraps, which a user's own class doesn't have."""
    probe, specified = copy.copy(wrapper), gymnasium.Env()
    specified.spec, probe.env = EnvSpec("Any-v0"), specified
    return probe.spec.max_episode_steps


def _check_agreement(env: gymnasium.Env, mdp: MDP) -> None:
    """We play the table in place of `step` and `reset`. Gymnasium's own are known to do just the same."""
    homes = [getattr(method, "__module__", None) or "" for method in (env.step, env.reset)]
    if all(home.startswith("gymnasium.envs.toy_text.") for home in homes):
        return
    from swingy_jax.envs.finite.agreement import disagreement  # SciPy's statistics are slow to import

    with blaming(mdp.name):
        problem = disagreement(env, mdp, can_be_placed=isinstance(env, FrozenLakeEnv | CliffWalkingEnv | TaxiEnv))
    if problem is not None:
        raise SwingyError(
            f"{mdp.name} doesn't do what its table P says: {problem}. "
            "Only a table can run inside JAX, so make the change in P, or use sj.MDP.from_table"
        )


def suggested(mdp: MDP) -> dict[str, float]:
    """Where nothing costs, values that start at 0 stay tied, and a learner repeats its first action. So start high."""
    rewards = mdp.outcomes.reward
    return {"initial_value": float(rewards.max())} if rewards.min() >= 0 else {}


def _start(env: gymnasium.Env, name: str) -> ArrayLike:
    if hasattr(env, "initial_state_distrib"):
        return env.initial_state_distrib
    env = copy.deepcopy(env)
    starts = {int(env.reset(seed=seed)[0]) for seed in range(_RESETS)}
    if len(starts) > 1:
        raise SwingyError(
            f"{name} starts at random but has no initial_state_distrib; write sj.MDP.from_table(P, start)"
        )
    return starts.pop()


def _picture(env: gymnasium.Env) -> dict[str, Any]:
    if isinstance(env, FrozenLakeEnv):
        return {"grid": [b"".join(row).decode().replace("F", ".") for row in env.desc], "arrows": "←↓→↑"}
    if isinstance(env, CliffWalkingEnv):
        entered = [outcome[1] for actions in env.P.values() for ways in actions.values() for outcome in ways]
        letters = np.where(np.isin(np.arange(len(env.P)), entered), ".", "C").reshape(env.shape)  # a fall leads to S
        letters[-1, 0], letters[-1, -1] = "S", "G"
        return {"grid": ["".join(row) for row in letters], "arrows": "↑→↓←"}
    return {}
