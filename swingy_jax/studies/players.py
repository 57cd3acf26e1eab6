"""Whatever users name as a player: a run, a run folder, "optimal", or a policy."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax

from swingy_jax.core import plugins
from swingy_jax.core.errors import SwingyError
from swingy_jax.envs.policies import Policy, PolicyFunction, as_policy
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.envs.swingy.vec_env import GymnaxEnv, SwingyEnv, VecEnv, with_history
from swingy_jax.solver import solve
from swingy_jax.studies.run import OPTIMAL, RunSource, is_optimal, load_run
from swingy_jax.training.recipe import LearnedPolicy

PlayerSource = RunSource | PolicyFunction
Gravities = int | Sequence[int] | None


class Player(NamedTuple):
    name: str
    seed: int | None
    function: PolicyFunction
    rules: Rules

    @property
    def foreign(self) -> Any:
        """The environment that it was trained on, if that isn't this game."""
        learned = self.function
        return (
            learned.recipe.shape.env
            if isinstance(learned, LearnedPolicy) and not learned.recipe.shape.on_swingy
            else None
        )

    def seat(self, gravity: int, max_trees: int, games: int) -> tuple[VecEnv, Policy]:
        """A world of one gravity, and the policy for that many games of it."""
        policy = as_policy(self.function, games)
        if self.foreign:
            return GymnaxEnv(self.foreign), policy
        jungle = SwingyEnv.of(self.rules.replace(gravities=(gravity,), max_trees=max_trees))
        return jax.device_put(with_history(jungle, policy.history)), policy

    def on_swingy(self, to_do: str) -> "Player":
        if self.foreign:
            raise SwingyError(f"{self.name} was trained on another environment, so it can't be {to_do}")
        return self


def _under(rules: Rules, gravity: Gravities) -> Rules:
    return rules if gravity is None else rules.replace(gravities=gravity)


def players(
    source: PlayerSource,
    seed: int | None,
    variant: str | None,
    gravity: Gravities,
    rules: Rules | None,
    all_seeds: bool = False,
) -> Iterator[Player]:
    """The player that `source` names or, for `all_seeds` and no `seed`, each of a variant's."""
    if is_optimal(source):
        rules = _under(rules or Rules(), gravity)
        yield Player(OPTIMAL, None, solve(rules).policy, rules)
    elif callable(source):
        own = source.rules if isinstance(source, Policy) else Rules()
        yield Player(
            "policy" if isinstance(source, Policy) else plugins.name_of(source),
            None,
            source,
            _under(rules or own, gravity),
        )
    else:
        run = load_run(source)
        seeds = [seed] if seed is not None else None if all_seeds else run.results(variant).sound().seed[:1].tolist()
        for number, policy in run.policies(variant, seeds):
            yield Player(run.variant(variant).name, number, policy, _under(rules or policy.rules, gravity))
