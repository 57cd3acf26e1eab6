"""`tune`."""

import contextlib
import dataclasses
import logging
import os
from collections.abc import Mapping
from pathlib import Path

import jax

from swingy_jax.api import Out, sweep
from swingy_jax.config.settings import canonical
from swingy_jax.config.settings.kinds import Written
from swingy_jax.config.sources import Source, content_of, read_toml
from swingy_jax.config.suites import Suite
from swingy_jax.core import plugins
from swingy_jax.core.devices import use_all_cores_unless_set_up
from swingy_jax.core.errors import SwingyError, as_number
from swingy_jax.core.files import claim_folder
from swingy_jax.core.waiting import showing_progress
from swingy_jax.studies.driver import Interrupted
from swingy_jax.studies.run import Run
from swingy_jax.tuning.folder import Request, TuningFolder
from swingy_jax.tuning.plan import DEFAULT_COUNTS, OF_THE_TUNING, Plan, load_plan
from swingy_jax.tuning.ranking import rank_trials
from swingy_jax.tuning.tuned import Tuned

LOG = logging.getLogger("swingy_jax.tuning")
_FEW_GAMES = 8


def tune(
    config: Source | None = None,
    *,
    variants: Mapping[str, Mapping[str, object]] | None = None,
    search: Mapping[str, object] | None = None,
    suite: Suite | None = None,
    trials: int | None = None,
    seeds: int | None = None,
    final_seeds: int | None = None,
    seed: int | None = None,
    measure: str | None = None,
    out: Out = None,
    resume: bool = False,
    progress: bool = False,
    pictures: bool = True,
    device: str | None = None,
    **settings: object,
) -> Tuned:
    """Give each variant the same number of `trials`, then train each one's best trial again on fresh seeds.

    A variant's "search" has a list, or a range such as {"low": 0.01, "high": 1, "log": True}, for each setting to
    tune, and `search` is added to every variant's. By default there are 64 trials on 8 `seeds`, and 32 `final_seeds`.

    `measure` is a column of summary.csv, or "share_of_optimum". By default it is that share over a `suite`, the mean
    training score for a budget in games, and else the final policy's figure at the lowest gravity.

    The rest is as in `sweep`. With `resume`, a tuning goes on with any more trials, seeds or variants.
    """
    use_all_cores_unless_set_up()
    if jax.process_count() > 1:
        raise SwingyError("a tuning runs in one process, on all its cores or GPUs")
    if resume and (not out or out is True):
        raise SwingyError("resuming needs the tuning's folder: give `out` (--out)")
    folder = TuningFolder(Path(out)) if out and out is not True else None
    stored = folder.stored() if folder and resume else None
    if folder and not stored:
        folder.refuse_if_taken()
    arguments: Written = {"variants": variants, "search": search, "suite": suite, "measure": measure}
    arguments |= {"trials": trials, "seeds": seeds, "final_seeds": final_seeds, "seed": seed}
    if folder and resume and not stored and config is None and variants is None and search is None:
        raise SwingyError(f"there is no tuning to resume in {folder.path}; to start one there, say what to tune")
    request = _request(config, arguments | settings, stored)
    with showing_progress(progress):
        plan = load_plan(request.content, request.options)
        if stored:
            _refuse_other_final_seeds(plan, stored)
        request = dataclasses.replace(request, few_games=_evaluates_few_games(plan, stored))
        if out is True:
            folder = TuningFolder(claim_folder(Path("runs"), plan.shared["name"]))
        try:
            tuned = _carry_out(plan, request, folder, progress, pictures, device)
        except Interrupted:
            assert folder
            raise Interrupted(folder.path) from None
    for warning in tuned.warnings:
        LOG.warning(warning)
    return tuned


def _content_of(config: Source) -> Written:
    """As `content_of`, which would refuse what only a tuning has."""
    if isinstance(config, Mapping):
        name, table = "tuning", dict(config)
    elif _names_a_file(config):
        name, table = Path(config).stem, read_toml(Path(config))
    else:
        return content_of(config)
    return {"name": name} | {canonical(key): value for key, value in table.items()}


def _names_a_file(config: object) -> bool:
    if isinstance(config, str):
        return bool(Path(config).suffix) or Path(config).is_file()
    return isinstance(config, os.PathLike)


def _request(config: Source | None, arguments: Written, stored: Request | None) -> Request:
    """Whatever a resumed tuning isn't told again stays as it was."""
    options = {canonical(name): value for name, value in arguments.items() if value is not None}
    structure = {name: options.pop(name) for name in (*OF_THE_TUNING, "suite", "name", "preset") if name in options}
    if config is not None:
        before = stored.content if stored else {}
        kept = {key: before[key] for key in (*DEFAULT_COUNTS, "measure") if key in before}
        return Request(kept | _content_of(config) | structure, options)
    if stored:
        return Request(stored.content | structure, stored.options | options)
    name = plugins.name_of(options["learner"]) if "learner" in options else "tuning"
    return Request({"name": name} | structure, options)


def _refuse_other_final_seeds(plan: Plan, stored: Request) -> None:
    """The final run would refuse them too, but only after the search had grown."""
    before: Written = DEFAULT_COUNTS | stored.content
    if plan.seeds.start != as_number(before["seed"]):
        raise SwingyError(f"seed was {before['seed']}, and can't change when a tuning is resumed")
    if stored.winners and len(plan.final_seeds) < as_number(before["final_seeds"]):
        raise SwingyError(f"final_seeds was {before['final_seeds']}, and a resumed tuning can only grow")


def _evaluates_few_games(plan: Plan, stored: Request | None) -> bool:
    """Evaluation can take as long as a short training, and a search for the training score doesn't look at it."""
    if stored is None:
        return plan.objective.in_training and "eval_games" not in plan.shared | plan.options
    if stored.few_games and not plan.objective.in_training:
        raise SwingyError(
            f"this search evaluated only {_FEW_GAMES} games a seed, too few to judge by {plan.objective.measure}; "
            "tune for that in a new folder"
        )
    return stored.few_games


def _carry_out(
    plan: Plan, request: Request, folder: TuningFolder | None, progress: bool, pictures: bool, device: str | None
) -> Tuned:
    def train(variants: dict[str, Written], seeds: range, out: Path | None, pictures: bool) -> Run:
        return sweep(
            plan.shared,
            variants=variants,
            seeds=len(seeds),
            seed=seeds.start,
            out=out,
            resume=out is not None,
            progress=progress,
            pictures=pictures,
            device=device,
            **plan.options,
        )

    brief: Written = {"eval_games": _FEW_GAMES} if request.few_games else {}
    trials = {
        contender.trial_name(number): brief | contender.fixed | trial
        for contender in plan.contenders
        for number, trial in enumerate(contender.trials)
    }
    with folder.asking_for(request) if folder else contextlib.nullcontext():
        search = train(trials, plan.seeds, folder.search if folder else None, pictures=False)
    rankings = rank_trials(plan.contenders, search, plan.objective)
    if folder:
        folder.make_room_for({ranking.contender.name: ranking.winner for ranking in rankings})
    winners = {ranking.contender.name: ranking.contender.fixed | ranking.best for ranking in rankings}
    final = train(winners, plan.final_seeds, folder.final if folder else None, pictures)
    tuned = Tuned(search, final, rankings, plan.objective, folder.path if folder else None)
    if folder:
        tuned.write_files(folder.path, pictures)
    return tuned
