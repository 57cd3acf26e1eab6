"""The exact optimum, and the exact worth of any fixed policy, by dynamic programming."""

from swingy_jax.solver.optimal import OptimalPolicy, Solution, quick_best_score, solve
from swingy_jax.solver.policy_evaluation import exact_score

__all__ = ["OptimalPolicy", "Solution", "exact_score", "quick_best_score", "solve"]
