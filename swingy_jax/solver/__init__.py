"""The exact optimum, and the exact worth of any fixed policy, by dynamic programming."""

from collections.abc import Sequence
from typing import Any

from swingy_jax.core.errors import SwingyError
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.solver import optimal
from swingy_jax.solver.finite import FiniteSolution, solve_finite
from swingy_jax.solver.optimal import OptimalPolicy, Solution, quick_best_score
from swingy_jax.solver.policy_evaluation import exact_score

__all__ = ["FiniteSolution", "OptimalPolicy", "Solution", "exact_score", "quick_best_score", "solve"]


def solve(
    rules: Rules | None = None,
    *,
    env: Any = "swingy",
    gravity: int | Sequence[int] | None = None,
    gamma: float | None = None,
    method: str = "value",
    **changes: Any,
) -> Any:
    """Swingy Monkey's best expected score at each gravity or, given `gamma`, its best discounted reward.

    `method` is "value" or "policy" iteration. Other keyword arguments change the rules, as in `gap=150`.

    With a finite world as `env`, the answer is a `FiniteSolution` with Q*. Other keyword arguments are then
    `max_ticks` and the world's parameters, as in `slip=0.1`.
    """
    if isinstance(env, str) and env.lower() == "swingy":
        if isinstance(rules, str) or hasattr(rules, "outcomes"):
            raise SwingyError("solve takes a finite world by name, as in solve(env='cliff-walk')")
        return optimal.solve(rules, gravity=gravity, gamma=gamma, method=method, **changes)
    if rules is not None or gravity is not None:
        raise SwingyError("rules and gravity are Swingy Monkey's, so they can't be given with another env")
    changes.pop("progress", None)  # a finite world is solved at once
    max_ticks = changes.pop("max_ticks", None)
    parameters = {name.removeprefix("env."): value for name, value in changes.items()}
    return solve_finite(env, gamma, method, parameters, max_ticks)
