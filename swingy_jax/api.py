"""`train`, `sweep`, `make_train` and `check_learner`."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import jax
from jax.typing import ArrayLike

from swingy_jax.config.grids import load_study
from swingy_jax.config.settings.kinds import Written
from swingy_jax.config.sources import Source, content_of
from swingy_jax.config.study import Study
from swingy_jax.config.suites import Suite
from swingy_jax.core import plugins
from swingy_jax.core.devices import use_all_cores_unless_set_up
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.waiting import showing_progress
from swingy_jax.runs import growth
from swingy_jax.runs.folder import Folder
from swingy_jax.studies import building
from swingy_jax.studies.driver import run_study
from swingy_jax.studies.events import Callback
from swingy_jax.studies.preparing import prepare
from swingy_jax.studies.run import Run, load_run
from swingy_jax.training import pure

DEFAULT_PRESET, SWEEP_SEEDS = "tabular", 32
Out = str | os.PathLike[str] | bool | None


def train(
    config: Source | None = None,
    *,
    seeds: int | None = None,
    seed: int | None = None,
    out: Out = None,
    resume: bool = False,
    progress: bool = False,
    pictures: bool = True,
    callback: Callback | None = None,
    device: str | None = None,
    **settings: object,
) -> Run:
    """Train a preset, a TOML file or a dict of settings on seeds `seed` to `seed + seeds − 1`.

    Keyword arguments override settings, and `learner=` is a learner of your own. Settings with no preset start from
    the defaults; with no settings at all, the preset `tabular` is trained.

    The result stays in memory unless `out` names a new run folder, or is True for the next free one under runs/. A
    folder also gets `pictures`: a learning curve and a GIF. With `resume`, training goes on from `out`'s last
    checkpoint, with any more seeds or variants, and `config` may be left out. `callback` is called with a dict of
    metrics for each new point of each seed's curve. `device` is "cpu" or "gpu"; by default a GPU gets wide work.
    """
    use_all_cores_unless_set_up()
    study = _study(config, settings, {"seeds": seeds, "seed": seed}, out if resume else None, None)
    return _run(study, out, resume, progress, callback, device, pictures, sweep=False)


def sweep(
    config: Source | None = None,
    *,
    variants: Mapping[str, Mapping[str, object]] | None = None,
    grid: Mapping[str, Sequence[object]] | None = None,
    suite: Suite | None = None,
    seeds: int | None = None,
    seed: int | None = None,
    out: Out = None,
    resume: bool = False,
    progress: bool = False,
    pictures: bool = True,
    callback: Callback | None = None,
    device: str | None = None,
    **settings: object,
) -> Run:
    """As `train`, for each of the named `variants` at each point of the `grid`, on 32 seeds unless told otherwise.

    With a `suite`, such as "standard", each is trained on each of its tasks. A folder's `pictures` are its report.
    """
    settings |= {"variants": variants, "grid": grid, "suite": suite}
    use_all_cores_unless_set_up()
    study = _study(config, settings, {"seeds": seeds, "seed": seed}, out if resume else None, SWEEP_SEEDS)
    return _run(study, out, resume, progress, callback, device, pictures, sweep=True)


def make_train(
    config: Source | None = None, **settings: object
) -> Callable[[ArrayLike], tuple[object, dict[str, jax.Array]]]:
    """Training as a pure function of the seed, for your own `jit` and `vmap`. It takes the settings that `train` does.

    The function gives the learner's last state, and a dict of metrics with a row for each point of the curve. Its
    attribute `learner` is the learner, whose `values` and `greedy` take that state.
    """
    if impure := settings.keys() & {"seed", "seeds", "out", "resume", "callback", "init", "snapshots", "evaluations"}:
        raise SwingyError(f"make_train gives a pure function of the seed, so it takes no {min(impure)}; sj.train does")
    study = _study(config, settings, {}, None, None)
    (variant, experiment, start), *others = prepare(study, in_memory=False)
    if others or start or experiment is None:
        raise SwingyError("make_train takes one variant of a learner in JAX, with no init; use sj.sweep")
    pure.check_length(timetable := building.timetable_of(variant))

    def train_seed(seed: ArrayLike) -> tuple[object, dict[str, jax.Array]]:
        return pure.train(experiment, timetable, seed)

    train_seed.learner = experiment.learner  # type: ignore[attr-defined]
    return train_seed


def check_learner(learner: object, **settings: object) -> None:
    """Raise a `SwingyError` if `learner` breaks the protocol, by tracing it and by training it for a moment.

    `settings` such as `env` say where. It must work with one game and with several, take only actions that exist, and
    repeat exactly. If it says that it `uses_valid`, it must not learn after its last game.
    """
    for width in (1, 3):
        study = load_study({"games": 6, "parallel_games": width, "curve_points": 2} | settings, {"learner": learner})
        ((variant, experiment, _),) = prepare(study, in_memory=False)
        if experiment is None:
            return
        pure.try_out(experiment, building.timetable_of(variant))


def _study(config: Source | None, settings: Written, seeds: Written, resumed: Out, count: int | None) -> Study:
    """`count` is a sweep's number of seeds, and None for `train`."""
    settings = {name: value for name, value in settings.items() if value is not None}
    folder = Folder(Path(resumed)) if resumed and resumed is not True else None
    if config is None and folder and folder.exists:
        return growth.resumed(folder, settings | seeds)
    if config is None and folder and not settings:
        raise SwingyError(f"there is no run to resume in {folder.path}; to start one there, say what to train")
    if config is None and (settings or count):
        name = plugins.name_of(settings["learner"]) if "learner" in settings else "sweep" if count else "run"
        config = {"name": name} | ({"preset": settings.pop("preset")} if "preset" in settings else {})
    config = DEFAULT_PRESET if config is None else config
    init = settings.get("init") or content_of(config).get("init")
    return load_study(config, settings | seeds, load_run(init).seeds if init else range(count or 1))


def _run(
    study: Study,
    out: Out,
    resume: bool,
    progress: bool,
    callback: Callback | None,
    device: str | None,
    pictures: bool,
    sweep: bool,
) -> Run:
    if not (callback is None or callable(callback)):
        raise SwingyError(f"callback must be a function of a dict of metrics, not {callback!r:.60}")
    with showing_progress(progress):
        run = run_study(study, out is True or (Path(out) if out else False), resume, progress, callback, device)
        if pictures and run.path and jax.process_index() == 0:
            from swingy_jax.reports.illustrating import illustrate  # Matplotlib and pygame take a while to import

            illustrate(run, run.path, sweep)
    return run
