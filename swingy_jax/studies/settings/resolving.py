"""From what a user gave to whole, checked settings."""

import math
import os
from collections.abc import Hashable, Mapping
from typing import Any, Literal, get_args, get_origin

from pydantic import ValidationError

from swingy_jax.core import plugins
from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.envs.swingy.rules import MIN_SPACING
from swingy_jax.studies.settings.kinds import word
from swingy_jax.studies.settings.model import BUILT_IN, MAX_BATCH, MAX_TREES_IN_PLAY, MONTE_CARLO, Settings


def canonical(name: Any) -> str:
    """A setting's name, however it is spelled."""
    return str(name).strip().lower().replace("-", "_")


def describe(name: str) -> str:
    """A setting's meaning, choices and default, in a line."""
    field = Settings.model_fields[name]
    choices = f" One of {', '.join(get_args(field.annotation))}." if get_origin(field.annotation) is Literal else ""
    default = _DEPENDENT.get(name) or str(field.default).lower().strip("()").replace(" ", "") or "none"
    return f"{field.description}{choices} Default: {default}."


def _explain(error: ValidationError) -> str:
    """The first of pydantic's complaints, in one line."""
    problem = error.errors()[0]
    message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if not problem["loc"]:
        return message
    advice = "; to try several values, put them under [grid]" * (
        isinstance(problem["input"], list) and len(problem["loc"]) == 1
    )
    return f"{problem['loc'][0]} {message[0].lower()}{message[1:]} (got {problem['input']!r:.60}){advice}"


def _part(setting: str, value: Any, strict: bool) -> Any:
    """A built-in part's name, or the user's own part itself."""
    if not isinstance(value, str):
        if not (callable(value) or hasattr(value, "step") or hasattr(value, "apply")):
            raise SwingyError(f"{setting} must be a name or a part of your own, not {value!r:.60}")
        if setting == "env" and not isinstance(value, Hashable):
            raise SwingyError("an environment must be hashable, as JAX's jit needs and gymnax's are")
        return value
    if word(value) in BUILT_IN[setting]:
        return word(value)
    if value.lower() in plugins.registered():
        return plugins.registered()[value.lower()]
    if strict:
        known = [*BUILT_IN[setting], *plugins.registered()]
        raise SwingyError(unknown(setting, value, known) + " (a part of your own needs sj.register or --plugin)")
    return value


def resolve(given: Mapping[str, Any], strict: bool = True) -> Settings:
    """Check settings and fill in the rest. Unless `strict`, a user's part may stay a mere name."""
    for name in given.keys() - Settings.model_fields.keys():
        raise SwingyError(unknown("setting", name, Settings.model_fields))
    values = {name: _part(name, value, strict) if name in BUILT_IN else value for name, value in given.items()}
    if isinstance(values.get("follow"), os.PathLike):
        values["follow"] = os.fspath(values["follow"])
    if values.get("env", "swingy") != "swingy":
        values.setdefault("features", "observation")
    try:
        settings = Settings(**values)
    except ValidationError as error:
        raise SwingyError(_explain(error)) from None
    defaults = {name: value for name, value in _dependent_defaults(settings).items() if values.get(name) is None}
    settings = settings.model_copy(update=defaults | {"gravities": tuple(sorted(settings.gravities))})
    floors = {
        "epsilon_final": min(settings.epsilon_final, settings.epsilon),
        "alpha_final": min(settings.alpha_final, settings.alpha),
    }
    settings = settings.model_copy(update=floors)
    # Idle settings go back to their defaults, so that no code needs to ask whether one applies.
    idle = {name: field.default for name, field in Settings.model_fields.items() if settings.idle(name)}
    return _within_limits(settings.model_copy(update=idle))


_DEPENDENT = {
    "ticks": "1e7",
    "max_trees": "100,000",
    "features": "engineered, or observation in another environment",
    "bins": "the features' own",
    "alpha": "0.1 for a table or tiles, else 0.001",
    "eval_games": "32 to 4,096, by the budget",
    "eval_max_trees": "50 to 1,000, by the budget",
    "evaluations": "9 from about 25 million ticks, else 0",
}


def _dependent_defaults(settings: Settings) -> dict[str, Any]:
    ticks = None if settings.games else settings.ticks or 10_000_000
    # Each gravity's evaluation plays about a twentieth of the training's ticks, at most.
    trees = (ticks or 500 * (settings.games or 0)) // (20 * MIN_SPACING)
    cap = min(max(trees // 1024, 50), 1000)
    eval_games = min(max(trees // cap, 32), 4096)
    return {
        "ticks": ticks,
        "max_trees": min(100_000, MAX_TREES_IN_PLAY // settings.parallel_games),
        "alpha": 0.1 if settings.sparse else 0.001,
        "eval_max_trees": cap,
        "eval_games": eval_games,
        "evaluations": 9 if eval_games >= 1024 else 0,
    }


def _within_limits(s: Settings) -> Settings:
    if s.round_ticks > MAX_BATCH:
        raise SwingyError(f"window × parallel_games must be at most {MAX_BATCH:,}")
    if s.on_swingy and min(s.max_trees * s.parallel_games, (s.ticks or math.inf) / MIN_SPACING) > MAX_TREES_IN_PLAY:
        raise SwingyError(f"max_trees × parallel_games must be at most {MAX_TREES_IN_PLAY:,}")
    if s.replay and s.replay_start >= (s.ticks or math.inf):
        raise SwingyError(f"replay_start ({s.replay_start:,}) must be below ticks, or nothing is learned")
    if not (s.follow is None or callable(s.follow) or isinstance(s.follow, str)):
        raise SwingyError(f"follow must be a policy or its name, not {s.follow!r:.60}")
    if s.n_step > 1 and s.td_lambda:
        raise SwingyError("give n_step or td_lambda, not both")
    if s.follow is not None and s.target not in ("q-learning", *MONTE_CARLO):
        raise SwingyError("follow learns by TD, or with target = monte-carlo or monte-carlo-first")
    if s.follow is not None and s.epsilon and (s.monte_carlo or s.n_step > 1 or s.td_lambda):
        raise SwingyError("follow needs epsilon = 0, except for one-step TD")
    return s
