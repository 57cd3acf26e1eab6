"""Running a study: group its runs into pools, and drive them to the end."""

import contextlib
import dataclasses
import functools
import logging
import time
from collections.abc import Callable
from pathlib import Path

import jax

from swingy_jax.config.grids import load_study
from swingy_jax.config.study import Study
from swingy_jax.core import cluster, devices, interrupts
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.files import claim_folder, csv_text
from swingy_jax.runs import growth
from swingy_jax.runs.checkpoints import Checkpoints, finished_keys
from swingy_jax.runs.folder import Folder, new_id
from swingy_jax.studies.events import Callback, Events
from swingy_jax.studies.identity import change_in, fingerprinted, refuse
from swingy_jax.studies.placement import suited_device
from swingy_jax.studies.pools import Prepared, work_left
from swingy_jax.studies.preparing import prepare
from swingy_jax.studies.progress import Progress
from swingy_jax.studies.retraining import SEEDS_TO_COMPARE, trains_alike
from swingy_jax.studies.run import Run, with_teacher
from swingy_jax.training.pool import Pool

_POLL_SECONDS = 0.5
_LOG = logging.getLogger("swingy_jax")


class Interrupted(KeyboardInterrupt):
    """Training stopped on request, after saving a checkpoint in `path`."""

    def __init__(self, path: Path) -> None:
        self.path = path


def run_study(
    study: Study, out: Path | bool, resume: bool, progress: bool, callback: Callback | None, device: str | None
) -> Run:
    """`out` is a folder, True for the next free one under runs/, or False for none."""
    if device is None and (device := suited_device(study)):
        _LOG.warning(
            "This work is too narrow for a GPU, and faster on the CPU, so it trains there; device gpu overrides that."
        )
    with devices.working_on(device):
        return _run_study(study, out, resume, progress, callback)


def _run_study(study: Study, out: Path | bool, resume: bool, progress: bool, callback: Callback | None) -> Run:
    leads, shared = jax.process_index() == 0, jax.process_count() > 1
    if isinstance(out, bool) and (resume or shared):
        raise SwingyError("resuming, and sharing a study between processes, need a run folder: give `out` (--out)")
    study = study.with_variants(dataclasses.replace(with_teacher(variant), id=new_id()) for variant in study.variants)
    stored = Folder(out) if resume and isinstance(out, Path) and Folder(out).exists else None
    if stored:
        study = _grown(stored, study)
    prepared = prepare(study, in_memory=not out)
    if stored:
        _refuse_other_code(stored, prepared)
    study = study.with_variants(fingerprinted(ready.variant for ready in prepared))
    train = functools.partial(_train, prepared=prepared, shown=progress and leads, callback=callback)
    if not out:
        train(study, checkpoints := Checkpoints(None), stop_requested=lambda: False)
        return Run(study, checkpoints.shards_in_memory())
    folder = Folder(out if isinstance(out, Path) else claim_folder(Path("runs"), study.name))
    with contextlib.ExitStack() as stack:
        with cluster.all_or_none():
            pass  # nobody makes the folder while another still looks for it
        with cluster.all_or_none():
            if leads:
                if not stored:
                    with folder.creating() as scratch:
                        scratch.describe(study)
                stack.enter_context(folder.locked())
            checkpoints = Checkpoints(stored)
            if leads and stored:
                _grown(folder, study)  # again, now that no other process can change it
                Folder(folder.path, growing=folder.manifest()["finished"]).describe(study)
        checkpoints.folder = folder
        ids = [entry["id"] for entry in folder.latest().manifest()["variants"]]  # the leader's
        with cluster.all_or_none():
            pass  # nobody finishes while another still reads that
        study = study.with_variants(
            dataclasses.replace(variant, id=id) for variant, id in zip(study.variants, ids, strict=True)
        )
        with interrupts.deferred() as stop_requested:
            train(study, checkpoints, stop_requested=stop_requested)
        while shared and not {(id, seed) for id in ids for seed in study.seeds} <= finished_keys(folder):
            time.sleep(_POLL_SECONDS)  # a barrier would time out, since the others may need hours more
        run = Run(study, folder.finished_shards(), folder.path)
        if leads:
            folder.finish(study, csv_text(run.summary))
        return run


def _grown(folder: Folder, study: Study) -> Study:
    stored, latest = folder.study(), folder.latest()
    # Format 1 kept only the path of a run to follow.
    with_teachers = stored.with_variants(
        with_teacher(variant) if Path(str(variant.settings.follow)).is_dir() else variant for variant in stored.variants
    )
    try:
        study = growth.grown(with_teachers, latest.study() if latest.growing else stored, study)
    except growth.Changed as change:
        raise SwingyError(f"{folder.path} was started with other settings: {change}") from None
    try:
        growth.partners(stored, load_study(folder.config, strict=False))
    except growth.Changed as change:
        raise SwingyError(f"{folder.config} was changed after the run started: {change}") from None
    return study


def _refuse_other_code(folder: Folder, prepared: list[Prepared]) -> None:
    """Where a change may be harmless, a few of the stored seeds are trained again to see."""
    checkpoints = functools.cache(lambda: Checkpoints(folder))
    for variant, experiment, start in prepared:
        if (change := change_in(variant, training=True)) is None:
            continue
        stored = checkpoints().some_records(variant.id, SEEDS_TO_COMPARE)
        is_addition = folder.latest().growing and not stored  # it never ran, so it may still be anything
        if not is_addition and (change.certain or not trains_alike(variant, experiment, start, stored)):
            refuse(change, repr(str(folder.path)))


def _train(
    study: Study,
    checkpoints: Checkpoints,
    prepared: list[Prepared],
    shown: bool,
    callback: Callback | None,
    stop_requested: Callable[[], bool],
) -> None:
    work, events = work_left(study, prepared, checkpoints), callback and Events(study, callback)
    runs, ticks = len(study.variants) * len(study.seeds) / jax.process_count(), 0
    runs_done = max(runs - work.runs, 0)
    if events:
        events.skip(checkpoints.saved.values())
    if shown:
        print(f"Training {study.describe()}", flush=True)
    progress = Progress(study.name, runs, runs_done, shown)
    with contextlib.closing(progress), contextlib.closing(work.pools()) as pools:
        try:
            for pool, count in pools:
                progress.move_to(
                    devices.describe_devices(pool.cores) if isinstance(pool, Pool) else f"{pool.cores} × CPU core"
                )
                while not pool.done:
                    pool.advance()
                    stopping, finished = stop_requested(), pool.take_finished()
                    checkpoints.after_chunk(pool.unfinished, finished, stopping)
                    progress.show(runs_done + pool.runs_done, ticks + pool.ticks_played, pool.evaluating)
                    if stopping and checkpoints.folder:
                        raise Interrupted(checkpoints.folder.path)
                    if events:
                        events.tell(pool.under_way(), finished=False)
                        events.tell(finished, finished=True)
                runs_done, ticks = runs_done + count, ticks + pool.ticks_played
        finally:
            checkpoints.flush()
