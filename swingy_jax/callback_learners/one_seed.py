"""Training one seed of a learner in plain Python, as the course's own loop does. Nothing here imports JAX."""

from collections.abc import Callable, Iterable

from swingy_jax.callback_learners.construction import arguments_among, build, thawed
from swingy_jax.core.frozen import Frozen
from swingy_jax.core.seeding import seeded
from swingy_jax.core.user_code import UserCodeError, label_of
from swingy_jax.envs.swingy.callbacks import CallbackGame, Callbacks
from swingy_jax.envs.swingy.game_rng import SeededRng
from swingy_jax.envs.swingy.rules import Rules

DEFAULT_MAX_TREES = 1000
"""A good learner hardly ever dies at gravity 4, so its games need a cap."""


def train_seed(
    frozen: Frozen,
    seed: int,
    rules: Rules,
    games: Iterable[int],
    after_game: Callable[[CallbackGame], object],
) -> object:
    """A new learner after the numbered `games`, in a worker. `frozen` holds a class or an object, and its settings."""
    arguments = arguments_among(frozen)
    with seeded(seed):
        learner = build(*thawed(frozen), arguments, f"seed {seed}")
        for number in games:
            game = CallbackGame(rules, SeededRng(seed, number))
            try:
                callbacks = Callbacks.of(learner)
                game.play(callbacks)
                callbacks.reset()
            except (Exception, SystemExit) as error:
                raise UserCodeError.of(error, label_of(learner), f"seed {seed}, game {number}") from None
            after_game(game)
    return learner
