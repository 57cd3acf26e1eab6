"""A course object or a plain callback, as something to judge."""

from typing import Any

from swingy_jax.envs.swingy.callbacks import CallbackGame, Callbacks
from swingy_jax.envs.swingy.luck import hashed
from swingy_jax.envs.user_code import Frozen, blaming, label_of, seeded


class PythonPlayer:
    """Each game is played by a new copy of `player` as it is now, so games are independent and teach it nothing."""

    def __init__(self, player: Any) -> None:
        self.name = label_of(player)
        self.frozen = Frozen(player, self.name)

    def play(self, game: CallbackGame, key: tuple[int, ...], when: str) -> CallbackGame:
        """`key` seeds whatever the player draws."""
        with seeded(hashed(key) >> 32), blaming(self.name, when):
            callbacks = Callbacks.of(self.frozen.copy())
            callbacks.reset()
            return game.play(callbacks)
