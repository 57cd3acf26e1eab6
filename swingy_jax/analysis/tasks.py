"""Tasks, which are the different games that variants play, and scores as shares of each one's exact optimum."""

import dataclasses
import functools
import itertools
import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from swingy_jax.analysis import aggregates
from swingy_jax.analysis.statistics import Estimate
from swingy_jax.config.settings import Settings
from swingy_jax.config.study import Variant
from swingy_jax.config.suites import TASK, shapes_the_task
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.waiting import progress_bar
from swingy_jax.envs.catalog import make_env
from swingy_jax.envs.finite.vec_env import FiniteEnv
from swingy_jax.solver import quick_best_score
from swingy_jax.solver.best_return import best_return
from swingy_jax.studies.variant_results import Results

_SOLVES_AT_ONCE = 2  # each takes a core, and a few hundred megabytes
_MOST_COMPARED = 8
_SEPARATOR = ", "


@dataclasses.dataclass(frozen=True)
class Task:
    """Where a game draws one of several gravities, it is judged at the lowest, which is the hardest."""

    identity: str
    name: str = dataclasses.field(compare=False)
    in_suite: bool
    settings: Settings = dataclasses.field(compare=False, repr=False)

    @classmethod
    def of(cls, variant: Variant) -> Task:
        rules = {name: value for name, value in variant.plain().items() if shapes_the_task(name)}
        in_suite = [part.removeprefix(TASK) for part in variant.name.split(_SEPARATOR) if part.startswith(TASK)]
        settings = variant.settings
        if in_suite:
            name = in_suite[-1]
        elif settings.on_swingy:
            name = f"g{'+'.join(map(str, settings.gravities))}-gap{settings.gap}-jump{settings.jump_mean:g}"
        else:
            name = " ".join([rules["env"], *(f"{key}={value}" for key, value in rules.items() if key != "env")])
        # Two worlds of a user's own may have one name.
        identity = json.dumps([in_suite, rules, variant.signature.get("env")], sort_keys=True)
        return cls(identity, name, bool(in_suite), settings)

    def solve(self) -> float:
        """The best trees per death, or in a finite world the best mean return."""
        settings = self.settings
        if settings.on_swingy:
            best = quick_best_score(min(settings.gravities), settings.rules, math.inf)
        else:
            world = make_env(settings.env, settings.env_settings, settings.max_ticks)
            if not isinstance(world, FiniteEnv):
                raise SwingyError(f"the task {self.name!r} has no table to solve, so its optimum is not known")
            best = best_return(world)
        if not best or abs(best) < 1e-9:
            raise SwingyError(f"the optimum of the task {self.name!r} is 0, so a score can't be a share of it")
        return best


def optima_of(tasks: Sequence[Task]) -> list[float]:
    with ThreadPoolExecutor(_SOLVES_AT_ONCE) as threads:
        return list(progress_bar("solving", "tasks", threads.map(Task.solve, tasks), total=len(tasks)))


def share_of_optimum(figures: np.ndarray, optimum: float) -> np.ndarray:
    """A negative optimum is a cost, so twice that cost is a share of one half. A seed with no figure has 0."""
    if optimum > 0:
        return np.nan_to_num(np.maximum(figures / optimum, 0))
    return np.nan_to_num(optimum / np.minimum(figures, optimum))


def final_figures(results: Results) -> np.ndarray:
    """Each seed's final greedy figure: NaN if it diverged, and the trees that it passed if it never died."""
    return np.where(results.diverged, np.nan, results.performance[:, -1, 0])


@dataclasses.dataclass(frozen=True, eq=False)
class Scoreboard:
    """Every learner's results on every task."""

    tasks: list[Task]
    results: dict[str, list[Results]]  # for each learner, in the order of `tasks`

    @classmethod
    def of(cls, variants: Mapping[str, Results], study_name: str) -> Scoreboard:
        """Sort named results into learners and tasks. A learner with no name of its own takes the study's."""
        task_of = {name: Task.of(results.variant) for name, results in variants.items()}
        tasks = list(dict.fromkeys(task_of.values()))
        for learners in (_learners_by_name(task_of), _learners_by_settings(variants)):
            played = [Counter(task_of[name] for name in names) for names in learners.values()]
            if played and all(counts == Counter(tasks) for counts in played):
                break
        else:
            raise SwingyError("scores need each learner once on every task, as suite= or a grid of rules gives")
        results = {}
        for learner, names in learners.items():
            by_task = {task_of[name]: variants[name] for name in names}
            if len({len(on_task.seed) for on_task in by_task.values()}) > 1:
                raise SwingyError(f"scores need {learner or study_name!r} to have equally many seeds on every task")
            results[learner or study_name] = [by_task[task] for task in tasks]
        return cls(tasks, results)

    @property
    def is_suite(self) -> bool:
        return all(task.in_suite for task in self.tasks)

    @functools.cached_property
    def optima(self) -> list[float]:
        return optima_of(self.tasks)

    @functools.cached_property
    def scores(self) -> dict[str, np.ndarray]:
        """For each learner, [seeds, tasks]: the final greedy policy's share of the optimum."""
        scores = {}
        for learner, on_tasks in self.results.items():
            pairs = zip(on_tasks, self.optima, strict=True)
            scores[learner] = np.column_stack(
                [share_of_optimum(final_figures(results), best) for results, best in pairs]
            )
        return scores

    @functools.cached_property
    def interquartile_means(self) -> dict[str, Estimate]:
        """From the highest to the lowest."""
        means = {learner: aggregates.interquartile_mean(scores) for learner, scores in self.scores.items()}
        return dict(sorted(means.items(), key=lambda item: -item[1].value))

    @property
    def leaders(self) -> list[str]:
        """As many of the best as a figure can hold."""
        return list(self.interquartile_means)[:_MOST_COMPARED]

    @functools.cached_property
    def chances(self) -> dict[tuple[str, str], Estimate]:
        """For each two of the leaders, the chance that a seed of the higher beats a seed of the lower."""
        return {
            (higher, lower): aggregates.chance_of_improvement(self.scores[higher], self.scores[lower])
            for higher, lower in itertools.combinations(self.leaders, 2)
        }


def _learners_by_name(task_of: Mapping[str, Task]) -> dict[str, list[str]]:
    """The parts of a name that occur on every task name the learner: "SARSA" does, and "gap=170" doesn't."""
    tasks_with_part: dict[str, set[Task]] = {}
    for name, task in task_of.items():
        for part in name.split(_SEPARATOR):
            tasks_with_part.setdefault(part, set()).add(task)
    every_task = set(task_of.values())
    learners: dict[str, list[str]] = {}
    for name in task_of:
        parts = name.split(_SEPARATOR)
        kept = [part for part in parts if tasks_with_part[part] == every_task and not part.startswith(TASK)]
        if not kept and not all("=" in part for part in parts):
            return {}  # nothing says that variants named by hand are one learner
        learners.setdefault(_SEPARATOR.join(kept), []).append(name)
    return learners


def _learners_by_settings(variants: Mapping[str, Results]) -> dict[str, list[str]]:
    """Variants that differ only in their task are one learner, which is named by the words that their names share."""
    alike: dict[str, list[str]] = {}
    for name, results in variants.items():
        settings = results.variant.plain()
        learning = {key: settings[key] for key in settings if not (shapes_the_task(key) or key.startswith("eval_"))}
        alike.setdefault(json.dumps(learning, sort_keys=True), []).append(name)
    learners: dict[str, list[str]] = {}
    for names in alike.values():
        shared = " ".join(word for word in names[0].split() if all(word in name.split() for name in names)).strip(",:")
        learners[shared if shared and shared not in learners else " / ".join(names)] = names
    return learners
