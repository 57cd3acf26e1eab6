"""A finished study, in memory or in a folder.

Its tables and figures come from later packages, which are slow to import, so each method imports its own.
"""

import dataclasses
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from swingy_jax.callback_learners import pool
from swingy_jax.config.settings.names import OPTIMAL
from swingy_jax.config.study import Study, Variant
from swingy_jax.core.devices import working_on
from swingy_jax.core.errors import SwingyError, checked_number, unknown
from swingy_jax.core.files import command_line, csv_text
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.policies.kinds import Policy
from swingy_jax.provenance.fingerprint import Change
from swingy_jax.runs.archive import Archive
from swingy_jax.runs.folder import Folder
from swingy_jax.runs.shards import Shard
from swingy_jax.solver import solve
from swingy_jax.studies import building, restoring
from swingy_jax.studies.identity import change_in, refuse
from swingy_jax.studies.placement import each_working_on, suited_device
from swingy_jax.studies.retraining import SEEDS_TO_COMPARE, snapshots_again, trains_alike
from swingy_jax.studies.variant_results import FIELDS, Results
from swingy_jax.studies.warm_start import WarmStart
from swingy_jax.training.experiment import Experiment
from swingy_jax.training.policy import LearnedPolicy
from swingy_jax.training.records import within

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from swingy_jax.plots.drawing import UsersAxes

_USUAL_SNAPSHOTS = 20


def _several(names: str | Sequence[str] | None) -> list[str]:
    if names is None:
        return []
    return list(names) if isinstance(names, list | tuple) else [names]  # type: ignore[list-item]


def is_optimal(source: object) -> bool:
    return isinstance(source, str) and source.strip().lower() == OPTIMAL


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A finished study: its results, its policies, and tables and figures of them."""

    study: Study
    shards: Sequence[Shard]
    path: Path | None = None

    def __repr__(self) -> str:
        where = f" in {self.path}" if self.path else ""
        return f"<Run {self.study.name!r}: {len(self.variants)} variant(s) × {len(self.seeds)} seed(s){where}>"

    @functools.cached_property
    def variants(self) -> list[str]:
        return [variant.name for variant in self.study.variants]

    @property
    def seeds(self) -> range:
        return self.study.seeds

    @functools.cached_property
    def summary(self) -> list[Mapping[str, object]]:
        """The rows of summary.csv."""
        return [row for name in self.variants for row in self.results(name).summary()]

    @functools.cached_property
    def archive(self) -> Archive:
        return Archive(self.study, self.shards, self.path)

    def variant(self, name: str | None = None) -> Variant:
        if name is None and len(self.variants) > 1:
            raise SwingyError(f"this run has {len(self.variants)} variants; choose one, such as {self.variants[0]!r}")
        if name is not None and name not in self.variants:
            raise SwingyError(unknown("variant", name, self.variants))
        return self.study.variants[0 if name is None else self.variants.index(name)]

    def results(self, variant: str | None = None) -> Results:
        """One variant's curves and evaluations, as arrays whose first axis is the seed."""
        chosen = self.variant(variant)
        return Results(chosen, **self.archive.columns(chosen, FIELDS), metrics=self.archive.metrics(chosen))

    def _checked_seeds(self, seeds: Sequence[int]) -> list[int]:
        if missing := [seed for seed in seeds if seed not in self.seeds]:
            raise SwingyError(f"this run has seeds {self.seeds[0]} to {self.seeds[-1]}, not {missing[0]}")
        return [int(seed) for seed in seeds]

    def sound_seeds(self, variant: str | None, seeds: Sequence[int] | None) -> list[int]:
        # Those given, none of which may have diverged, or else all that didn't.
        results = self.results(variant)
        for seed in self._checked_seeds(seeds or ()):
            if results.diverged[row := self.seeds.index(seed)]:
                raise SwingyError(f"seed {seed} diverged at tick {results.ticks[row]:,.0f}, so it has no policy")
        if results.diverged.all():
            raise SwingyError("every seed diverged, so there is no policy")
        return list(seeds or results.seed[~results.diverged].tolist())

    def policies(self, variant: str | None = None, seeds: Sequence[int] | None = None) -> Iterator[tuple[int, Any]]:
        """Each seed with its policy, in the order stored. By default, all the seeds that didn't diverge."""
        seeds, chosen = self.sound_seeds(variant, seeds), self._usable(variant, training=False)
        if chosen.settings.in_python:
            yield from ((seed, self._python_learner(chosen, seed, 1.0)) for seed in seeds)
            return
        make = restoring.policy_maker(chosen, self._owner)
        for seed, arrays in self.archive.records(chosen, seeds, "policy/"):
            yield seed, make(within("policy", arrays))

    def _usable(self, name: str | None, training: bool) -> Variant:
        """With the user's own things, which must be the ones that made it."""
        variant = with_teacher(restoring.looked_up(self.variant(name), training))
        if (change := change_in(variant, training or variant.settings.in_python)) is None:
            return variant
        # A learner in plain Python is always trained again, and held to its curve then.
        if change.certain or not (variant.settings.in_python or self._trains_alike(name, change)):
            refuse(change, repr(str(self.path or self.study.name)))
        return variant

    def _trains_alike(self, name: str | None, change: Change) -> bool:
        variant = with_teacher(restoring.looked_up(self.variant(name), training=True))
        if (variant.id, change.now) not in self._harmless_changes:
            seeds, experiment = self.seeds[:SEEDS_TO_COMPARE], building.experiment_of(variant, object())
            stored = [record for _, record in self.archive.records(variant, seeds)]
            with working_on(suited_device(self.study)):
                if not trains_alike(variant, experiment, warm_start(variant, experiment, seeds), stored):
                    return False
            self._harmless_changes.add((variant.id, change.now))
        return True

    @functools.cached_property
    def _harmless_changes(self) -> set[tuple[int, str]]:
        return set()

    def _python_learner(self, variant: Variant, seed: int, share: float) -> Any:
        curve = self.results(variant.name).curve[self.seeds.index(seed)]
        return pool.trained(building.python_job(variant, seed), share, curve)

    def policy(self, seed: int | None = None, variant: str | None = None, at: float | None = None) -> Any:
        """The greedy policy of `seed`, or of the first that didn't diverge. A learner in plain Python is its own.

        `at` is a share of the budget. Unless a snapshot was kept there, the seed is trained again that far.
        """
        at = None if at is None else checked_number("at", at, 0, 1)
        if at is None or at == 1:
            return next(self.policies(variant, self.sound_seeds(variant, None)[:1] if seed is None else [seed]))[1]
        if seed is None:
            seed = self.seeds[int(self.results(variant).diverged.argmin())]
        if self.variant(variant).settings.in_python:
            return self._python_learner(self._usable(variant, training=True), self._checked_seeds([seed])[0], at)
        for _, _, policy in self._at_shares(variant, [seed], [at]):
            return policy
        raise SwingyError(f"seed {seed} had diverged by {100 * at:g}% of its training, so it has no policy there")

    def snapshots(
        self, variant: str | None = None, seeds: Sequence[int] | None = None
    ) -> Iterator[tuple[int, int, Any]]:
        """(seed, tick, policy) along each seed's training, up to any divergence: those that were kept, or else 20."""
        if self.variant(variant).settings.in_python:
            raise SwingyError("a learner in plain Python has no snapshots; use run.policy(at=...)")
        count = self.variant(variant).settings.snapshots or _USUAL_SNAPSHOTS
        return self._at_shares(variant, self.seeds if seeds is None else seeds, [(n + 1) / count for n in range(count)])

    def _at_shares(self, name: str | None, seeds: Sequence[int], shares: list[float]) -> Iterator[tuple[int, int, Any]]:
        seeds, kept = self._checked_seeds(seeds), building.timetable_of(self.variant(name)).snapshots
        stages = [stage for share in shares for stage, at in enumerate(kept) if abs(at - share) < 1e-9]
        variant = self._usable(name, training=len(stages) < len(shares))
        records, make = self.archive.records(variant, seeds, "snapshot"), restoring.policy_maker(variant, self._owner)
        if len(stages) < len(shares) and seeds:
            experiment, stages = building.experiment_of(variant, self._owner), list(range(len(shares)))
            start = warm_start(variant, experiment, seeds)
            stored = self.results(name).curve
            curves = {seed: stored[self.seeds.index(seed)] for seed in seeds}
            building.check_signature(variant, {"init": start.signature} if start else {})
            again = each_working_on(
                suited_device(self.study), snapshots_again(variant, experiment, start, curves, shares)
            )
            records = ((int(record["seed"]), record) for record in again)
        for seed, record in records:
            for stage in (stage for stage in stages if not np.isnan(record["snapshot_ticks"][stage])):
                arrays = {path: array[stage] for path, array in within("snapshots", record).items()}
                yield seed, int(record["snapshot_ticks"][stage]), make(arrays)

    def save(self, folder: str | os.PathLike[str]) -> Self:
        """Write this run to a new run folder, and give the run that is there."""
        target = Folder(Path(folder))
        with target.creating() as scratch:
            for shard in self.shards:
                scratch.write_shard("finished", shard.read())
            if self.path and (self.path / "sources").is_dir():
                (self.path / "sources").copy(scratch.path / "sources")
            scratch.finish(self.study.with_variants(map(with_teacher, self.study.variants)), csv_text(self.summary))
        return dataclasses.replace(self, shards=target.finished_shards(), path=target.path)

    def table(self) -> DataFrame:
        """A row for each variant and seed: summary.csv's columns, and one for each setting that varies."""
        from swingy_jax.analysis.frames import table

        return table(self)

    def curves(self, metric: str | Sequence[str] | None = None) -> DataFrame:
        """In long form: variant, seed, tick, game, gravity, metric, value, and the settings that vary.

        `value_error` and `value_bias` take an exact solve, so they are there only if named here or in `metrics`.
        """
        from swingy_jax.analysis.frames import long_curves

        return long_curves(self, _several(metric))

    def compare(self) -> DataFrame:
        """A row for each measure and pair of variants: measure, better, worse, difference, low, high and clear.

        Variants are compared seed by seed, and only if they played the same game. A difference is `clear` if its
        interval, which allows for the number of rows, leaves out 0.
        """
        from swingy_jax.analysis.frames import differences

        return differences(self)

    def scores(self) -> dict[str, np.ndarray]:
        """For each learner, [seeds, tasks]: its final greedy policy's share of each task's exact optimum."""
        from swingy_jax.reports.tasks import scoreboard_of

        return scoreboard_of(self).scores

    @property
    def tasks(self) -> list[str]:
        """The names of the columns of `scores`."""
        from swingy_jax.reports.tasks import scoreboard_of

        return [task.name for task in scoreboard_of(self).tasks]

    def plot(
        self,
        metric: str | None = None,
        *,
        variants: str | Sequence[str] | None = None,
        by: str | None = None,
        gravity: int | None = None,
        ax: UsersAxes = None,
    ) -> Figure:
        """One metric over training, `by` "games" or "ticks". With none, the learning curve beside the optimum.

        Other figures are "seeds", "sensitivity", "heat_map", "causes", and the homework's "score_by_game" and "passed".
        A run of several tasks has "tasks", "interquartile_mean", "chance_of_improvement" and "performance_profile".
        `ax` is a Matplotlib Axes for each panel. A single one gets the lowest gravity, or the `gravity` given.
        """
        from swingy_jax.analysis.comparison import Comparison
        from swingy_jax.plots.catalog import plot
        from swingy_jax.plots.layout import Layout
        from swingy_jax.plots.task_figures import TASK_PLOTS, plot_tasks
        from swingy_jax.reports.tasks import scoreboard_of

        if isinstance(metric, str) and metric in TASK_PLOTS:
            return plot_tasks(scoreboard_of(self, _several(variants)), metric, ax)
        chosen = [self.variant(name).name for name in _several(variants) or self.variants]
        return plot(Layout(Comparison([self], chosen), ax, gravity), metric, by)

    def __str__(self) -> str:
        from swingy_jax.reports.digest import digest

        return f"{self!r}\n{digest(self)}"

    def _repr_html_(self) -> str:
        from swingy_jax.analysis.tables import as_html
        from swingy_jax.reports.digest import digest_parts

        return as_html([repr(self).strip("<>"), *digest_parts(self)])

    @functools.cached_property
    def _owner(self) -> object:
        return object()


RunSource = Run | str | os.PathLike[str]


def with_teacher(variant: Variant) -> Variant:
    """With the policy itself in place of a run to `follow`, so that changes to that run's folder don't matter."""
    follow = variant.settings.follow
    if isinstance(follow, Run) or (isinstance(follow, str) and follow != OPTIMAL):
        follow = restoring.kept_policy(follow) or load_run(follow).policy()
    if isinstance(follow, LearnedPolicy):  # a pupil's policy is its own teacher's
        follow = getattr(follow.experiment.learner, "follow", None) or follow
    return dataclasses.replace(variant, settings=variant.settings.model_copy(update={"follow": follow}))


def warm_start(variant: Variant, experiment: Experiment, seeds: Sequence[int]) -> WarmStart | None:
    init = variant.settings.init
    return None if init is None else WarmStart(load_run(init), variant, experiment, seeds)


def load_run(source: RunSource) -> Run:
    """Open a run folder."""
    if isinstance(source, Run):
        return source
    if not isinstance(source, str | os.PathLike):
        raise SwingyError(f"expected a run or a run folder, not {source!r:.60}")
    folder = Folder(Path(source))
    if not folder.manifest()["finished"]:
        hint = command_line(["swingy", "train", "--resume", "--out", str(folder.path)])
        raise SwingyError(f"{folder.path} has not finished; go on with: {hint}")
    return Run(folder.study(), folder.finished_shards(), folder.path)


def load_policy(
    source: RunSource,
    seed: int | None = None,
    variant: str | None = None,
    rules: Rules | Mapping[str, object] | None = None,
) -> Policy:
    """A run's greedy policy, or with "optimal" the best one under `rules`."""
    if is_optimal(source):
        return solve(Rules.of(rules)).policy
    return load_run(source).policy(seed, variant)
