"""Finding every mistake that tracing or arithmetic can, before any work starts."""

import dataclasses

from swingy_jax.callback_learners import pool
from swingy_jax.config.study import Study, Variant
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.resources import free_host_memory
from swingy_jax.core.struct import bytes_of
from swingy_jax.studies import building
from swingy_jax.studies.pools import Prepared
from swingy_jax.studies.run import warm_start, with_teacher
from swingy_jax.training import episodes, metrics, planning
from swingy_jax.training.program import policy_shapes

# Results are stacked, read back, summed and drawn, each of which makes a copy.
_COPIES_OF_CURVES, _COPIES_OF_POLICIES = 6, 2


def _prepared(variant: Variant, seeds: range, owner: object) -> Prepared:
    if variant.settings.in_python:
        pool.check_learner(variant.settings.learner, variant.settings.learner_settings)
        return Prepared(variant, None)
    variant = with_teacher(variant)
    experiment = building.experiment_of(variant, owner)
    planning.check_memory(experiment.config)
    start = warm_start(variant, experiment, seeds)
    signature = building.signature_of(variant, experiment) | ({"init": start.signature} if start else {})
    building.check_signature(variant, signature)
    return Prepared(dataclasses.replace(variant, signature=signature), experiment, start)


def _bytes_kept(prepared: Prepared, in_memory: bool) -> int:
    """For one seed."""
    (variant, experiment, _), timetable = prepared, building.timetable_of(prepared.variant)
    counts = len(metrics.COLUMNS) * (timetable.curve_points + 1) + len(episodes.COUNTS) * (timetable.evaluations + 1)
    curves = 8 * len(variant.settings.gravities) * counts
    if experiment is None:
        return _COPIES_OF_CURVES * curves
    curves += 4 * timetable.curve_points * (len(experiment.description.metrics) + 1)
    policies = bytes_of(policy_shapes(experiment.config)) * (1 + len(timetable.snapshots))
    return _COPIES_OF_CURVES * curves + _COPIES_OF_POLICIES * policies * in_memory


def _refuse_unread_features(study: Study, everything: list[Prepared]) -> None:
    """Only tracing shows whether a learner looks at them. Some variant must, and so must each that they label."""

    def reads(name: str, prepared: Prepared) -> bool:
        variant, experiment, _ = prepared
        return name in variant.settings.learner_settings or bool(experiment and experiment.reads_features)

    for name in sorted(study.written & {"features", "bins"}):
        labelled = [one for one in everything if any(part.startswith(f"{name}=") for part in one.variant.coordinates)]
        unread = next((one.variant for one in labelled if not reads(name, one)), None)
        if unread or not any(reads(name, one) for one in everything):  # which stops tracing at the first that does
            where = f"in variant {unread.name!r}" if unread else "here"
            raise SwingyError(f"{name} has no effect {where}: it needs a learner that reads spec.features")


def prepare(study: Study, in_memory: bool) -> list[Prepared]:
    everything, owner = [], object()
    for variant in study.variants:
        try:
            everything.append(_prepared(variant, study.seeds, owner))
        except SwingyError as error:
            if not variant.coordinates:
                raise
            raise SwingyError(f"variant {variant.name!r}: {error}") from error.__cause__
    _refuse_unread_features(study, everything)
    kept = len(study.seeds) * sum(_bytes_kept(ready, in_memory) for ready in everything)
    if kept > (free := free_host_memory()):
        advice = "fewer seeds, snapshots or curve_points"
        if in_memory:
            advice += ", or give `out` so that they go to disk"
        raise SwingyError(
            f"the results need {kept / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is free; use {advice}"
        )
    return everything
