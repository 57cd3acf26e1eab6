"""A policy's values in a finite world, beside the exact ones."""

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from swingy_jax.core.errors import SwingyError
from swingy_jax.envs.finite.mdp import MDP
from swingy_jax.evaluation.exact_values import of_actions
from swingy_jax.plots.drawing import COLOURS
from swingy_jax.plots.grid_map import actions_and_values, draw_grid
from swingy_jax.policies.kinds import Policy
from swingy_jax.solver.finite import action_values


def draw_finite_values(policy: Policy, name: str, mdp: MDP, gamma: float, follows: bool) -> Figure:
    """Two grids on one scale or, for a world with no grid, both values of each state."""
    actions, learned = actions_and_values(mdp, policy)
    if learned is None:
        raise SwingyError(f"{name} has no values to draw")
    table = action_values(mdp, gamma, policy if follows else None)
    best = actions if follows else table.argmax(axis=-1)
    exact = of_actions(table, best)
    titles = f"Learned by {name[:60]}", f"Exact, for {'the followed policy' if follows else 'the optimum'}, γ = {gamma}"
    if not mdp.grid:
        figure, states = Figure(figsize=(7, 4), layout="constrained"), np.flatnonzero(mdp.reachable)
        axes = figure.subplots()
        axes.plot(states, learned[states], "o", color=COLOURS[0], label=titles[0])
        axes.plot(states, exact[states], "_", color="black", markersize=14, label=titles[1])
        axes.set(xlabel="state", ylabel="value", title=mdp.name)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        figure.legend(loc="outside lower center", ncols=2)
        return figure
    rows, columns = len(mdp.grid), len(mdp.grid[0])
    down, across = (2, 1) if columns > rows else (1, 2)
    side = min(10 / (across * columns), 8 / (down * rows), 1.2)
    figure = Figure(figsize=(max(across * side * columns, 4) + 1.3, down * (side * rows + 0.6)), layout="compressed")
    shown = np.ma.masked_invalid([learned[mdp.reachable], exact[mdp.reachable]])
    panels, norm = figure.subplots(down, across), Normalize(shown.min(), shown.max())
    for axes, title, drawn in zip(panels, titles, ((actions, learned), (best, exact)), strict=True):
        image = draw_grid(axes, mdp, *drawn, side, norm)
        axes.set_title(title)
    figure.colorbar(image, ax=panels, label="value")
    return figure
