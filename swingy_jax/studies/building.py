"""From a variant's settings to what training takes: an `Experiment` and a `Timetable`. Settings go no further."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from jax import Array

from swingy_jax.callback_learners.pool import PythonJob
from swingy_jax.config.settings import Settings
from swingy_jax.config.settings.model import SCHEDULED
from swingy_jax.config.settings.names import OPTIMAL
from swingy_jax.config.study import Variant
from swingy_jax.core import plugins
from swingy_jax.core.errors import SwingyError
from swingy_jax.envs.catalog import make_env
from swingy_jax.envs.swingy.env import Env
from swingy_jax.envs.swingy.rules import NO_CAP
from swingy_jax.envs.swingy.vec_env import SwingyEnv
from swingy_jax.features import pixels
from swingy_jax.features.encodings import Features
from swingy_jax.policies.checking import check_batched
from swingy_jax.policies.kinds import Policy, as_policy
from swingy_jax.solver import solve
from swingy_jax.studies import feature_choice
from swingy_jax.studies.algorithms import built_in_learner
from swingy_jax.training.experiment import Experiment
from swingy_jax.training.policy import LearnedPolicy
from swingy_jax.training.timetable import MAX_BATCH, Timetable

_USUAL_POINTS = Settings.model_fields["curve_points"].default
_SIGNED_ROWS = 512


def timetable_of(variant: Variant) -> Timetable:
    settings, even_points = variant.settings, variant.conventions.even_points
    round_ticks = settings.parallel_games * (
        settings.window if settings.learner is None else getattr(settings.learner, "window", 1)
    )
    points = (
        settings.curve_points
        if even_points or settings.ticks
        else min(settings.curve_points, max(settings.games or 0, _USUAL_POINTS))
    )
    return Timetable(
        rounds=-(-settings.ticks // round_ticks) if settings.ticks else None,
        games=settings.games,
        round_ticks=round_ticks,
        curve_points=points,
        eval_games=settings.eval_games,
        eval_max_trees=settings.eval_max_trees,
        eval_bounds=settings.eval_bounds,
        evaluations=settings.evaluations,
        snapshots=tuple((number + 1) / settings.snapshots for number in range(settings.snapshots)),
        even_points=even_points,
        window=round_ticks // settings.parallel_games,
    )


def env_of(settings: Settings) -> Any:
    return (
        SwingyEnv.of(settings.rules)
        if settings.on_swingy
        else make_env(settings.env, settings.env_settings, settings.max_ticks)
    )


def _followed(settings: Settings, env: Any) -> Any:
    if isinstance(settings.follow, str):
        assert settings.follow == OPTIMAL, "a run folder is replaced by its policy before this"
        return solve(settings.rules).policy if settings.on_swingy else solve(env=env, gamma=settings.gamma).policy
    if isinstance(settings.follow, Policy):
        if settings.follow.history > 1:
            raise SwingyError("follow needs a policy of one observation, not of stacked frames")
    elif settings.follow is not None and settings.on_swingy:
        as_policy(settings.follow, settings.parallel_games)
    elif settings.follow is not None:
        check_batched(
            settings.follow, feature_choice.sample(settings, env), f"the policy {plugins.name_of(settings.follow)}"
        )
    return settings.follow


def experiment_of(variant: Variant, owner: object) -> Experiment:
    """Users' code is traced anew for each `owner`. Whatever tracing can find wrong is refused here."""
    settings, timetable = variant.settings, timetable_of(variant)
    env = env_of(settings)
    learner = settings.learner or built_in_learner(settings, env.num_actions, _followed(settings, env))
    users_things = settings.users_things()
    experiment = Experiment(
        learner,
        env,
        budget=float(timetable.budget),
        games=settings.games,
        parallel_games=settings.parallel_games,
        features=feature_choice.choose_features(settings, env, flat=variant.conventions.flat_images),
        history=pixels.STACKED if settings.features == "pixels" else 1,
        curve_points=timetable.curve_points,
        counts_games=settings.epsilon_decay == "glie"
        or not {"learner", "exploration", *SCHEDULED}.isdisjoint(users_things),
        pauses=bool(settings.games and (settings.snapshots or not learner.uses_valid)),
        swing_first=settings.swing_first,
        bootstrap_from_death=settings.bootstrap_from_death,
        shaping=settings.shaping,
        rewrites=variant.conventions.rewrites,
        owner=owner if users_things or settings.follow else None,
    ).checked()
    if experiment.round_ticks > MAX_BATCH:
        raise SwingyError(f"the learner's window × parallel_games must be at most {MAX_BATCH:,}")
    return experiment


def python_job(variant: Variant, seed: int) -> PythonJob:
    settings, points = variant.settings, timetable_of(variant).curve_points
    assert settings.games
    return PythonJob(
        variant.id,
        seed,
        settings.learner,
        settings.learner_settings,
        settings.rules,
        settings.games,
        points,
        settings.eval_games,
        settings.eval_max_trees,
        settings.eval_bounds,
    )


def policy_of(variant: Variant, experiment: Experiment, arrays: dict[str, Array], origin: str) -> LearnedPolicy:
    """A policy that was trained through `sj.Env` is still one for this game, under that environment's rules."""
    settings, wrapped = variant.settings, type(variant.settings.env) is Env
    rules = settings.env.default_params.replace(**settings.env_settings) if wrapped else settings.rules
    return LearnedPolicy(arrays, experiment, rules.replace(max_trees=NO_CAP), settings.on_swingy or wrapped, origin)


def digest_of(arrays: Mapping[str, Array | np.ndarray]) -> bytes:
    return hashlib.sha256(b"".join(np.asarray(arrays[name]).tobytes() for name in sorted(arrays))).digest()


def signature_of(variant: Variant, experiment: Experiment) -> dict[str, list[float]]:
    """For each thing of the user's own that a stored policy depends on, numbers that change when it does."""
    settings, found = variant.settings, {}
    if not isinstance(settings.features, str):
        assert isinstance(experiment.features, Features)
        sample = feature_choice.sample(settings, experiment.env)
        found["features"] = feature_choice.signature(experiment.features, sample)
    if not isinstance(settings.env, str) and hasattr(experiment.env, "signature"):
        found["env"] = experiment.env.signature
    if callable(settings.follow) and not isinstance(settings.follow, LearnedPolicy):
        seen = feature_choice.sample(settings, experiment.env)[:_SIGNED_ROWS]
        actions = np.broadcast_to(settings.follow(seen), len(seen)).astype(np.int32)
        found["follow"] = list(map(float, digest_of({"": actions})[:8]))
    return found


def check_signature(variant: Variant, now: dict[str, list[float]]) -> None:
    for name in variant.signature.keys() & now.keys():
        before = variant.signature[name]
        if len(now[name]) != len(before) or not np.allclose(now[name], before, rtol=1e-4, atol=1e-4):
            what = f"{name} {variant.plain()[name]!r} " + (
                "are not the ones" if name == "features" else "is not the one"
            )
            raise SwingyError(f"the {what} that this run was trained with")
