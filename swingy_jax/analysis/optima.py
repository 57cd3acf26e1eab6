"""The best possible score in an entry's game, for those who would like it and didn't ask for a solve."""

import contextlib
import math
import time

from swingy_jax.analysis.entries import Entry, Measure
from swingy_jax.core.errors import SwingyError
from swingy_jax.envs.catalog import make_env
from swingy_jax.envs.finite.vec_env import FiniteEnv
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.evaluation.exact_values import discount_of
from swingy_jax.solver import quick_best_score
from swingy_jax.solver.finite import is_quick, solve_finite

UNASKED_SOLVE_SECONDS = 5.0


class Optima:
    """It waits for the solver for `patience` seconds in all, and after that gives only what was solved before."""

    def __init__(self, patience: float | None = None) -> None:
        self.patience = UNASKED_SOLVE_SECONDS if patience is None else patience
        self._found: dict[tuple[int | None, tuple[str, ...]], float | None] = {}

    def of(self, entry: Entry, gravity: int | None) -> float | None:
        """Only the lowest gravity is worth a short wait, since play at the others is far from perfect."""
        key = gravity, entry.game(Measure(True, gravity, gravity is not None))
        if key not in self._found:
            settings = entry.settings
            if gravity is None:
                self._found[key] = self._best_return(entry)
            elif gravity == min(settings.gravities) or math.isinf(self.patience):
                self._found[key] = self.best_score(gravity, settings.rules)
            else:
                return None
        return self._found[key]

    def best_score(self, gravity: int, rules: Rules) -> float | None:
        began = time.monotonic()
        best = quick_best_score(gravity, rules, began + self.patience if self.patience > 0 else -math.inf)
        self.patience -= time.monotonic() - began
        return best

    def _best_return(self, entry: Entry) -> float | None:
        """What the best policy for the entry's discount scores, if its world has a table."""
        settings = entry.settings
        if settings.follow is not None or str(settings.env).startswith("gymnax:"):
            return None
        with contextlib.suppress(SwingyError):
            world = make_env(settings.env, settings.env_settings, settings.max_ticks)
            if isinstance(world, FiniteEnv) and (self.patience > 0 or is_quick(world.mdp)):
                return solve_finite(world, discount_of(entry.everything.variant)).mean_return
        return None
