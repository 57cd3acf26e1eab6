"""Times sj.solve on large finite worlds, beside plain value iteration. Usage: finite_solver.py [STATES ...]"""

import sys
import time

import numpy as np

import swingy_jax as sj


def tangle(states):
    """Each action leads to three states that are chosen at random, and one state in a hundred ends the game."""
    random = np.random.default_rng(0)
    after = random.integers(states, size=(states, 2, 3))
    return after, random.normal(-2, size=(states, 2, 1)), after < states // 100


def field(states):
    """A square of slippery ground, with a reward for reaching any of its scattered goals."""
    side = round(states**0.5)
    rows, columns = np.divmod(np.arange(side**2)[:, None, None], side)
    way = (np.arange(4)[:, None] + [-1, 0, 1]) % 4
    down, right = np.array([0, 1, 0, -1])[way], np.array([-1, 0, 1, 0])[way]
    after = (rows + down).clip(0, side - 1) * side + (columns + right).clip(0, side - 1)
    ends = (np.random.default_rng(0).random(side**2) < 0.005)[after]
    return after, 1.0 * ends, ends


def plain_value_iteration(after, rewards, ends, gamma):
    values, reward, discount = np.zeros(len(after)), rewards.mean(axis=-1), gamma * ~ends
    while True:
        before, values = values, (reward + (discount * values[after]).mean(axis=-1)).max(axis=1)
        if np.abs(values - before).max() < 1e-8:
            return values


sj.solve(env="baird")  # imports
for states in map(int, sys.argv[1:] or [20_000]):
    for make in (tangle, field):
        after, rewards, ends = make(states)
        world = sj.MDP.from_table(np.stack(np.broadcast_arrays(1 / 3, after, rewards, ends), axis=-1))
        for gamma in (0.9, 0.99, 1) if states <= 100_000 else (0.9,):
            began = time.process_time()
            values = plain_value_iteration(after, rewards, ends, gamma)
            plain = time.process_time() - began
            for method in ("value", "policy"):
                began = time.process_time()
                q = sj.solve(env=world, gamma=gamma, method=method).q
                ratio, gap = (time.process_time() - began) / plain, np.abs(q.max(axis=1) - values).max()
                case = f"{make.__name__}, {states:,} states, γ {gamma}, {method}"
                print(f"{case}: {ratio:.2f} × {plain:.2f} s, gap {gap:.0e}")
