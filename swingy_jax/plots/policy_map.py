"""Maps over distance and height: where a policy jumps, and what it thinks each state is worth, beside the truth."""

from typing import Any, NamedTuple

import numpy as np
from jax import Array
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm, SymLogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from swingy_jax.compiler.xla import bounded_jit
from swingy_jax.core.errors import SwingyError, whole_number
from swingy_jax.envs.swingy import rules as game_rules
from swingy_jax.envs.swingy.rules import (
    FIRST_DIST,
    FIRST_TRUNK_AGE,
    LAST_OBSERVED_AGE,
    LAST_TRUNK_AGE,
    NO_CAP,
    TREE_SPEED,
    Game,
    Rules,
)
from swingy_jax.envs.swingy.vec_env import SwingyEnv
from swingy_jax.evaluation.exact_values import of_actions, swingy_values, visits
from swingy_jax.evaluation.players import Player
from swingy_jax.policies.kinds import Policy
from swingy_jax.solver.optimal import solve
from swingy_jax.solver.problem import HEIGHTS, Problem

COSTLY = 0.01
"""A mistake is marked if it loses this share of a new game's best score."""
_SWING, _JUMP, _LOST, _TRUNK = "#e8f1f8", "#0072b2", "#c9c9c9", "#6b4428"
_EXTENT = (FIRST_DIST + TREE_SPEED / 2, FIRST_DIST - TREE_SPEED * (LAST_OBSERVED_AGE + 0.5), -0.5, HEIGHTS - 0.5)
_LAYOUT: dict[str, Any] = {"origin": "lower", "extent": _EXTENT, "aspect": "auto", "interpolation": "nearest"}
_NEAR_GAP, _VISIT_GAMES, _VISIT_TICKS = 3, 1024, 480


class Slice(NamedTuple):
    """The states that one map shows."""

    rules: Rules
    gravity: int
    gap_bot: int
    vel: int

    @classmethod
    def of(cls, rules: Rules, gravity: int, gap_bottom: int | None, velocity: int) -> Slice:
        problem = Problem.at(gravity, rules)
        if gap_bottom is None:
            gap_bottom = game_rules.gap_bottom(rules.gap, game_rules.gap_places(rules.gap) // 2)
        gap_bot = whole_number("the gap's bottom", gap_bottom, problem.gaps[0], problem.gaps[-1])
        vel = whole_number("the velocity", velocity, problem.velocities[0], problem.velocities[-1])
        return cls(rules, gravity, gap_bot, vel)

    @property
    def observations(self) -> np.ndarray:
        """[heights, ages, fields]"""
        bot, age = np.mgrid[:HEIGHTS, : LAST_OBSERVED_AGE + 1]
        fields = game_rules.observe(self.rules, Game(self.gravity, 1, age, self.gap_bot, bot, self.vel))
        return np.stack(np.broadcast_arrays(*fields), axis=-1).astype(np.float32)

    def ask(self, question: Any) -> Any:
        """A function's answers to one batch of all these states, as [heights, ages, ...]."""
        seen = self.observations
        answers = question(seen.reshape(-1, seen.shape[-1]))
        return None if answers is None else np.asarray(answers).reshape(*seen.shape[:-1], *answers.shape[1:])


def _panels(states: Slice, titles: tuple[str, str, str]) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    panels, gap = list(figure.subplots(1, 3, sharey=True)), states.rules.gap
    left = FIRST_DIST - TREE_SPEED * (LAST_TRUNK_AGE + 0.5)
    width = TREE_SPEED * (LAST_TRUNK_AGE - FIRST_TRUNK_AGE + 1)
    for axes, title in zip(panels, titles, strict=True):
        for bottom in (states.gap_bot - 0.5 - HEIGHTS, states.gap_bot + gap - game_rules.MONKEY_HEIGHT + 0.5):
            axes.add_patch(Rectangle((left, bottom), width, HEIGHTS, color=_TRUNK))
        axes.set(title=title[:50], xlabel="dist (the monkey moves to the right)", xlim=_EXTENT[:2], ylim=_EXTENT[2:])
    panels[0].set_ylabel("monkey's bottom")
    figure.suptitle(
        f"Gravity {states.gravity}, gap from {states.gap_bot} to {states.gap_bot + gap}, velocity {states.vel}"
    )
    return figure, panels


def mistakes(player: Player, states: Slice) -> tuple[np.ndarray, np.ndarray, float]:
    """Over [heights, ages]: the policy's actions, and Q* on a last axis. Then a new game's best score."""
    actions = states.ask(player.actions)
    (optimum,) = solve(states.rules, gravity=states.gravity).optima
    return (actions != 0).astype(int), states.ask(optimum.action_values), optimum.value


def draw_map(player: Player, states: Slice) -> Figure:
    actions, values, best_score = mistakes(player, states)
    best = values.max(axis=-1)
    cost = best - np.take_along_axis(values, actions[..., None], axis=-1)[..., 0]
    doomed = best < COSTLY * best_score
    figure, panels = _panels(states, (player.name, "The optimum", "Costly mistakes"))
    choices = ListedColormap([_SWING, _JUMP, _LOST])
    for axes, chosen in zip(panels, (actions, values.argmax(axis=-1), np.zeros_like(actions)), strict=True):
        axes.imshow(np.where(doomed, 2, chosen), cmap=choices, vmin=0, vmax=2, **_LAYOUT)
    share = np.where(cost >= COSTLY * best_score, 100 * cost / best_score, np.nan)
    marks = panels[2].imshow(share, cmap="autumn_r", norm=LogNorm(100 * COSTLY, 100), **_LAYOUT)
    scale = figure.colorbar(marks, label="% of a new game's best score that is lost", ticks=[1, 10, 100], format="%g")
    scale.minorticks_off()
    keys = {"swings": _SWING, "jumps": _JUMP, "all but lost either way": _LOST, "hits the trunk": _TRUNK}
    figure.legend([Patch(color=colour) for colour in keys.values()], keys, loc="outside lower center", ncols=len(keys))
    return figure


def state_values(player: Player, states: Slice, gamma: float | None, follows: bool) -> tuple[np.ndarray, np.ndarray]:
    """The learned and the exact, over [heights, ages]: of the best action, or of the policy that it `follows`."""
    actions, policy = states.ask(player.actions), player.function
    learned = states.ask(policy.values) if isinstance(policy, Policy) else None
    if learned is None:
        raise SwingyError(f"{player.name} has no values to draw")
    exact = states.ask(swingy_values(states.rules, states.gravity, gamma, policy if follows else None))
    return learned.max(axis=-1), of_actions(exact, actions) if follows else exact.max(axis=-1)


@bounded_jit
def _visits(env: SwingyEnv, policy: Policy) -> Array:
    return visits(env, policy, _VISIT_GAMES, _VISIT_TICKS)[0]


def _visited(policy: Policy, states: Slice) -> tuple[np.ndarray, np.ndarray]:
    """The distances and heights at which the policy has this velocity, by a gap like this one."""
    env = SwingyEnv.of(states.rules.replace(gravities=states.gravity, max_trees=NO_CAP))
    seen = np.asarray(_visits(env, policy))
    here = seen[(seen[..., 3] == states.vel) & (abs(seen[..., 2] - states.gap_bot) <= _NEAR_GAP)]
    return here[:, 0], here[:, 5]


def draw_values(player: Player, states: Slice, gamma: float | None, follows: bool) -> Figure:
    learned, exact = state_values(player, states, gamma, follows)
    truth = f"Exact, for {'the followed policy' if follows else 'the optimum'}"
    if gamma is not None:
        truth += f", γ = {gamma}"
    figure, panels = _panels(states, (f"Values learned by {player.name}", truth, "Learned minus exact"))
    # Values behind the trunks are never used, so they don't set the scales.
    age, bot = game_rules.age_at(states.observations[..., 0]), states.observations[..., 5]
    alive = game_rules.outcome(states.rules, Game(states.gravity, 1, age, states.gap_bot, bot, 0))[1] == 0
    both, error = np.array([learned[alive], exact[alive]]), learned - exact
    for axes, values in zip(panels, (learned, exact), strict=False):
        image = axes.imshow(values, cmap="viridis", vmin=both.min(), vmax=both.max(), **_LAYOUT)
    figure.colorbar(image, ax=panels[:2], pad=0.02)
    # On a plain scale, the errors of states that are never visited would hide all others.
    largest = abs(error[alive]).max() or 1
    norm = SymLogNorm(10 ** np.floor(np.log10(largest) - 1), vmin=-largest, vmax=largest)
    figure.colorbar(panels[2].imshow(error, cmap="RdBu_r", norm=norm, **_LAYOUT), format="%g")
    panels[2].plot(*_visited(player.function, states), ".", color="black", markersize=2)
    keys = [Patch(color=_TRUNK), Line2D([], [], linestyle="", marker=".", color="black")]
    figure.legend(keys, ["hits the trunk", "states that the policy visits"], loc="outside lower center", ncols=2)
    return figure
