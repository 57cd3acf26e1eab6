"""Every environment but Swingy Monkey, from what a user gives as `env`. Importing this doesn't import JAX."""

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from swingy_jax.core.errors import SwingyError, unknown, whole_number
from swingy_jax.envs import parameters
from swingy_jax.envs.finite.mdp import MAX_TICKS, MDP
from swingy_jax.envs.finite.worlds import WORLDS

if TYPE_CHECKING:
    from swingy_jax.envs.finite.vec_env import FiniteEnv
    from swingy_jax.envs.gymnax import GymnaxEnv

NAMES = (*WORLDS, "gymnasium:NAME", "gymnax:NAME")


def canonical_name(name: str) -> str | None:
    """The usual spelling of `name`, or None if it is not one of `NAMES`. A library's NAME is checked when it's made."""
    library, colon, env_id = (part.strip() for part in name.partition(":"))
    library = library.lower().replace("_", "-").replace(" ", "-").replace("maximization", "maximisation")
    if not colon:
        return library if library in WORLDS else None
    if library == "gymnasium":
        # With no version, the latest, so that a run's folder says which it was.
        specs = sorted(gymnasium.registry.values(), key=lambda spec: spec.version or 0)
        known = {spelling.lower(): spec.id for spec in specs for spelling in (spec.name, spec.id)}
        env_id = known.get(env_id.lower(), env_id)
    return f"{library}:{env_id}" if library in ("gymnasium", "gymnax") else None


def unknown_name(name: str) -> str:
    """What to say of a `name` that is not one of ours."""
    if (meant := canonical_name(f"gymnasium:{name}")) and meant.partition(":")[2] in gymnasium.registry:
        entry = str(gymnasium.spec(meant.partition(":")[2]).entry_point)
        return f"unknown env {name!r}; write {meant if 'toy_text' in entry else f'gymnax:{name}'!r}"
    return unknown("env", name, ("swingy", *NAMES))


def make_env(
    env: object, env_settings: Mapping[str, object] | None = None, max_ticks: int | None = None
) -> FiniteEnv | GymnaxEnv:
    """A `VecEnv` for a name, an `MDP`, a Gymnasium environment with a table, or one in gymnax's convention.

    `env_settings` are its parameters, without the "env.". `max_ticks` replaces its own limit on a game's length.
    """
    from swingy_jax.envs import gymnax
    from swingy_jax.envs.finite import toy_text
    from swingy_jax.envs.finite.vec_env import FiniteEnv

    given, suggested = env_settings or {}, dict[str, Any]()
    max_ticks = None if max_ticks is None else whole_number("max_ticks", max_ticks, 1, MAX_TICKS)
    if isinstance(env, str):
        if (name := canonical_name(env)) is None:
            raise SwingyError(unknown_name(env))
        library, _, env_id = name.partition(":")
        if library == "gymnax":
            return gymnax.from_name(env_id, given, max_ticks)
        if library == "gymnasium":
            mdp = toy_text.from_name(env_id, given)
            suggested = toy_text.suggested(mdp)
        else:
            make, suggested = WORLDS[name]
            mdp = _world(name, parameters.checked(name, given, parameters.defaults_of(make)))
    elif isinstance(env, MDP | gymnasium.Env | gymnasium.vector.VectorEnv):
        mdp = env if isinstance(env, MDP) else toy_text.from_env(env)
        suggested = {} if mdp is env else toy_text.suggested(mdp)
        parameters.checked("an environment that is already built", given, {})
    else:
        return gymnax.from_env(env, given, max_ticks)
    return FiniteEnv(np.int32(max_ticks or mdp.max_ticks), mdp, tuple(suggested.items()))


@functools.lru_cache(maxsize=64)
def _world(name: str, settings: parameters.Settings) -> MDP:
    return WORLDS[name][0](**dict(settings))
