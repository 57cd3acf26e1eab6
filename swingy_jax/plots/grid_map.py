"""A policy's values and actions, drawn on a finite world's grid."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from swingy_jax.core.errors import SwingyError
from swingy_jax.envs.finite.mdp import MDP
from swingy_jax.envs.finite.vec_env import FiniteEnv
from swingy_jax.policies.kinds import Policy

_COLOURS = mpl.colormaps["YlGnBu"].with_extremes(bad="#d9d9d9")
_MOST_LABELLED, _MOST_WITH_ARROWS = 16, 48  # cells along a side


def has_grid(policy: Policy) -> bool:
    return isinstance(policy.env, FiniteEnv) and bool(policy.env.mdp.grid)


def grid_map(policy: Policy, title: str = "") -> Figure:
    if not has_grid(policy):
        raise SwingyError("this environment has no grid to draw on; an sj.MDP takes one as grid=")
    mdp: MDP = policy.env.mdp  # type: ignore[union-attr]
    rows, columns = len(mdp.grid), len(mdp.grid[0])
    side = min(9 / columns, 6 / rows, 1.2)
    figure = Figure(figsize=(max(side * columns, 4) + 1.8, max(side * rows, 1.4) + 0.8), layout="compressed")
    axes = figure.subplots()
    actions, values = actions_and_values(mdp, policy)
    image = draw_grid(axes, mdp, actions, values, side)
    if values is not None:
        figure.colorbar(image, label="value", aspect=max(5 * side * rows, 6))
    axes.set_title(title[:80] or mdp.name, parse_math=False)
    return figure


def actions_and_values(mdp: MDP, policy: Policy) -> tuple[np.ndarray, np.ndarray | None]:
    """In each state: the policy's action, and its value of that action, if it has values."""
    observations: Any = mdp.observations
    actions = np.broadcast_to(np.asarray(policy(observations), int), mdp.num_states)
    if (values := policy.values(observations)) is None:
        return actions, None
    # One that follows another policy has a single value for each state.
    return actions, np.asarray(values, float)[np.arange(mdp.num_states), np.minimum(actions, values.shape[-1] - 1)]


def draw_grid(
    axes: Axes, mdp: MDP, actions: np.ndarray, values: np.ndarray | None, side: float, norm: Normalize | None = None
) -> AxesImage:
    """Cells about `side` inches wide. Those where no game can be, such as a cliff or a goal, are grey."""
    shape, reachable = (len(mdp.grid), len(mdp.grid[0])), mdp.reachable
    shown = np.where(reachable, 0 if values is None else values, np.nan)
    norm = Normalize(0, 1) if values is None else norm
    image = axes.imshow(np.ma.masked_invalid(shown).reshape(shape), cmap=_COLOURS, norm=norm)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    if max(shape) > _MOST_WITH_ARROWS:
        return image
    axes.hlines(np.arange(shape[0] - 1) + 0.5, -0.5, shape[1] - 0.5, color="white", linewidth=1)
    axes.vlines(np.arange(shape[1] - 1) + 0.5, -0.5, shape[0] - 0.5, color="white", linewidth=1)
    labelled = values is not None and max(shape) <= _MOST_LABELLED
    for state, (row, column) in enumerate(np.ndindex(shape)):
        dark = np.isfinite(shown[state]) and bool(np.asarray(image.norm(shown[state])) > 0.55)
        style: dict[str, Any] = {
            "ha": "center",
            "va": "center",
            "color": "white" if dark else "black",
            "parse_math": False,
        }
        letter = mdp.grid[row][column].strip(". ")
        if not reachable[state]:
            axes.text(column, row, letter, size=22 * side, **style)
            continue
        arrow = mdp.arrows[actions[state]] if mdp.arrows else str(actions[state])
        axes.text(column, row - 0.1 * labelled, arrow, size=28 * side, **style)
        axes.text(column - 0.36, row - 0.33, letter, size=13 * side, weight="bold", **style)
        if labelled:
            axes.text(column, row + 0.28, f"{shown[state]:.3g}".replace("-", "−"), size=14 * side, **style)
    return image
