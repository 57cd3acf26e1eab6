"""The small worlds of the lecture. Each function's arguments are its `env.` settings."""

from collections.abc import Callable
from typing import Any

import numpy as np

from swingy_jax.core.errors import SwingyError, checked_number, whole_number
from swingy_jax.envs.finite.mdp import MDP

_MOVES = {"↑": (-1, 0), "→": (0, 1), "↓": (1, 0), "←": (0, -1)}


def mars_rover(slip: float = 0.2) -> MDP:
    """Seven places in a row, from Brunskill's CS234, lecture 4. A game starts in any of them.

    Action 0 tries to go left and action 1 right, but the rover goes the other way with probability `slip`. Acting at
    either end ends the game: action 0 earns 1 on the left and 10 on the right, and action 1 earns 0 and 5.
    """
    slip = checked_number("env.slip", slip, 0, 1)
    table = [
        [[(1 - slip, place + way, 0, False), (slip, place - way, 0, False)] for way in (-1, 1)] for place in range(7)
    ]
    for end, rewards in ((0, (1, 0)), (6, (10, 5))):
        table[end] = [[(1, end, reward, True)] for reward in rewards]
    return MDP.from_table(table, np.full(7, 1 / 7), grid=["......."], arrows="←→", name="mars-rover")


def cliff_walk(rows: int = 4, columns: int = 12, reward_cliff: float = -100.0) -> MDP:
    """Sutton and Barto's example 6.6. A step costs 1, and one off the cliff costs 100 and leads back to the start."""
    rows, columns = whole_number("env.rows", rows, 2, 256), whole_number("env.columns", columns, 3, 256)
    grid = ["." * columns] * (rows - 1) + ["S" + "C" * (columns - 2) + "G"]
    start = (rows - 1) * columns

    def outcome(row: int, column: int, down: int, right: int) -> tuple[float, int, float, bool]:
        row, column = min(max(row + down, 0), rows - 1), min(max(column + right, 0), columns - 1)
        if grid[row][column] == "C":
            return 1, start, reward_cliff, False
        return 1, row * columns + column, -1, grid[row][column] == "G"

    table = [[[outcome(row, column, *move)] for move in _MOVES.values()] for row, column in np.ndindex(rows, columns)]
    return MDP.from_table(table, start, grid=grid, arrows="".join(_MOVES), name="cliff-walk")


def baird() -> MDP:
    """Baird's counterexample, as in Sutton and Barto's figure 11.1. No reward is ever earned, so every value is 0.

    Action 0, the solid one, leads to the last state. The dashed one leads to any of the other six. It is there six
    times, as actions 1 to 6, so that random play is the book's behaviour policy.
    """
    transitions = np.zeros((7, 7, 7))
    transitions[:, 0, 6], transitions[:, 1:, :6] = 1, 1 / 6
    features = np.zeros((7, 8))
    features[:6, :6], features[:6, 7], features[6, 6:] = 2 * np.eye(6), 1, (1, 2)
    return MDP(transitions, 0, np.full(7, 1 / 7), features=features, name="baird")


def maximisation_bias(actions: int = 10, mean: float = -0.1, std: float = 1.0) -> MDP:
    """Sutton and Barto's example 6.7. From state 0, the odd actions go right and end the game with no reward.

    The even ones go left, to state 1, where every action ends it with a normal reward of this `mean` and `std`.
    """
    if whole_number("env.actions", actions, 2, 1000) % 2:
        raise SwingyError(f"env.actions must be even, so that half go left and half right, not {actions}")
    table = [[[(1, 1, 0, False)], [(1, 0, 0, True)]] * (actions // 2), [[(1, 1, mean, True)]] * actions]
    return MDP.from_table(table, reward_std=[0, checked_number("env.std", std, 0, 10**6)], name="maximisation-bias")


WORLDS: dict[str, tuple[Callable[..., MDP], dict[str, Any]]] = {
    "mars-rover": (mars_rover, {"gamma": 1.0}),
    "cliff-walk": (cliff_walk, {"gamma": 1.0}),
    "baird": (baird, {"model": "linear", "optimizer": "sgd", "alpha": 0.01, "epsilon": 1.0, "initial_value": -1.0}),
    "maximisation-bias": (maximisation_bias, {"gamma": 1.0}),
}
"""Each world, with the settings of its source for a user who gives none."""
