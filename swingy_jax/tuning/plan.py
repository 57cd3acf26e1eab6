"""From what a user wrote to the trials and seeds of a tuning, with every mistake found before any training."""

import dataclasses
from collections.abc import Mapping

from swingy_jax.analysis.tasks import Task, optima_of
from swingy_jax.config.grids import MAX_RUNS, MAX_VARIANTS, load_study
from swingy_jax.config.searches import Choices, Range, Search, Trial, draw_trials, label, read_search
from swingy_jax.config.settings import canonical
from swingy_jax.config.settings.effects import lacks
from swingy_jax.config.settings.kinds import Written
from swingy_jax.config.settings.names import check_name
from swingy_jax.config.sources import STRUCTURE, settings_table
from swingy_jax.config.study import MAX_SEED, Variant
from swingy_jax.config.suites import shapes_the_task, tasks_of
from swingy_jax.core.errors import SwingyError, whole_number
from swingy_jax.tuning.objective import Objective, choose_objective

DEFAULT_COUNTS = {"trials": 64, "seeds": 8, "final_seeds": 32, "seed": 0}
OF_THE_TUNING = (*DEFAULT_COUNTS, "measure", "search", "variants")
"""What a tuning's file may hold beside what it hands on to both sweeps."""
FINAL_SEEDS_FROM = MAX_RUNS
"""After the search's first seed. However far the search grows, its seeds never reach these."""


@dataclasses.dataclass(frozen=True)
class Contender:
    """A variant to tune."""

    name: str
    fixed: Written
    search: Search
    trials: list[Trial]

    def trial_name(self, number: int) -> str:
        return f"{self.name}, trial {number + 1}"


@dataclasses.dataclass(frozen=True)
class Plan:
    shared: Written  # the top of the file
    options: Written  # which override the file, as a sweep's do
    contenders: list[Contender]
    seeds: range
    final_seeds: range
    objective: Objective


def describe_trial(trial: Trial) -> str:
    return ", ".join(f"{setting}={label(value)}" for setting, value in trial.items())


def _refuse_unfair(setting: str) -> None:
    if shapes_the_task(setting):
        raise SwingyError(f"{setting} can't be searched, since the easiest game would win; make tasks of it with suite")
    if setting in ("ticks", "games"):
        raise SwingyError(f"{setting} can't be searched, since the largest budget would win")
    if setting.startswith("eval_"):
        raise SwingyError(f"{setting} can't be searched, since it changes the measuring and not the learner")


def _contender(name: str, table: object, shared_search: Search, options: Written) -> Contender:
    """With no trials yet."""
    if not isinstance(table, Mapping):
        raise SwingyError(f"variant {name!r} must be a table of settings, not {table!r:.60}")
    written = {canonical(key): value for key, value in table.items()}
    try:
        search = shared_search | read_search(written.pop("search", {}))
    except SwingyError as error:
        raise SwingyError(f"variant {name!r}: {error}") from None
    if "grid" in written:
        raise SwingyError(f"variant {name!r} has a grid; in a tuning, list those values in its search")
    if unequal := written.keys() & {*DEFAULT_COUNTS, "measure"}:
        raise SwingyError(f"{min(unequal)} is the same for every variant, so it can't be set in variant {name!r}")
    fixed = settings_table(written, f"variant {name!r}", ("preset",))
    for setting in search:
        _refuse_unfair(setting)
        if setting in fixed or setting in options:
            raise SwingyError(f"variant {name!r} searches {setting}, so it can't also be given one value")
    return Contender(name, fixed, search, [])


def _extremes(search: Search) -> list[Trial]:
    """Trials that have every listed value, and both ends of every range, whether or not a drawn trial does."""
    top: Trial = {}
    for setting, values in search.items():
        if isinstance(values, Choices):
            top[setting] = values.values[0]
        else:
            top[setting] = int(values.high) if values.whole else float(values.high)
    extremes = [top]
    for setting, values in search.items():
        if isinstance(values, Choices):
            extremes += [top | {setting: value} for value in values.values[1:]]
        elif values.low != 0:  # a step size may not be 0, but no trial is drawn at the very end of a range from 0
            extremes.append(top | {setting: int(values.low) if values.whole else values.low})
    return extremes


def _as_set(variant: Variant, setting: str) -> object:
    """None if the setting has no effect on this variant."""
    settings = variant.plain()
    return settings.get(setting, settings.get(f"learner.{setting}"))


def _tried_out(contenders: list[Contender], shared: Written, options: Written) -> dict[str, list[Variant]]:
    """What the settings come to at the extremes of each contender's search, on every task. Mistakes are refused."""
    tables: dict[str, Written] = {}
    owners: list[str] = []
    for contender in contenders:
        for trial in _extremes(contender.search):
            name = f"{contender.name}, {describe_trial(trial)}"[:190] if trial else contender.name
            tables[f"{name} #{len(tables)}" if name in tables else name] = contender.fixed | trial
            owners += [contender.name] * len(tasks_of(shared.get("suite")))
    variants: dict[str, list[Variant]] = {}
    for owner, variant in zip(owners, load_study(shared | {"variants": tables}, options).variants, strict=True):
        variants.setdefault(owner, []).append(variant)
    return variants


def _fitted(contender: Contender, tried: list[Variant]) -> Search:
    """The search, in which the range of a setting that turned 8.0 into 8 holds only whole numbers."""
    search = dict(contender.search)
    for setting, values in search.items():
        taken = [value for variant in tried if (value := _as_set(variant, setting)) is not None]
        if not taken and setting != "preset":
            need = lacks(tried[0].settings, setting)
            reason = f": it needs {need}" if need else ""
            raise SwingyError(f"variant {contender.name!r} searches {setting}, which has no effect on it{reason}")
        if isinstance(values, Range) and values.whole is None and isinstance(taken[0], int | list):
            search[setting] = dataclasses.replace(values, whole=True)
    return search


def load_plan(content: Written, options: Written) -> Plan:
    """`content` is what a file holds, and `options` are settings that override it."""
    given: Written = DEFAULT_COUNTS | content
    shared = {key: value for key, value in content.items() if key not in OF_THE_TUNING}
    if "grid" in shared or "grid" in options:
        raise SwingyError("a tuning takes no grid: list values in a search, learners in variants, and games in a suite")
    for name in (*shared, *options):
        check_name(name, (*STRUCTURE, *OF_THE_TUNING))
    shared, options = settings_table(shared, "the settings", STRUCTURE), settings_table(options, "the options")
    count = whole_number("trials", given["trials"], 1, MAX_VARIANTS)
    seeds, final_seeds = (whole_number(name, given[name], 1, MAX_RUNS) for name in ("seeds", "final_seeds"))
    first = whole_number("seed", given["seed"], 0, MAX_SEED - FINAL_SEEDS_FROM - MAX_RUNS)

    named: object = content.get("variants", {shared["name"]: {}})
    if not isinstance(named, Mapping) or not named:
        raise SwingyError("variants must hold at least one table, such as [variants.greedy.search]")
    shared_search = read_search(content.get("search", {}))
    contenders = [_contender(str(name), table, shared_search, options) for name, table in named.items()]
    if not any(contender.search for contender in contenders):
        raise SwingyError("there is nothing to tune; give a search, such as search = {alpha = {low = 0.01, high = 1}}")

    tried = _tried_out(contenders, shared, options)
    every_variant = [variant for variants in tried.values() for variant in variants]
    if any(variant.settings.init is not None for variant in every_variant):
        raise SwingyError("a tuning takes no init, since that run has nothing for the fresh seeds to start from")
    objective = choose_objective(content.get("measure"), every_variant, "suite" in shared)
    if objective.in_training and any("max_trees" in contender.search for contender in contenders):
        raise SwingyError(f"max_trees can't be searched for the best {objective.measure}, since it caps that score")

    for place, contender in enumerate(contenders):
        search = _fitted(contender, tried[contender.name])
        contenders[place] = dataclasses.replace(contender, search=search, trials=draw_trials(search, count))
    variant_count = sum(len(contender.trials) for contender in contenders) * len(tasks_of(shared.get("suite")))
    if variant_count > MAX_VARIANTS:
        raise SwingyError(f"trials × variants × tasks may be at most {MAX_VARIANTS:,}, not {variant_count:,}")
    if final_seeds * len(contenders) * len(tasks_of(shared.get("suite"))) > MAX_RUNS:
        raise SwingyError(f"final_seeds × variants × tasks may be at most {MAX_RUNS:,}")
    if objective.as_share:
        optima_of(list(dict.fromkeys(map(Task.of, every_variant))))  # which refuses a task that has none
    fresh = first + FINAL_SEEDS_FROM
    return Plan(shared, options, contenders, range(first, first + seeds), range(fresh, fresh + final_seeds), objective)
