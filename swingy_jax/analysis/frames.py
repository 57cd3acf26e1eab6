"""A run's results as pandas frames."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from swingy_jax.analysis import curves
from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.entries import Entry, entries_of
from swingy_jax.config.study import Variant
from swingy_jax.studies.run import Run


def _settings_of(variant: Variant) -> dict[str, object]:
    """A preset is no setting, but a grid may vary it."""
    presets = dict(part.split("=", 1) for part in variant.coordinates if part.startswith("preset="))
    return presets | {
        name: tuple(value) if isinstance(value, list) else value for name, value in variant.plain().items()
    }


def _with_settings(frame: pd.DataFrame, run: Run) -> pd.DataFrame:
    """With a column for each setting that varies, after `variant`. One whose name is taken ends in `_setting`."""
    each = [_settings_of(variant) for variant in run.study.variants]
    rows = pd.Index(run.variants).get_indexer(pd.Index(frame["variant"]))
    for name in reversed(dict.fromkeys(name for settings in each for name in settings)):
        values = [settings.get(name) for settings in each]
        if any(value != values[0] for value in values):
            frame.insert(1, f"{name}_setting" if name in frame else name, pd.Series(values).to_numpy()[rows])
    return frame


def table(run: Run) -> pd.DataFrame:
    frame = pd.DataFrame(run.summary)
    blank = [name for name in frame if frame[name].isna().all()]
    return _with_settings(frame.astype(dict.fromkeys(blank, float)), run)


def differences(run: Run) -> pd.DataFrame:
    columns = ["measure", "better", "worse", "difference", "low", "high", "clear"]
    frame = pd.DataFrame(Comparison([run]).difference_rows(), columns=columns)
    return frame.astype({"difference": float, "low": float, "high": float, "clear": bool})


def _rows(entry: Entry, metric: str, gravity: int | None) -> pd.DataFrame:
    series = curves.series(entry, metric, gravity)
    kept = ~np.isnan(series.value)
    frame = pd.DataFrame({"variant": entry.name, "seed": entry.everything.seed[kept.nonzero()[0]]})
    frame["tick"], frame["game"] = series.ticks[kept], series.games[kept]
    frame["gravity"], frame["metric"], frame["value"] = gravity or np.nan, metric, series.value[kept]
    if series.deaths is not None:
        frame["deaths"] = series.deaths[kept]
        frame["value"] /= frame["deaths"].clip(lower=1)
    return frame.astype({"tick": int, "game": int})


def long_curves(run: Run, metrics: Sequence[str]) -> pd.DataFrame:
    entries = entries_of([run])
    for metric in metrics:
        curves.check_metric(entries, metric)
    pieces = [
        _rows(entry, metric, gravity)
        for entry in entries
        for metric in dict.fromkeys(curves.name_in(entry, name) for name in metrics or curves.metrics_of(entry))
        if metric
        for gravity in (entry.everything.gravities if curves.by_gravity(metric) else [None])
    ]
    return _with_settings(pd.concat(pieces, ignore_index=True), run)
