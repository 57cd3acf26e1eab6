"""Every setting of one learner's training: its type, range, default and meaning."""

import math
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from swingy_jax.config.settings.kinds import (
    Fraction,
    MetricNames,
    NameOrFunction,
    OptionalFunction,
    Real,
    Scheduled,
    Sizes,
    Whole,
    Wholes,
    Word,
)
from swingy_jax.envs.swingy.rules import LIMITS, Rules
from swingy_jax.training.evaluation_bound import EvaluationBound

MAX_TICKS, MAX_GAMES, MAX_PARALLEL_GAMES = 10**15, 10**9, 2**20
MAX_TREES_IN_PLAY = 2**30
MONTE_CARLO = ("monte-carlo", "monte-carlo-first")
BUILT_IN: dict[str, tuple[str, ...]] = {
    "env": ("swingy",),
    "features": (
        "standard",
        "engineered",
        "observation",
        "state",
        "aim",
        "margins",
        "free-fall",
        "timing",
        "cases",
        "pixels",
    ),
    "network": ("dense",),
    "target": ("q-learning", "sarsa", "expected-sarsa", "double", *MONTE_CARLO),
    "optimizer": ("adam", "sgd", "adamw", "rmsprop", "adagrad", "radam", "lion", "soap"),
    "exploration": ("epsilon-greedy", "boltzmann"),
    **dict.fromkeys(("learner", "shaping"), ()),
}
"""The settings that take something of the user's own, each with the names of ours."""
SCHEDULED = ("alpha", "epsilon", "temperature")
"""The settings that take a number, or a schedule of the user's."""
NESTED = {"learner": "learner_settings", "env": "env_settings"}
"""`learner.x` and `env.x` are gathered in these."""


def _setting(default: Any, description: str, **bounds: Any) -> Any:
    return Field(default, description=description, **bounds)


def _rule(name: str, description: str) -> Any:
    return _setting(getattr(Rules, name), description, ge=LIMITS[name][0], le=LIMITS[name][1])


class Settings(BaseModel):
    """Made by `resolve`, which also fills in the defaults that depend on other settings."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    env: Any = _setting(
        "swingy", "The environment: swingy, cliff-walk, gymnasium:NAME, gymnax:NAME, another of ours, or your own."
    )
    env_settings: dict[str, object] = {}
    max_ticks: Whole | None = _setting(None, "A game in another environment is cut off at this length.", ge=1, le=10**9)
    gravities: Wholes = _setting(Rules.gravities, "Each game draws one of these, with equal chance.")
    jump_mean: Real = _rule("jump_mean", "The mean of a jump's Poisson speed.")
    gap: Whole = _rule("gap", "The height of the gap in a tree.")
    reward_tree: Real = _rule("reward_tree", "The reward for passing a tree.")
    reward_trunk: Real = _rule("reward_trunk", "The reward for hitting a trunk.")
    reward_edge: Real = _rule("reward_edge", "The reward for leaving the screen.")
    max_trees: Whole = _rule("max_trees", "A training game is cut off at this score.")

    ticks: Whole | None = _setting(None, "The budget in ticks, over all of a seed's games.", ge=1, le=MAX_TICKS)
    games: Whole | None = _setting(None, "The budget in games, instead of ticks.", ge=1, le=MAX_GAMES)
    parallel_games: Whole = _setting(1, "Games that one learner plays at once.", ge=1, le=MAX_PARALLEL_GAMES)

    learner: Any = _setting(None, "A learner of your own, whose fields are the settings learner.NAME.")
    learner_settings: dict[str, object] = {}
    init: Any = _setting(None, "A run to start from: each seed begins with the values that it learned there.")
    shaping: OptionalFunction = _setting(
        None, "A function of yours that gives the rewards to learn from. Scores stay true."
    )

    model: Annotated[Literal["table", "linear", "network"], Word] = _setting("table", "The value function.")
    features: NameOrFunction = _setting("engineered", f"What it sees: {', '.join(BUILT_IN['features'])}, or your own.")
    encoding: Annotated[Literal["raw", "scaled", "tiles"], Word] = _setting(
        "scaled", "How features reach a linear model or a network."
    )
    bins: Sizes = _setting((), "Bins of a table or a tiling: one number for all features, or one for each.")
    tilings: Whole = _setting(8, "Overlapping grids of tiles.", ge=1, le=64)
    network: NameOrFunction = _setting("dense", "The network: dense, or your own Flax module.")
    hidden: Sizes = _setting((64, 64), "The widths of the hidden layers.", max_length=32)
    activation: Annotated[Literal["relu", "gelu", "silu", "tanh"], Word] = _setting("relu", "After each hidden layer.")
    layer_norm: bool = _setting(False, "Normalise each hidden layer.")
    dueling: bool = _setting(False, "Learn the state's value and the actions' advantages apart.")
    initial_value: Real = _setting(0.0, "What every value starts at; high is optimistic.", ge=-1e6, le=1e6)

    target: NameOrFunction = _setting(
        "q-learning", f"What values move toward: {', '.join(BUILT_IN['target'])}, or your own."
    )
    gamma: Fraction = _setting(0.99, "The discount for each tick.")
    n_step: Whole = _setting(1, "Rewards to add up before bootstrapping.", ge=1, le=64)
    td_lambda: Fraction = _setting(0.0, "The λ of eligibility traces, or of λ-returns within a window.")
    traces: Annotated[Literal["replacing", "accumulating"], Word] = _setting(
        "replacing", "The kind of eligibility trace."
    )
    cut_traces: bool = _setting(False, "Stop a trace or a λ-return at an exploratory action, as Watkins's Q(λ) does.")
    target_period: Whole = _setting(0, "Ticks between copies to the fixed target; 0 has none.", ge=0, le=10**9)
    horizon: Whole = _setting(4096, "The longest return that Monte Carlo waits for, in ticks.", ge=1, le=2**20)
    follow: Any = _setting(None, "Learn this policy's state values instead: optimal, a run folder, or your own.")

    exploration: NameOrFunction = _setting(
        "epsilon-greedy", "How actions are chosen: epsilon-greedy, boltzmann, or your own."
    )
    temperature: Annotated[Real, Field(gt=0, le=1e9), Scheduled] = _setting(1.0, "Boltzmann's; higher is more random.")
    epsilon: Annotated[Fraction, Scheduled] = _setting(0.0, "The chance of a random action, at first.")
    epsilon_decay: Annotated[Literal["constant", "linear", "exponential", "glie", "per-tick"], Word] = _setting(
        "constant", "How epsilon falls; glie divides it by the game's number, and per-tick by the tick's."
    )
    epsilon_final: Fraction = _setting(0.0, "What epsilon falls to.")
    epsilon_span: Fraction = _setting(1.0, "The share of the budget over which it falls.", gt=0)
    epsilon_halving: Real = _setting(1.0, "Games (glie) or ticks (per-tick) after which it has halved.", gt=0, le=1e15)

    alpha: Annotated[Fraction, Field(gt=0), Scheduled] = _setting(0.1, "The step size, at first.")
    alpha_decay: Annotated[Literal["constant", "linear", "exponential", "visits"], Word] = _setting(
        "constant", "How alpha falls; visits is for each cell of a table or tiling."
    )
    alpha_final: Fraction = _setting(0.0, "What alpha falls to.")
    alpha_span: Fraction = _setting(1.0, "The share of the budget over which it falls.", gt=0)
    alpha_visits: Real = _setting(1.0, "Visits after which a cell's alpha has halved.", gt=0, le=1e9)
    alpha_power: Real = _setting(1.0, "By visits, alpha falls as their number to this power.", gt=0, le=8)
    optimizer: NameOrFunction = _setting(
        "adam", f"The Optax optimiser: {', '.join(BUILT_IN['optimizer'])}, or your own."
    )
    loss: Annotated[Literal["squared", "huber", "cross-entropy"], Word] = _setting("squared", "The loss of an error.")
    max_grad_norm: Real = _setting(0.0, "Gradients are clipped to this norm; 0 doesn't clip.", ge=0, le=1e9)

    window: Whole = _setting(1, "Ticks that each game plays between rounds of learning.", ge=1, le=4096)
    updates: Whole = _setting(1, "Batches learned from in each round.", ge=1, le=4096)
    replay: bool = _setting(False, "Learn from batches drawn from a buffer.")
    replay_size: Whole = _setting(100_000, "Transitions that the buffer holds.", ge=1, le=10**9)
    replay_start: Whole = _setting(1000, "Ticks to gather before learning starts.", ge=0, le=10**9)
    batch_size: Whole = _setting(256, "Transitions in a batch from the buffer.", ge=1, le=2**20)
    prioritised: bool = _setting(False, "Draw transitions with large errors more often.")
    priority_exponent: Fraction = _setting(0.6, "How strongly: a chance goes as the size of its error to this power.")
    importance_exponent: Fraction = _setting(0.4, "How fully that is corrected for; rises to 1 by the end.")

    swing_first: bool = _setting(False, "As the 2019 report: swing first, and know gravity from the start.")
    bootstrap_from_death: bool = _setting(False, "The report's flaw: learn from a death as if play went on.")

    eval_games: Whole = _setting(32, "Fresh games at each gravity that judge the result.", ge=1, le=2**20)
    eval_max_trees: Whole = _setting(50, "The score at which those are cut off.", ge=1, le=10**6)
    eval_ticks: Whole | None = _setting(
        None, "Past the first 32, none of those starts once they have taken this many ticks.", ge=1, le=MAX_TICKS
    )
    eval_ticks_high_gravity: Whole | None = _setting(
        None, "A smaller bound at all but the lowest gravity, once 50 games have ended in death.", ge=1, le=MAX_TICKS
    )
    evaluations: Whole = _setting(0, "Evaluations on the way, each with 256 of those games or a tenth.", ge=0, le=99)
    curve_points: Whole = _setting(200, "The most points in a learning curve.", ge=1, le=10_000)
    snapshots: Whole = _setting(0, "Policies to keep along the way, at even shares of the budget.", ge=0, le=1000)
    metrics: MetricNames = _setting((), "Add value_error or value_bias, which need an exact solution.")

    @property
    def rules(self) -> Rules:
        return Rules(**{name: getattr(self, name) for name in LIMITS})

    @property
    def eval_bounds(self) -> tuple[EvaluationBound, ...]:
        """One for each gravity."""
        at_lowest = EvaluationBound(self.eval_ticks or math.inf)
        at_higher = at_lowest._replace(fewer_ticks=self.eval_ticks_high_gravity or math.inf)
        return at_lowest, *(at_higher for _ in self.gravities[1:] if self.on_swingy)

    @property
    def on_swingy(self) -> bool:
        return self.env == "swingy"

    @property
    def sparse(self) -> bool:
        """Whether values are looked up in cells, rather than computed by a Flax module."""
        return self.model == "table" or self.encoding == "tiles"

    @property
    def in_python(self) -> bool:
        """Whether the learner is a class of the course's kind."""
        return callable(getattr(self.learner, "action_callback", None))

    @property
    def has_traces(self) -> bool:
        return bool(self.td_lambda) and self.sparse and self.window == 1 and not (self.replay or self.monte_carlo)

    @property
    def explores(self) -> bool:
        return self.exploration != "epsilon-greedy" or bool(self.epsilon)

    @property
    def monte_carlo(self) -> bool:
        return self.target in MONTE_CARLO

    @property
    def squashed(self) -> bool:
        """Whether values are held within the range that the rewards allow, as cross-entropy needs."""
        return self.loss == "cross-entropy" and not self.sparse

    @property
    def round_ticks(self) -> int:
        return self.window * self.parallel_games

    def users_things(self) -> dict[str, object]:
        """The settings that hold a function, a class or an object of the user's, rather than a name or a number."""
        values = {name: getattr(self, name) for name in (*BUILT_IN, *SCHEDULED, "follow")}
        return {name: value for name, value in values.items() if not isinstance(value, str | int | float | None)}


NAMES = [name for name in Settings.model_fields if name not in NESTED.values()]
_HEADINGS = {
    "env": "The game",
    "ticks": "The budget",
    "learner": "Your own learner, start and rewards",
    "model": "The value function",
    "target": "The target",
    "exploration": "Exploration",
    "alpha": "The step size",
    "window": "Experience",
    "swing_first": "Reproducing the 2019 report",
    "eval_games": "Measuring",
}
_STARTS = [*map(NAMES.index, _HEADINGS), len(NAMES)]
GROUPS = {
    heading: NAMES[start:end] for heading, start, end in zip(_HEADINGS.values(), _STARTS, _STARTS[1:], strict=False)
}
"""The settings under their headings, for the command's help and the manual."""
