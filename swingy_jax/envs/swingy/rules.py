"""The rules of Swingy Monkey, as pure functions of a state, an action and explicit draws.

Only arithmetic and comparisons are used, so the same lines run on Python ints, NumPy arrays and JAX
tracers. Heights are whole pixels above the floor.
"""

import dataclasses
from collections.abc import Mapping
from enum import IntEnum
from numbers import Real
from typing import Any, NamedTuple, Self

from swingy_jax.core.errors import SwingyError, checked_number, unknown

Number = Any
"""A Python number, or an array with one for each game."""

SCREEN_WIDTH, SCREEN_HEIGHT = 600, 400
MONKEY_LEFT, MONKEY_WIDTH, MONKEY_HEIGHT = 269, 62, 57
START_HEIGHT = 200
TREE_WIDTH, TREE_SPEED, TREE_START = 115, 25, 601
FIRST_DIST = 485

# A tree's age is the number of ticks that it has moved.
FIRST_TRUNK_AGE, LAST_TRUNK_AGE, SCORING_AGE, LAST_OBSERVED_AGE = 11, 17, 18, 24
MIN_SPACING = 24
SPACING_EXTRA_CHANCE = 0.2
LATE_TREE_CHANCE = (1 - SPACING_EXTRA_CHANCE) ** TREE_SPEED
"""The chance that a tree which could appear on this tick waits for another."""

SWING, JUMP = 0, 1
OBSERVATION_FIELDS = ("dist", "tree_top", "tree_bot", "vel", "monkey_top", "monkey_bot", "gravity")
# Bounds that hold under any rules, for final observations too.
OBSERVATION_LOW = (-515, 0, 0, -128, -71, -128, 0)
OBSERVATION_HIGH = (485, 400, 400, 127, 527, 470, 15)
NO_CAP = 80_000_000  # trees; so many that their ticks only just fit in an int32

# setting: (lowest, highest, whether it must be whole)
LIMITS = {
    "gravities": (1, 15, True),
    "jump_mean": (1, 60, False),
    "gap": (60, 390, True),
    "reward_tree": (-10_000, 10_000, False),
    "reward_trunk": (-10_000, 10_000, False),
    "reward_edge": (-10_000, 10_000, False),
    "max_trees": (1, NO_CAP, True),
}


class Cause(IntEnum):
    """What killed the monkey."""

    NONE = 0
    FLOOR = 1
    CEILING = 2
    LOWER_TRUNK = 3
    UPPER_TRUNK = 4

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclasses.dataclass(frozen=True)
class Rules:
    """What can be changed about the game. The defaults are the course's."""

    gravities: tuple[Number, ...] = (1, 4)
    jump_mean: float = 15.0
    gap: Number = 200
    reward_tree: Number = 1.0
    reward_trunk: Number = -5.0
    reward_edge: Number = -10.0
    max_trees: Number = NO_CAP

    def __post_init__(self) -> None:
        gravities = (self.gravities,) if isinstance(self.gravities, Real) else self.gravities
        if gravities is None or isinstance(gravities, str) or not len(gravities):
            raise SwingyError(f"gravities must hold at least one number, not {gravities!r:.60}")
        object.__setattr__(self, "gravities", tuple(_checked("gravities", value) for value in gravities))
        for name in LIMITS.keys() - {"gravities"}:
            object.__setattr__(self, name, _checked(name, getattr(self, name)))

    @classmethod
    def of(cls, rules: Rules | Mapping[str, Any] | None) -> Rules:
        """`rules` itself, or the course's with the changes that a dict names."""
        if isinstance(rules, Rules):
            return rules
        if not isinstance(rules, Mapping | None):
            raise SwingyError(f"rules must be an sj.Rules, or a dict such as {{'gap': 150}}, not {rules!r:.60}")
        return cls().replace(**(rules or {}))

    def replace(self, **changes: Any) -> Self:
        if strangers := sorted(changes.keys() - LIMITS.keys()):
            raise SwingyError(unknown("rule", strangers[0], LIMITS))
        for name, value in changes.items():
            if value is None:
                raise SwingyError(f"{name} must be a number, not None")
            if name != "gravities" and isinstance(value, list | tuple | set | range | Mapping):
                raise SwingyError(f"{name} must be one number, not {value!r:.40}; to try several, put them in a grid=")
        return dataclasses.replace(self, **changes)

    @property
    def max_steps_in_episode(self) -> Number:
        """About how many ticks reach the cap, for code written for gymnax."""
        return (MIN_SPACING + 1) * self.max_trees


def _checked(name: str, value: Any) -> Any:
    if not isinstance(value, Real | str):  # traced, or a placeholder that JAX puts in a pytree
        return value
    return checked_number(name, value, *LIMITS[name])


class Game(NamedTuple):
    """A game between ticks. `age` and `gap_bot` are the observed tree's; `bot` and `vel` the monkey's."""

    gravity: Number
    score: Number
    age: Number
    gap_bot: Number
    bot: Number
    vel: Number


class Draws(NamedTuple):
    """All the chance in one tick. A draw that the tick has no use for is ignored."""

    jump: Number
    gap_bot: Number  # of the next tree
    spacing: Number  # ticks from the observed tree's appearance to the next one's


def choose(condition: Number, if_true: Number, if_false: Number) -> Number:
    """`where` for whole numbers of any kind."""
    return if_false + condition * (if_true - if_false)


def new_game(gravity: Number, gap_bot: Number) -> Game:
    zero = 0 * gap_bot
    return Game(gravity + zero, zero, zero, gap_bot, START_HEIGHT + zero, zero)


def gap_places(gap: Number) -> Number:
    """How many equally likely places a gap has, in twentieths of a pixel."""
    return 13 * (SCREEN_HEIGHT - gap)


def gap_bottom(gap: Number, place: Number) -> Number:
    """The gap's top is floor((0.3 + 0.65 u) × room) below the ceiling; `place` is floor(u × gap_places)."""
    room = SCREEN_HEIGHT - gap
    return room - ((6 * room + place) * 3277 >> 16)  # // 20 in this range, and far cheaper in JAX


def spacing(extra: Number) -> Number:
    """Ticks between two trees, from the first one's geometric draw of extra pixels."""
    return MIN_SPACING + (extra - 1) // TREE_SPEED


def earliest_spacing(age: Number) -> Number:
    """The soonest that the next tree can come after one which is still observed at this age."""
    return choose(age > LAST_OBSERVED_AGE, age + 1, MIN_SPACING)


def fly(game: Game, action: Number, jump: Number) -> Game:
    """Move the monkey and the trees by one tick."""
    gravity, score, age, gap_bot, bot, vel = game
    vel = choose(action != SWING, jump, vel)
    age = age + 1
    return Game(gravity, score + (age == SCORING_AGE), age, gap_bot, bot + vel, vel - gravity)


def outcome(rules: Rules, game: Game) -> tuple[Number, Number]:
    """The reward and the `Cause` for a game that has just flown. Touching is safe; edges come first."""
    _, _, age, gap_bot, bot, _ = game
    top = bot + MONKEY_HEIGHT
    floor, ceiling = bot < 0, top > SCREEN_HEIGHT
    on_screen = (bot >= 0) & (top <= SCREEN_HEIGHT)
    at_trunk = on_screen & (age >= FIRST_TRUNK_AGE) & (age <= LAST_TRUNK_AGE)
    lower, upper = at_trunk & (bot < gap_bot), at_trunk & (top > gap_bot + rules.gap)
    reward = (
        (floor | ceiling) * rules.reward_edge
        + (lower | upper) * rules.reward_trunk
        + (on_screen & (age == SCORING_AGE)) * rules.reward_tree
    )
    return reward, 1 * floor + 2 * ceiling + 3 * lower + 4 * upper


def turn_to_next_tree(game: Game, draws: Draws, died: Number) -> Game:
    """Observe the next tree, if it has appeared and this one is out of sight.

    A tree appears at the start of a tick, so none does for a monkey that has just died.
    """
    gravity, score, age, gap_bot, bot, vel = game
    turn = (age > LAST_OBSERVED_AGE) & (age - 1 * died >= draws.spacing)
    return Game(gravity, score, age - turn * draws.spacing, choose(turn, draws.gap_bot, gap_bot), bot, vel)


def tick(rules: Rules, game: Game, action: Number, draws: Draws) -> tuple[Game, Number, Number]:
    """Play one tick: the game after it, the reward, and the `Cause` if the monkey died."""
    game = fly(game, action, draws.jump)
    reward, cause = outcome(rules, game)
    return turn_to_next_tree(game, draws, cause > 0), reward, cause


def observe(rules: Rules, game: Game) -> tuple[Number, ...]:
    """The `OBSERVATION_FIELDS`. Gravity reads 0 until the first tick gives it away."""
    gravity, score, age, gap_bot, bot, vel = game
    known = (score > 0) | (age > 0)
    dist = FIRST_DIST - TREE_SPEED * age
    return dist, gap_bot + rules.gap, gap_bot, vel, bot + MONKEY_HEIGHT, bot, known * gravity


def age_at(dist: Number) -> Number:
    return (FIRST_DIST - dist) // TREE_SPEED
