"""Where a policy jumps, over distance and height, beside where the optimum does."""

import numpy as np
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from swingy_jax.core.errors import SwingyError, whole_number
from swingy_jax.envs.policies import PolicyFunction, as_policy
from swingy_jax.envs.swingy import rules as game_rules
from swingy_jax.envs.swingy.rules import (
    FIRST_DIST,
    FIRST_TRUNK_AGE,
    LAST_OBSERVED_AGE,
    LAST_TRUNK_AGE,
    TREE_SPEED,
    Game,
    Rules,
)
from swingy_jax.solver import solve
from swingy_jax.solver.problem import HEIGHTS, Problem

COSTLY = 0.01
"""A mistake is marked if it loses this share of a new game's best score."""
_SWING, _JUMP, _LOST, _TRUNK = "#e8f1f8", "#0072b2", "#c9c9c9", "#6b4428"


def mistakes(
    function: PolicyFunction, rules: Rules, gravity: int, gap_bot: int, vel: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Over [heights, ages]: the policy's actions, and Q* on a last axis. Then a new game's best score."""
    problem = Problem.at(gravity, rules)
    gap_bot = whole_number("the gap's bottom", gap_bot, problem.gaps[0], problem.gaps[-1])
    vel = whole_number("the velocity", vel, problem.velocities[0], problem.velocities[-1])
    bot, age = np.mgrid[:HEIGHTS, : LAST_OBSERVED_AGE + 1]
    seen = np.stack(np.broadcast_arrays(*game_rules.observe(rules, Game(gravity, 1, age, gap_bot, bot, vel))), axis=-1)
    policy = as_policy(function, bot.size)
    if policy.history > 1:
        raise SwingyError("a map needs a policy of one observation, and this one sees stacked frames")
    actions = np.asarray(policy(seen.reshape(bot.size, -1).astype(np.float32))).reshape(bot.shape)  # type: ignore[arg-type]
    (optimum,) = solve(rules, gravity=gravity).optima
    return actions, optimum.action_values(seen), optimum.value


def draw_map(function: PolicyFunction, name: str, rules: Rules, gravity: int, gap_bot: int, vel: int) -> Figure:
    actions, values, best_score = mistakes(function, rules, gravity, gap_bot, vel)
    best = values.max(axis=-1)
    cost = best - np.take_along_axis(values, actions[..., None], axis=-1)[..., 0]
    doomed = best < COSTLY * best_score
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    extent = (FIRST_DIST + TREE_SPEED / 2, FIRST_DIST - TREE_SPEED * (LAST_OBSERVED_AGE + 0.5), -0.5, HEIGHTS - 0.5)
    layout = {"origin": "lower", "extent": extent, "aspect": "auto", "interpolation": "nearest"}
    choices = ListedColormap([_SWING, _JUMP, _LOST])
    for axes, chosen in zip(panels, (actions, values.argmax(axis=-1)), strict=False):
        axes.imshow(np.where(doomed, 2, chosen), cmap=choices, vmin=0, vmax=2, **layout)
    panels[2].imshow(2 * doomed, cmap=choices, vmin=0, vmax=2, **layout)
    share = np.where(cost >= COSTLY * best_score, 100 * cost / best_score, np.nan)
    marks = panels[2].imshow(share, cmap="autumn_r", norm=LogNorm(100 * COSTLY, 100), **layout)
    scale = figure.colorbar(marks, label="% of a new game's best score that is lost", ticks=[1, 10, 100], format="%g")
    scale.minorticks_off()
    left = FIRST_DIST - TREE_SPEED * (LAST_TRUNK_AGE + 0.5)
    width = TREE_SPEED * (LAST_TRUNK_AGE - FIRST_TRUNK_AGE + 1)
    for axes, title in zip(panels, (name[:40], "The optimum", "Costly mistakes"), strict=True):
        for bottom in (gap_bot - 0.5 - HEIGHTS, gap_bot + rules.gap - game_rules.MONKEY_HEIGHT + 0.5):
            axes.add_patch(Rectangle((left, bottom), width, HEIGHTS, color=_TRUNK))
        axes.set(title=title, xlabel="dist (the monkey moves to the right)", ylim=extent[2:])
    panels[0].set_ylabel("monkey's bottom")
    keys = {"swings": _SWING, "jumps": _JUMP, "all but lost either way": _LOST, "hits the trunk": _TRUNK}
    figure.legend([Patch(color=colour) for colour in keys.values()], keys, loc="outside lower center", ncols=len(keys))
    figure.suptitle(f"Gravity {gravity}, gap from {gap_bot} to {gap_bot + rules.gap}, velocity {vel}")
    return figure
