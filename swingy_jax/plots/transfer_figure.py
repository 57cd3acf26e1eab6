"""How players that learned one game do in others."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from swingy_jax.analysis.entries import entries_of
from swingy_jax.analysis.played_games import Result, estimate_in
from swingy_jax.core.errors import SwingyError
from swingy_jax.plots.chart import BOUND, MARKS
from swingy_jax.plots.drawing import COLOURS, Look, UsersAxes, axes_in, legend, panels, style
from swingy_jax.plots.looks import looks_of
from swingy_jax.plots.scales import Scaled, fit_scales
from swingy_jax.plots.setting_figures import draw_estimates, fit_setting
from swingy_jax.studies.run import Run

_OPTIMUM: Look = {"color": "black", "linestyle": "--", "linewidth": 0.8, "marker": "_"}
_HOME: Look = {"color": "0.5", "linestyle": ":", "linewidth": 1}


def _rules(result: Result) -> dict[str, float]:
    return {"gravity": result["gravity"], **result["rules"]}


def _by_game(results: Sequence[Result], rule: str) -> dict[str, list[Result]]:
    """By the other rules, of which a title names gravity and any that vary or were changed."""
    named = ["gravity"] + [
        name
        for name in results[0]["rules"]
        if len({result[key][name] for result in results for key in ("rules", "home_rules")}) > 1
    ]
    games: dict[str, list[Result]] = {}
    for result in results:
        title = ", ".join(f"{name} {_rules(result)[name]:g}" for name in named if name != rule)
        games.setdefault(title.capitalize(), []).append(result)
    return games


def transfer(results: Sequence[Result], rule: str, run: Run | None, ax: UsersAxes) -> Figure:
    """Trees per death against one `rule`, with a line for each variant."""
    if not all(result["gravity"] for result in results):
        raise SwingyError("only an evaluation on Swingy Monkey has rules to plot against")
    games = _by_game(results, rule)
    if ax is not None and len(axes_in(ax)) == 1 and len(games) == len({result["gravity"] for result in results}):
        games = dict([next(iter(games.items()))])
    looks = {entry.name: look for entry, look in looks_of(entries_of([run])).items()} if run else {}
    with style():
        figure, all_axes = panels(len(games), 2 if len(games) <= 4 else 3, ax)
        scaled, names, marks = [], dict[str, Look](), dict[str, Look]()
        for (title, played), axes in zip(games.items(), all_axes, strict=True):
            played.sort(key=lambda result: _rules(result)[rule])
            heights = []
            for name in dict.fromkeys(result["variant"] for result in played):
                line = [result for result in played if result["variant"] == name]
                x, estimates = [_rules(result)[rule] for result in line], [estimate_in(result) for result in line]
                names[name] = looks.get(name, {"color": COLOURS[0]})
                heights.append(draw_estimates(axes, x, estimates, names[name]))
            optima = {_rules(result)[rule]: result["optimum"] for result in played}
            reach = 1000 * np.concatenate(heights).max(initial=0.1)
            if all(optimum and optimum < reach for optimum in optima.values()):  # part of a line would mislead
                axes.plot(list(optima), list(optima.values()), **_OPTIMUM)
                heights.append(np.array(list(optima.values())))
                marks["optimum"] = _OPTIMUM
            if run and rule != "gravity":
                for home in {result["home_rules"][rule] for result in played}:
                    axes.axvline(home, **_HOME)
                marks[f"the {rule} in training"] = _HOME
            if any(result.get("lower_bound") for result in played):
                marks[BOUND] = {"color": "0.3"} | MARKS[BOUND]
            scaled.append(Scaled(axes, np.concatenate(heights)))
            fit_setting(axes, rule, [_rules(result)[rule] for result in played])
            axes.set(title=title, ylabel="trees per death")
        fit_scales(scaled, "y", logarithmic="optimum" in marks)
        legend(figure, all_axes, names | marks)
    return figure
