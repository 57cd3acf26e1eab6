"""From what a user gave to whole, checked settings."""

from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin

from pydantic import ValidationError

from swingy_jax.callback_learners.one_seed import DEFAULT_MAX_TREES
from swingy_jax.config.settings import conflicts
from swingy_jax.config.settings.effects import idle
from swingy_jax.config.settings.kinds import Written, explain
from swingy_jax.config.settings.model import BUILT_IN, MAX_TREES_IN_PLAY, NESTED, SCHEDULED, Settings
from swingy_jax.config.settings.names import check_name, meaning
from swingy_jax.core import plugins
from swingy_jax.core.errors import SwingyError, as_number
from swingy_jax.envs import catalog
from swingy_jax.envs.swingy.rules import MIN_SPACING

_PYTHON_GAMES, _SNAPSHOTS_FOR_VALUES = 100, 20


def describe(name: str) -> str:
    """A setting's meaning, choices and default, in a line."""
    field = Settings.model_fields[name]
    choices = f" One of {', '.join(get_args(field.annotation))}." if get_origin(field.annotation) is Literal else ""
    default = _DEPENDENT.get(name) or str(field.default).lower().strip("()").replace(" ", "") or "none"
    return f"{field.description}{choices} Default: {default}."


def _gathered(given: Mapping[str, object], strict: bool) -> Written:
    """With names looked up, and `learner.x` and `env.x` in their dicts."""
    values: Written = {field: {} for field in NESTED.values()}
    for name, value in given.items():
        check_name(name)
        prefix, _, rest = name.partition(".")
        named = isinstance(value, plugins.Unregistered) or (
            isinstance(as_number(value), str) and (not strict or plugins.find(str(value)))
        )
        if rest:
            values[NESTED[prefix]][rest] = value
        elif name in BUILT_IN or name == "follow" or (name in SCHEDULED and named):
            values[name] = meaning(name, value, strict)
        else:
            values[name] = value
    if values["learner_settings"] and values.get("learner") is None:
        raise SwingyError(
            f"learner.{min(values['learner_settings'])} has no effect here: it needs a learner of your own"
        )
    if values["env_settings"] and values.get("env", "swingy") == "swingy":
        raise SwingyError(f"env.{min(values['env_settings'])} has no effect here: it needs another env")
    return values


def _users_learner(learner: Any, given: Written) -> Written:
    """An `sj.Learner` gets its settings now, and all its fields become settings."""
    if learner is None or isinstance(learner, plugins.Unregistered) or hasattr(learner, "action_callback"):
        return {}
    from swingy_jax.config.settings import fields
    from swingy_jax.learners.protocol import Learner  # not at the top, where it would make `--help` import JAX

    if not issubclass(learner if isinstance(learner, type) else type(learner), Learner):
        raise SwingyError(f"a learner is an sj.Learner, or a class with action_callback, not {learner!r:.60}")
    learner = fields.configured(learner, given)
    return {"learner": learner, "learner_settings": fields.settings_of(learner)}


def resolve(given: Mapping[str, object], strict: bool = True) -> Settings:
    """Check settings and fill in the rest. Unless `strict`, things of the user's own stay mere names."""
    values = _gathered(given, strict)
    # A stored learner in JAX always has this setting, and one in plain Python never does.
    if isinstance(values.get("learner"), plugins.Unregistered) and "parallel_games" not in given:
        values["learner"] = plugins.UnregisteredClass(values["learner"].name)
    # In the same way, only an optimiser with a step size of its own is stored with no alpha.
    if isinstance(values.get("optimizer"), plugins.Unregistered) and "alpha" not in given:
        values["optimizer"] = plugins.UnregisteredOptimizer(values["optimizer"].name)
    values |= _users_learner(values.get("learner"), values["learner_settings"])
    if (env := values.get("env", "swingy")) != "swingy":
        suggested = getattr(catalog.make_env(env, values["env_settings"]), "defaults", {}) if strict else {}
        values = {"features": "observation"} | suggested | values
    try:
        settings = Settings(**values)
    except ValidationError as error:
        raise SwingyError(explain(error)) from None
    defaults = {name: value for name, value in _dependent_defaults(settings).items() if values.get(name) is None}
    settings = settings.model_copy(update=defaults | {"gravities": tuple(sorted(settings.gravities))})
    # A preset's floor gives way to a lower start.
    floors = {
        f"{name}_final": min(getattr(settings, f"{name}_final"), start)
        for name in ("epsilon", "alpha")
        if not callable(start := getattr(settings, name))
    }
    # Idle settings go back to their defaults, so that no code needs to ask whether one applies.
    unused = {name: field.default for name, field in Settings.model_fields.items() if idle(settings, name)}
    conflicts.check(settings := settings.model_copy(update=floors | unused))
    return settings


_DEPENDENT = {
    "ticks": "1e7",
    "games": "none, or 100 for a learner in plain Python",
    "max_ticks": "the environment's own limit",
    "snapshots": "0, or 20 with metrics",
    "max_trees": "100,000; 1,000 for a learner in plain Python; 100 to follow a policy for a budget in ticks",
    "features": "engineered, or observation in another environment",
    "bins": "the features' own",
    "alpha": "0.1 for a table or tiles, else 0.001",
    "eval_games": "1,536 to 4,096, by the budget; 256 for a learner in plain Python",
    "eval_max_trees": "100 to 1,000, by the budget",
    "eval_ticks": "none if eval_games is given; else 1e6, less for a slow learner and more for a large budget",
    "eval_ticks_high_gravity": "none if eval_games or eval_ticks is given; else a share of a short run's ticks",
    "evaluations": "9 from about 25 million ticks, else 0",
}


def _dependent_defaults(settings: Settings) -> Written:
    games = settings.games or (_PYTHON_GAMES if settings.in_python and not settings.ticks else None)
    ticks = None if games else settings.ticks or 10_000_000
    # A good policy's first game at gravity 4 would take all the ticks, and leave none for gravity 1.
    max_trees = DEFAULT_MAX_TREES if settings.in_python else 100 if ticks and settings.follow is not None else 100_000
    return {
        "ticks": ticks,
        "games": games,
        "snapshots": _SNAPSHOTS_FOR_VALUES if settings.metrics else 0,
        "max_trees": min(max_trees, MAX_TREES_IN_PLAY // settings.parallel_games),
        "alpha": 0.1 if settings.sparse else 0.001,
        **_evaluation_defaults(settings, ticks or 500 * (games or 0)),
    }


def _evaluation_defaults(settings: Settings, training_ticks: int) -> Written:
    """A million ticks are enough for the best policy to die 1,500 times at gravity 1. Slow learners get fewer."""
    if settings.in_python or settings.features == "pixels" or not settings.on_swingy:
        fewest_ticks, fewest_at_high_gravity = 100_000, 25_000
    elif settings.model == "network":
        fewest_ticks, fewest_at_high_gravity = 500_000, 100_000
    else:
        fewest_ticks, fewest_at_high_gravity = 1_000_000, 100_000
    ticks = training_ticks // 20  # a long training can afford a twentieth more for each gravity
    trees = ticks // MIN_SPACING
    cap = min(max(trees // 1024, 100), 1000)
    bound = max(ticks, fewest_ticks)
    # Even a poor policy uses up a high gravity's bound, and a short run would spend most of its time there.
    high_gravity_bound = max(training_ticks // 4, fewest_at_high_gravity)
    is_short = high_gravity_bound < bound and not settings.model_fields_set & {"eval_games", "eval_ticks"}
    return {
        "eval_games": 256 if settings.in_python else min(max(trees // cap, 1536), 4096),
        "eval_max_trees": cap,
        # Games that are asked for by number are all played. So are those of a run that was stored with no bound.
        "eval_ticks": None if "eval_games" in settings.model_fields_set else bound,
        "eval_ticks_high_gravity": high_gravity_bound if is_short and len(settings.gravities) > 1 else None,
        "evaluations": 9 if trees >= 50 * 1024 else 0,
    }
