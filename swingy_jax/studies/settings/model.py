"""Every setting of one learner's training: its type, range, default and meaning."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from swingy_jax.core.errors import SwingyError
from swingy_jax.envs.swingy.rules import LIMITS, Rules
from swingy_jax.studies.settings.kinds import Fraction, Real, Sizes, Whole, Wholes, Word

MAX_TICKS, MAX_GAMES, MAX_PARALLEL_GAMES, MAX_BATCH = 10**15, 10**9, 2**20, 2**24
MAX_TREES_IN_PLAY = 2**30
MONTE_CARLO = ("monte-carlo", "monte-carlo-first")
BUILT_IN = {
    "env": ("swingy",),
    "features": ("standard", "engineered", "observation", "state", "aim", "margins", "free-fall", "pixels"),
    "network": ("dense",),
    "target": ("q-learning", "sarsa", "expected-sarsa", "double", *MONTE_CARLO),
}


def _setting(default: Any, description: str, **bounds: Any) -> Any:
    return Field(default, description=description, **bounds)


def _rule(name: str, description: str) -> Any:
    return _setting(getattr(Rules, name), description, ge=LIMITS[name][0], le=LIMITS[name][1])


class Settings(BaseModel):
    """Made by `resolve`, which also fills in the defaults that depend on other settings."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    env: Any = _setting("swingy", "The environment: swingy, or your own in the convention of gymnax 1.0.")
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

    model: Annotated[Literal["table", "linear", "network"], Word] = _setting("table", "The value function.")
    features: Any = _setting("engineered", f"What it sees: {', '.join(BUILT_IN['features'])}, or your own.")
    encoding: Annotated[Literal["raw", "scaled", "tiles"], Word] = _setting(
        "scaled", "How features reach a linear model or a network."
    )
    bins: Sizes = _setting((), "Bins of a table or a tiling: one number for all features, or one for each.")
    tilings: Whole = _setting(8, "Overlapping grids of tiles.", ge=1, le=64)
    network: Any = _setting("dense", "The network: dense, or your own Flax module.")
    hidden: Sizes = _setting((64, 64), "The widths of the hidden layers.", max_length=32)
    layer_norm: bool = _setting(False, "Normalise each hidden layer.")
    dueling: bool = _setting(False, "Learn the state's value and the actions' advantages apart.")
    initial_value: Real = _setting(0.0, "What every value starts at; high is optimistic.", ge=-1e6, le=1e6)

    target: Any = _setting("q-learning", f"What values move toward: {', '.join(BUILT_IN['target'])}, or your own.")
    gamma: Fraction = _setting(0.99, "The discount for each tick.")
    n_step: Whole = _setting(1, "Rewards to add up before bootstrapping.", ge=1, le=64)
    td_lambda: Fraction = _setting(0.0, "The λ of λ-returns within a window.")
    cut_traces: bool = _setting(False, "Stop a λ-return before an exploratory action, as Watkins's Q(λ) does.")
    target_period: Whole = _setting(0, "Ticks between copies to the fixed target; 0 has none.", ge=0, le=10**9)
    horizon: Whole = _setting(4096, "The longest return that Monte Carlo waits for, in ticks.", ge=1, le=2**20)
    follow: Any = _setting(None, "Learn this policy's state values instead: optimal, a run folder, or your own.")

    epsilon: Fraction = _setting(0.0, "The chance of a random action, at first.")
    epsilon_decay: Annotated[Literal["constant", "linear", "exponential", "glie"], Word] = _setting(
        "constant", "How epsilon falls; glie divides it by the game's number."
    )
    epsilon_final: Fraction = _setting(0.0, "What epsilon falls to.")
    epsilon_span: Fraction = _setting(1.0, "The share of the budget over which it falls.", gt=0)

    alpha: Fraction = _setting(0.1, "The step size, at first.", gt=0)
    alpha_decay: Annotated[Literal["constant", "linear", "exponential", "visits"], Word] = _setting(
        "constant", "How alpha falls; visits is for each cell of a table or tiling."
    )
    alpha_final: Fraction = _setting(0.0, "What alpha falls to.")
    alpha_span: Fraction = _setting(1.0, "The share of the budget over which it falls.", gt=0)
    alpha_visits: Real = _setting(1.0, "Visits after which a cell's alpha has halved.", gt=0, le=1e9)
    optimizer: Annotated[Literal["adam", "sgd"], Word] = _setting("adam", "The Optax optimiser.")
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
    evaluations: Whole = _setting(0, "Evaluations on the way, each with a tenth of those games.", ge=0, le=99)
    curve_points: Whole = _setting(200, "The most points in a learning curve.", ge=1, le=10_000)

    @property
    def rules(self) -> Rules:
        return Rules(**{name: getattr(self, name) for name in LIMITS})

    @property
    def on_swingy(self) -> bool:
        return self.env == "swingy"

    @property
    def sparse(self) -> bool:
        """Whether values are looked up in cells, rather than computed by a Flax module."""
        return self.model == "table" or self.encoding == "tiles"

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

    def uses(self, name: str) -> bool:
        """Whether a setting that 0 switches off is on. It is never traced when it is off."""
        value = getattr(self, name)
        return not isinstance(value, int | float) or value != 0

    def idle(self, name: str) -> str | None:
        """If the setting has no effect here, what it needs to have one."""
        return next((need for need, met, names in _NEEDS if name in names.split() and not met(self)), None)

    def in_effect(self) -> dict[str, Any]:
        return {name: value for name, value in self if value is not None and not self.idle(name)}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for wrong, message in _CONFLICTS:
            if wrong(self):
                raise SwingyError(message)
        return self


def _scheduled(decay: str) -> bool:
    return decay in ("linear", "exponential")


_NEEDS: list[tuple[str, Callable[[Settings], Any], str]] = [
    ("env = swingy", lambda s: s.on_swingy, " ".join(LIMITS) + " swing_first eval_max_trees"),
    ("a linear model or a network", lambda s: s.model != "table", "encoding"),
    ("features other than pixels", lambda s: s.features != "pixels", "encoding"),
    ("a table or tiles", lambda s: s.sparse, "bins"),
    ("a linear model with encoding = tiles", lambda s: s.model == "linear" and s.sparse, "tilings"),
    ("model = network", lambda s: s.model == "network", "network hidden layer_norm dueling"),
    ("network = dense", lambda s: s.network == "dense", "hidden layer_norm dueling"),
    ("a network, or a linear model without tiles", lambda s: not s.sparse, "optimizer loss max_grad_norm"),
    ("a loss other than cross-entropy", lambda s: not s.squashed, "initial_value"),
    ("a Monte Carlo target", lambda s: s.monte_carlo, "horizon"),
    ("a target other than Monte Carlo", lambda s: not s.monte_carlo, "n_step target_period window updates replay"),
    ("a window above 1, without replay", lambda s: s.window > 1 and not s.replay, "td_lambda cut_traces"),
    ("no policy to follow", lambda s: s.follow is None, "cut_traces"),
    ("epsilon_decay = linear or exponential", lambda s: _scheduled(s.epsilon_decay), "epsilon_final epsilon_span"),
    ("an alpha_decay", lambda s: s.alpha_decay != "constant", "alpha_final"),
    ("alpha_decay = linear or exponential", lambda s: _scheduled(s.alpha_decay), "alpha_span"),
    ("alpha_decay = visits", lambda s: s.alpha_decay == "visits", "alpha_visits"),
    ("replay = true", lambda s: s.replay and not s.monte_carlo, "replay_size replay_start batch_size prioritised"),
    ("prioritised replay", lambda s: s.replay and s.prioritised, "priority_exponent importance_exponent"),
    ("a budget in ticks", lambda s: s.games is None, "evaluations"),
]

_CONFLICTS: list[tuple[Callable[[Settings], Any], str]] = [
    (lambda s: s.ticks and s.games, "give the budget as ticks or as games, not both"),
    (lambda s: len(set(s.rules.gravities)) < len(s.gravities), "gravities must all differ"),
    (lambda s: s.model == "network" and s.sparse, "encoding = tiles needs model = linear"),
    (lambda s: s.features == "pixels" and s.model != "network", "features = pixels needs model = network"),
    (lambda s: s.alpha_decay == "visits" and not s.sparse, "alpha_decay = visits needs a table or tiles"),
    (
        lambda s: s.squashed and (not s.on_swingy or s.bootstrap_from_death or (s.gamma == 1 and s.reward_tree)),
        "loss = cross-entropy needs bounded values: env = swingy, no bootstrap_from_death, "
        "and gamma below 1 or reward_tree = 0",
    ),
    (
        lambda s: s.epsilon_decay == "exponential" and s.epsilon and not s.epsilon_final,
        "epsilon_decay = exponential needs an epsilon_final above 0",
    ),
    (
        lambda s: s.alpha_decay == "exponential" and not s.alpha_final,
        "alpha_decay = exponential needs an alpha_final above 0",
    ),
    (
        lambda s: not s.on_swingy and s.features in set(BUILT_IN["features"]) - {"observation"},
        "another environment needs features = observation, or your own",
    ),
]
