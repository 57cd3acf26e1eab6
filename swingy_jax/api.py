"""`train` and `sweep`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax

from swingy_jax.analysis.run import Run, load_run
from swingy_jax.studies.conduct import conduct
from swingy_jax.studies.folder import Folder, unused_folder
from swingy_jax.studies.study import Source, Study, load_study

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
    **settings: Any,
) -> Run:
    """Train a preset, a TOML file or a dict of settings on seeds `seed` to `seed + seeds − 1`.

    Keyword arguments override settings. The result stays in memory unless `out` names a new run folder, or
    is True for the next free one under runs/. A folder also gets `pictures`: a learning curve and a GIF.
    With `resume`, training goes on from `out`'s last checkpoint, and `config` may be left out.
    """
    source = _source(config, out, resume, DEFAULT_PRESET)
    run = _conduct(load_study(source, settings | {"seeds": seeds, "seed": seed}), out, resume, progress)
    return _illustrated(run, pictures)


def sweep(
    config: Source | None = None,
    *,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    seeds: int | None = None,
    seed: int | None = None,
    out: Out = None,
    resume: bool = False,
    progress: bool = False,
    pictures: bool = True,
    **settings: Any,
) -> Run:
    """As `train`, for each of the named `variants` at each point of the `grid`, on 32 seeds unless told otherwise.

    A folder's `pictures` are its report.
    """
    overrides = settings | {"variants": variants, "grid": grid, "seeds": seeds, "seed": seed}
    study = load_study(_source(config, out, resume, {"name": "sweep"}), overrides, SWEEP_SEEDS)
    return _illustrated(_conduct(study, out, resume, progress), pictures)


def _source(config: Source | None, out: Out, resume: bool, default: Source) -> Source:
    if config is not None:
        return config
    if resume and out and out is not True and Folder(Path(out)).exists:
        return Path(out) / "config.toml"
    return default


def _conduct(study: Study, out: Out, resume: bool, progress: bool) -> Run:
    if out is True:
        out = None if resume or jax.process_count() > 1 else unused_folder(Path("runs"), study.name)
    return load_run(conduct(study, Path(out) if out else None, resume, progress))


def _illustrated(run: Run, pictures: bool) -> Run:
    if pictures and run.path and jax.process_index() == 0:
        from swingy_jax.viewing.pictures import illustrate  # Matplotlib and pygame take a while to import

        illustrate(run, run.path)
    return run
