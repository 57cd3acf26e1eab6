"""The course's callback protocol."""

from collections.abc import Callable
from typing import Any, NamedTuple

from swingy_jax.envs.swingy.python_game import PythonGame
from swingy_jax.envs.swingy.rules import Game, Rules, observe

State = dict[str, Any]


def state_of(rules: Rules, game: Game) -> State:
    """What an `action_callback` is given."""
    dist, tree_top, tree_bot, vel, top, bot, _ = observe(rules, game)
    return {
        "score": game.score,
        "tree": {"dist": float(dist), "top": tree_top, "bot": tree_bot},
        "monkey": {"vel": vel, "top": float(top), "bot": float(bot)},
    }


class Callbacks(NamedTuple):
    action: Callable[[State], object]
    reward: Callable[[float], object] | None
    reset: Callable[[], object]

    @classmethod
    def of(cls, player: Any) -> Callbacks:
        """Those of an object with `action_callback`, or a plain callback alone."""
        action = getattr(player, "action_callback", player)
        return cls(action, getattr(player, "reward_callback", None), getattr(player, "reset", lambda: None))


class CallbackGame(PythonGame):
    over = False

    def state(self) -> State:
        if not self.spacing:
            self.plant()
        return state_of(self.rules, self.game)

    def tick(
        self, action_callback: Callable[[State], object], reward_callback: Callable[[float], object] | None
    ) -> None:
        """When the game ends, `action_callback` is also shown the final state."""
        self.plant()
        reward = self.move(bool(action_callback(state_of(self.rules, self.game))))
        if reward_callback is not None:
            reward_callback(reward)
        if self.cause or self.game.score >= self.rules.max_trees:
            self.over = True
            action_callback(self.state())

    def play(self, callbacks: Callbacks) -> CallbackGame:
        tick, action, reward = self.tick, callbacks.action, callbacks.reward
        while not self.over:
            tick(action, reward)
        return self
