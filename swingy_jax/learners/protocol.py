"""What a learner is. The training loop knows one through nothing else."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from swingy_jax.core.rng import Purpose, Rng
from swingy_jax.core.struct import Struct, static
from swingy_jax.envs.swingy.rules import OBSERVATION_FIELDS, Rules
from swingy_jax.features.encodings import Features, Images
from swingy_jax.features.swingy import SETS
from swingy_jax.learners.parts.actions import best_action


class Spec(Struct):
    """What `Learner.init` is told of the task. The defaults are the course's game, played one at a time."""

    observation_shape: tuple[int, ...] = static((len(OBSERVATION_FIELDS),))
    num_actions: int = static(2)
    parallel_games: int = static(1)
    features: Features | Images = static(SETS["engineered"])
    """What the `features` and `bins` settings ask for. A table or a network with none of its own uses these."""
    gravities: tuple[int | Array, ...] = Rules.gravities
    always_valid: bool = static(True)
    """False if a `Transition` may hold rows that aren't `valid` beside rows that are."""


class Transition(NamedTuple):
    """One tick of every parallel game: each field is [games, ...], or [window, games, ...] if `window` is above 1."""

    obs: Array
    action: Array
    reward: Array
    next_obs: Array  # the true final observation if the game ended
    terminated: Array  # the game is over, as by a death
    truncated: Array  # the game was cut off, and could have gone on
    valid: Array | bool = True  # False where a parallel game has played its share of a budget in games
    extras: Any = None  # what `act` gave beside the action

    @property
    def ended(self) -> Array:
        return self.terminated | self.truncated


class Context(Struct):
    """Where a run stands."""

    rng: Rng
    """Random bits that cost less than `key`'s. They are the same in a round's `act` and `update`."""
    progress: ArrayLike = 0.0
    """The share of the budget that is spent, from 0 to 1."""
    game: ArrayLike = 1.0
    """The number, from 1, of the game that the parallel games have reached on average."""
    round: ArrayLike = 0.0
    """Calls of `update` so far, as a float."""
    purpose: int = static(Purpose.EXPLORE)

    @classmethod
    def from_seed(
        cls, seed: int = 0, *, progress: ArrayLike = 0.0, game: ArrayLike = 1.0, round: ArrayLike = 0.0
    ) -> Context:
        """For calling a learner by hand."""
        return cls(Rng.from_seed(seed), progress, game, round)

    @property
    def key(self) -> Array:
        """A JAX key that is new on each call of `act` or `update`."""
        return self.rng.at(self.purpose).key()

    def uniform(self, count: int, stream: int = 0) -> Array:
        """`count` numbers in [0, 1), far cheaper than from `key`. Each call of a method and `stream` has its own."""
        return self.rng.spread(count).uniform(Purpose.LEARNER + 2 * stream + (self.purpose != Purpose.EXPLORE))

    def for_update(self) -> Context:
        return self.replace(purpose=Purpose.EXPLORE_NEXT)


class Average(NamedTuple):
    """A metric over a varying number of things, which may be none."""

    total: ArrayLike
    weight: ArrayLike

    @classmethod
    def of(cls, values: Array, counted: Array) -> Average:
        return cls(jnp.where(counted, values, 0).sum(), jnp.sum(counted, dtype=jnp.float32))


Metrics = dict[str, Any]
"""Names, each with a number or an `Average`. A run stops as diverged when `td_error` is NaN or over 10⁹."""


class Learner[State](Struct):
    """A learning algorithm: settings as fields, and pure functions of a state.

    Subclassing makes a frozen dataclass and a pytree. Numbers are traced, so a grid over them compiles once;
    fields made with `static` shape the program. Define `init`, `update`, and `values` or `greedy`.
    """

    window = 1
    """Ticks that each game plays between two calls of `update`. It may be a static field."""
    uses_valid = False
    """True promises that `update` learns nothing from rows that aren't `valid`, which makes short runs cheaper."""

    def init(self, key: Array, spec: Spec) -> State:
        """The first state: any pytree of arrays."""
        raise NotImplementedError

    def values(self, state: State, obs: Array) -> Array | None:
        """[games, actions], or None for a learner that has no action values."""
        return None

    def greedy(self, state: State, obs: Array) -> Array:
        """The policy that is evaluated, saved and replayed: an action for each game."""
        values = self.values(state, obs)
        if values is None:
            raise NotImplementedError
        return best_action(values)

    def act(self, state: State, obs: Array, ctx: Context) -> Array | tuple[Array, Any]:
        """An action for each game in training, or (actions, extras), whose extras come back to `update`."""
        return self.greedy(state, obs)

    def update(self, state: State, step: Transition, ctx: Context) -> tuple[State, Metrics]:
        """The next state, with the shapes and types of the last, and metrics."""
        raise NotImplementedError

    def warm_start(self, state: State) -> State:
        """Finish a state from `init`, in which `init=` has replaced the arrays that `values` and `greedy` read."""
        return state
