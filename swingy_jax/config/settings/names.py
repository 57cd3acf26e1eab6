"""Names of settings, and names that stand for one of ours or for something of the user's own."""

import os
from typing import Any

from swingy_jax.config.settings.kinds import word
from swingy_jax.config.settings.model import BUILT_IN, NAMES, NESTED
from swingy_jax.core import plugins
from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.envs import catalog

OWN, OURS, OPTIMAL = "own:", "built-in:", "optimal"
"""Prefixes that say which is meant, where something of the user's has the name of one of ours."""
_ELSEWHERE = {
    "alpha": "lr learning_rate eta step_size",
    "games": "epochs episodes num_episodes n_episodes iters",
    "parallel_games": "num_envs n_envs envs",
    "ticks": "steps timesteps total_timesteps num_steps",
    "gamma": "discount discount_factor",
    "epsilon": "eps",
    "td_lambda": "lambda lam",
    "gravities": "gravity",
    "replay_size": "buffer_size",
    "replay_start": "learning_starts",
    "target_period": "target_update_interval target_update_freq",
    "seeds": "runs num_seeds n_seeds",
}
"""What other libraries, and the course, call our settings."""


def canonical(name: object) -> str:
    """A setting's name, however it is spelled. A field of the user's keeps its own letters."""
    head, dot, rest = str(name).strip().partition(".")
    return head.lower().replace("-", "_") + dot + rest


def our_name_for(name: str) -> str | None:
    return next((ours for ours, theirs in _ELSEWHERE.items() if name in theirs.split()), None)


def check_name(name: str, also: tuple[str, ...] = ()) -> None:
    if name not in (*NAMES, *also) and not ("." in name and name.partition(".")[0] in NESTED):
        ours = our_name_for(name)
        raise SwingyError(
            f"unknown setting {name!r}; did you mean {ours!r}?" if ours else unknown("setting", name, [*NAMES, *also])
        )


def _ours(setting: str, name: str) -> str | None:
    if word(name) in BUILT_IN.get(setting, ()) or (setting, word(name)) == ("follow", OPTIMAL):
        return word(name)
    return catalog.canonical_name(name) if setting == "env" else None


def refuse_ambiguous(setting: str, value: object) -> None:
    if isinstance(value, str) and (ours := _ours(setting, value)):
        namesakes = [name for name in plugins.registered() if word(name) == ours]
        if namesakes:
            choices = f"{OWN + namesakes[0]!r} or {OURS + ours!r}"
            raise SwingyError(f"{setting} {value!r} is both built in and one of yours; write {choices}")


def written_name(setting: str, value: object) -> str:
    """What a file calls `value`."""
    name = plugins.name_of(value)
    return OWN + name if not isinstance(value, str) and _ours(setting, name) else name


def meaning(setting: str, value: object, strict: bool) -> Any:
    """The name of one of ours, or else the user's own thing. Unless `strict`, that may be `Unregistered`."""
    value = OWN + value.name if isinstance(value, plugins.Unregistered) else value
    if setting == "follow" and isinstance(value, os.PathLike):
        return os.fspath(value)
    if not isinstance(value, str):
        usable = callable(value) or any(
            hasattr(value, name) for name in ("update", "sample", "action_callback", "study")
        )
        if not (usable or setting == "env" or (value is None and not BUILT_IN.get(setting))):
            raise SwingyError(f"{setting} must be a name or something of your own, not {value!r:.60}")
        return value
    if ours := _ours(setting, value.removeprefix(OURS)):
        return ours
    name = value.removeprefix(OWN)
    if strict and (found := plugins.find(name)) is not None:
        return found
    if setting == "follow" and name == value:
        return value  # a run folder, unless it is registered by the time that it is needed
    if not strict:
        return plugins.Unregistered(name)
    known = [*BUILT_IN.get(setting, ()), *plugins.registered()]
    if setting == "env":
        raise SwingyError(catalog.unknown_name(name) + " (one of your own needs sj.register or --plugin)")
    what = unknown(setting, name, known) if known and name == value else f"unknown {setting} {name!r}"
    in_python = "; one in plain Python, --learner FILE" if setting == "learner" else ""
    raise SwingyError(f"{what} (one of your own needs sj.register or --plugin{in_python})")
