"""A course object or a plain callback, as something to judge."""

from collections.abc import Iterable, Iterator

from swingy_jax.core.frozen import Frozen
from swingy_jax.core.seeding import seeded
from swingy_jax.core.user_code import blaming, label_of
from swingy_jax.envs.swingy.callbacks import CallbackGame, Callbacks, state_of
from swingy_jax.envs.swingy.game_rng import SeededRng, hashed
from swingy_jax.envs.swingy.rules import Game, Rules

_OPENING_TICKS = 4


def course_object(player: object) -> object:
    """The object or class with an `action_callback` that `player` is, or is the `action_callback` of. Else None."""
    if getattr(player, "__name__", None) == "action_callback":
        player = getattr(player, "__self__", None)
    return player if hasattr(player, "action_callback") else None


class PythonPlayer:
    """Each game is played by a new copy of `player` as it is now, so games are independent and teach it nothing.

    It is made in the caller's process, and plays in a worker's.
    """

    def __init__(self, player: object) -> None:
        if (owner := course_object(player)) is not None:
            player = owner
        self.name = label_of(player)
        self.frozen = Frozen(player, self.name)

    def _copy(self) -> object:
        player = self.frozen.copy(new_generators=True, importable=True)
        player = player() if isinstance(player, type) else player
        Callbacks.of(player).reset()
        return player

    def play(self, game: CallbackGame, key: tuple[int, ...], when: str) -> CallbackGame:
        """`key` seeds whatever the player draws."""
        with seeded(hashed(key) >> 32), blaming(self.name, when):
            return game.play(Callbacks.of(self._copy()))

    def actions(self, rules: Rules, situations: Iterable[Game]) -> Iterator[bool]:
        """Under rules with one gravity, a new copy's action in each situation.

        Learners work gravity out from what they have seen, so each has played a game's opening and the tick before.
        """
        with seeded(0), blaming(self.name):
            player, opening = self._copy(), CallbackGame(rules, SeededRng(0))
            while opening.ticks < _OPENING_TICKS and not opening.over:
                opening.tick(*Callbacks.of(player)[:2])
            started = Frozen(player, self.name)
        for now in situations:
            with seeded(hashed([number % 2**32 for number in now]) >> 32), blaming(self.name):
                act, reward, _ = Callbacks.of(started.copy(new_generators=True, importable=True))
                speed = now.vel + now.gravity
                act(state_of(rules, now._replace(age=max(now.age - 1, 0), bot=now.bot - speed, vel=speed)))
                if reward is not None:
                    reward(0.0)
                action = bool(act(state_of(rules, now)))
            yield action
