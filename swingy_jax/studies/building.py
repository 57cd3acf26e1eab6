"""From a variant's settings to what training takes: an `Experiment` and a `Timetable`. Settings go no further."""

import hashlib
from typing import Any

import numpy as np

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
    s, even_points = variant.settings, variant.conventions.even_points
    round_ticks = s.parallel_games * (s.window if s.learner is None else getattr(s.learner, "window", 1))
    points = s.curve_points if even_points or s.ticks else min(s.curve_points, max(s.games or 0, _USUAL_POINTS))
    return Timetable(
        rounds=-(-s.ticks // round_ticks) if s.ticks else None,
        games=s.games,
        round_ticks=round_ticks,
        curve_points=points,
        eval_games=s.eval_games,
        eval_max_trees=s.eval_max_trees,
        eval_ticks=s.eval_ticks,
        evaluations=s.evaluations,
        snapshots=tuple((number + 1) / s.snapshots for number in range(s.snapshots)),
        even_points=even_points,
        window=round_ticks // s.parallel_games,
    )


def env_of(s: Settings) -> Any:
    return SwingyEnv.of(s.rules) if s.on_swingy else make_env(s.env, s.env_settings, s.max_ticks)


def _followed(s: Settings, env: Any) -> Any:
    if isinstance(s.follow, str):
        assert s.follow == OPTIMAL, "a run folder is replaced by its policy before this"
        return solve(s.rules).policy if s.on_swingy else solve(env=env, gamma=s.gamma).policy
    if isinstance(s.follow, Policy):
        if s.follow.history > 1:
            raise SwingyError("follow needs a policy of one observation, not of stacked frames")
    elif s.follow is not None and s.on_swingy:
        as_policy(s.follow, s.parallel_games)
    elif s.follow is not None:
        check_batched(s.follow, feature_choice.sample(s, env), f"the policy {plugins.name_of(s.follow)}")
    return s.follow


def experiment_of(variant: Variant, owner: object) -> Experiment:
    """Users' code is traced anew for each `owner`. Whatever tracing can find wrong is refused here."""
    s, timetable = variant.settings, timetable_of(variant)
    env = env_of(s)
    learner = s.learner or built_in_learner(s, env.num_actions, _followed(s, env))
    users_things = s.users_things()
    experiment = Experiment(
        learner,
        env,
        budget=float(timetable.budget),
        games=s.games,
        parallel_games=s.parallel_games,
        features=feature_choice.choose_features(s, env, flat=variant.conventions.flat_images),
        history=pixels.STACKED if s.features == "pixels" else 1,
        curve_points=timetable.curve_points,
        counts_games=s.epsilon_decay == "glie" or not {"learner", "exploration", *SCHEDULED}.isdisjoint(users_things),
        pauses=bool(s.games and (s.snapshots or not learner.uses_valid)),
        swing_first=s.swing_first,
        bootstrap_from_death=s.bootstrap_from_death,
        shaping=s.shaping,
        owner=owner if users_things or s.follow else None,
    ).checked()
    if experiment.round_ticks > MAX_BATCH:
        raise SwingyError(f"the learner's window × parallel_games must be at most {MAX_BATCH:,}")
    return experiment


def python_job(variant: Variant, seed: int) -> PythonJob:
    s, points = variant.settings, timetable_of(variant).curve_points
    assert s.games
    return PythonJob(
        variant.id,
        seed,
        s.learner,
        s.learner_settings,
        s.rules,
        s.games,
        points,
        s.eval_games,
        s.eval_max_trees,
        s.eval_ticks,
    )


def policy_of(variant: Variant, experiment: Experiment, arrays: dict[str, Any], origin: str) -> LearnedPolicy:
    """A policy that was trained through `sj.Env` is still one for this game, under that environment's rules."""
    s, wrapped = variant.settings, type(variant.settings.env) is Env
    rules = s.env.default_params.replace(**s.env_settings) if wrapped else s.rules
    return LearnedPolicy(arrays, experiment, rules.replace(max_trees=NO_CAP), s.on_swingy or wrapped, origin)


def digest_of(arrays: dict[str, Any]) -> bytes:
    return hashlib.sha256(b"".join(np.asarray(arrays[name]).tobytes() for name in sorted(arrays))).digest()


def signature_of(variant: Variant, experiment: Experiment) -> dict[str, list[float]]:
    """For each thing of the user's own that a stored policy depends on, numbers that change when it does."""
    s, found = variant.settings, {}
    if not isinstance(s.features, str):
        found["features"] = feature_choice.signature(experiment.features, feature_choice.sample(s, experiment.env))  # type: ignore[arg-type]
    if not isinstance(s.env, str) and hasattr(experiment.env, "signature"):
        found["env"] = experiment.env.signature
    if callable(s.follow) and not isinstance(s.follow, LearnedPolicy):
        seen = feature_choice.sample(s, experiment.env)[:_SIGNED_ROWS]
        actions = np.broadcast_to(s.follow(seen), len(seen)).astype(np.int32)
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
