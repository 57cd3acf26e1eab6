"""Carrying a study out: check it, group its runs into pools, and drive them to the end."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax

from swingy_jax.core import devices
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.files import csv_text
from swingy_jax.studies.checkpoints import Checkpoints, keys_in
from swingy_jax.studies.features import signature
from swingy_jax.studies.folder import Folder
from swingy_jax.studies.progress import Progress
from swingy_jax.studies.run import StoredRun, check_signature, open_folder, recipe_for
from swingy_jax.studies.study import Study, load_study
from swingy_jax.training import tally
from swingy_jax.training.pool import Job, Pool, schedule_of
from swingy_jax.training.program import bytes_of, check_recipe, state_shapes
from swingy_jax.training.recipe import Recipe, numbers_of

_POLL_SECONDS = 0.5


class Interrupted(KeyboardInterrupt):
    """Training stopped on request, after saving a checkpoint in `path`."""

    def __init__(self, path: Path) -> None:
        self.path = path


def conduct(study: Study, out: Path | None, resume: bool, show_progress: bool) -> StoredRun:
    recipes = _checked_recipes(study, keeps_parameters=out is None)
    signatures = [signature(variant.settings) for variant in study.variants]
    if out is None:
        if resume or jax.process_count() > 1:
            raise SwingyError("resuming, and sharing a study between processes, need a run folder: give --out")
        checkpoints = Checkpoints(None)
        _train(study, recipes, checkpoints, show_progress, stop_requested=lambda: False)
        return StoredRun(study, checkpoints.parts_in_memory(), signatures)
    folder, leads = Folder(out), jax.process_index() == 0
    with contextlib.ExitStack() as stack:
        with _all_or_none():
            if leads:
                _open_or_create(folder, study, signatures, resume)
                stack.enter_context(folder.locked())
        with _all_or_none():
            checkpoints, study = Checkpoints(folder), folder.study().with_settings_of(study)
        with _deferred_interrupts() as stop_requested:
            _train(study, recipes, checkpoints, show_progress and leads, stop_requested)
        runs = len(study.variants) * len(study.seeds)
        while jax.process_count() > 1 and len(keys_in(folder.finished_parts())) < runs:
            time.sleep(_POLL_SECONDS)  # a barrier would time out, since the others may need hours more
        run = open_folder(folder, study)
        if leads:
            folder.finish(csv_text(run.summary))
        return run


def _checked_recipes(study: Study, keeps_parameters: bool) -> list[Recipe]:
    """Find every mistake that tracing or arithmetic can, before any work starts."""
    recipes, kept, token = [], 0, object()
    for variant in study.variants:
        try:
            recipes.append(recipe := recipe_for(variant.settings, token))
            check_recipe(recipe)
        except SwingyError as error:
            raise SwingyError(f"variant {variant.name!r}: {error}" if variant.coordinates else str(error)) from None
        curve = 8 * len(tally.COLUMNS) * len(variant.settings.gravities) * (variant.settings.curve_points + 1)
        parameters = bytes_of(state_shapes(recipe).learner.knowledge.weights.parameters)
        kept += 2 * len(study.seeds) * (curve + keeps_parameters * parameters)
    if kept > (free := devices.free_host_memory()):
        advice = "fewer seeds or curve_points" + keeps_parameters * ", or give `out` so that they go to disk"
        raise SwingyError(
            f"the results need {kept / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is free; use {advice}"
        )
    return recipes


def _open_or_create(folder: Folder, study: Study, signatures: list[Any], resume: bool) -> None:
    if not (resume and folder.exists):
        return folder.create(study, signatures)
    stored = folder.study()
    if difference := stored.difference(study):
        raise SwingyError(f"{folder.path} was started with other settings: {difference}")
    if difference := stored.difference(load_study(folder.path / "config.toml", strict=False)):
        raise SwingyError(f"{folder.path / 'config.toml'} was changed after the run started: {difference}")
    for variant, recorded in zip(study.variants, open_folder(folder).signatures, strict=True):
        check_signature(variant.settings, recorded)


@contextlib.contextmanager
def _all_or_none() -> Iterator[None]:
    """If one process fails here, all do, rather than wait for it for ever."""
    try:
        yield
    except SwingyError:
        devices.everyone_agrees(False)
        raise
    if not devices.everyone_agrees(True):
        raise SwingyError("another process could not open the run folder; its message says why")


@contextlib.contextmanager
def _deferred_interrupts() -> Iterator[Callable[[], bool]]:
    """Ctrl-C or SIGTERM asks for a checkpoint and a stop. A second one stops at once."""
    requested = threading.Event()

    def request(number: int, frame: object) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()

    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, request) or signal.SIG_DFL)
        yield requested.is_set


def _cohorts(study: Study, recipes: list[Recipe], checkpoints: Checkpoints) -> dict[tuple[Any, ...], list[Job]]:
    """This process's share of what is left, grouped by what a pool's runs must have in common."""
    cohorts: dict[tuple[Any, ...], list[Job]] = {}
    for number, (variant, recipe) in enumerate(zip(study.variants, recipes, strict=True)):
        numbers, schedule = numbers_of(variant.settings), schedule_of(variant.settings)
        by_round: dict[int, list[Job]] = {}
        for seed in study.seeds:
            mine = (number * len(study.seeds) + seed) % jax.process_count() == jax.process_index()
            if mine and (number, seed) not in checkpoints.finished:
                saved = checkpoints.saved.get((number, seed))
                start = int(saved["round"]) if saved and variant.settings.ticks else 0
                by_round.setdefault(start, []).append(Job(number, seed, numbers, saved))
        for start, jobs in by_round.items():
            cohorts.setdefault((-start, recipe, schedule), []).extend(jobs)
    return dict(sorted(cohorts.items(), key=lambda cohort: cohort[0][0]))


def _train(
    study: Study,
    recipes: list[Recipe],
    checkpoints: Checkpoints,
    show_progress: bool,
    stop_requested: Callable[[], bool],
) -> None:
    cohorts = _cohorts(study, recipes, checkpoints)
    runs_done, ticks = len(checkpoints.finished) / jax.process_count(), 0
    title = f"{study.name} on {devices.describe_devices()}"
    with contextlib.closing(
        Progress(title, runs_done + sum(map(len, cohorts.values())), runs_done, show_progress)
    ) as progress:
        for (_, recipe, _), jobs in cohorts.items():
            pool = Pool(recipe, study.variants[jobs[0].variant].settings, jobs)
            while not pool.done:
                pool.advance()
                stopping = stop_requested()
                checkpoints.after_chunk(pool, stopping)
                progress.show(runs_done + pool.runs_done, ticks + pool.ticks_played)
                if stopping and checkpoints.folder:
                    raise Interrupted(checkpoints.folder.path)
            runs_done, ticks = runs_done + len(jobs), ticks + pool.ticks_played
    checkpoints.flush()
