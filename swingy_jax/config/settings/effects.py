"""When each setting has an effect. One that has none is refused, since a study of it would compare equal things."""

from collections.abc import Callable

from swingy_jax.config.settings.kinds import Written
from swingy_jax.config.settings.model import NESTED, Settings
from swingy_jax.envs.swingy.rules import LIMITS

OF_OUR_LEARNERS = """
model encoding tilings network hidden activation layer_norm dueling initial_value target gamma n_step td_lambda
traces cut_traces target_period horizon follow exploration temperature epsilon epsilon_decay epsilon_final epsilon_span
epsilon_halving alpha alpha_decay alpha_final alpha_span alpha_visits alpha_power optimizer loss max_grad_norm window
updates replay replay_size replay_start batch_size prioritised priority_exponent importance_exponent"""
OF_THE_LOOP = "features bins parallel_games init shaping swing_first bootstrap_from_death evaluations snapshots metrics"


def _falls(decay: str) -> bool:
    return decay in ("linear", "exponential")


def whole_optimiser(optimizer: object) -> bool:
    """Whether it has its own step size, and is not a function of ours."""
    return hasattr(optimizer, "update")


# What is needed, whether the settings have it, and the settings that need it.
_NEEDS: list[tuple[str, Callable[[Settings], object], str]] = [
    ("a built-in learner; a field of your own is learner.NAME", lambda s: s.learner is None, OF_OUR_LEARNERS),
    ("a learner in JAX", lambda s: not s.in_python, OF_THE_LOOP),
    ("env = swingy", lambda s: s.on_swingy, " ".join(LIMITS) + " swing_first eval_max_trees eval_ticks_high_gravity"),
    ("another env; this game's cap is max_trees", lambda s: not s.on_swingy, "max_ticks"),
    ("a linear model or a network", lambda s: s.model != "table", "encoding"),
    ("features other than pixels", lambda s: s.features != "pixels", "encoding bins"),
    ("a table or tiles", lambda s: s.sparse, "bins"),
    ("a linear model with encoding = tiles", lambda s: s.model == "linear" and s.sparse, "tilings"),
    ("model = network", lambda s: s.model == "network", "network hidden activation layer_norm dueling"),
    ("network = dense", lambda s: s.network == "dense", "hidden activation layer_norm dueling"),
    ("a hidden layer", lambda s: s.hidden, "activation layer_norm"),
    ("a network, or a linear model without tiles", lambda s: not s.sparse, "optimizer loss max_grad_norm"),
    ("a loss other than cross-entropy", lambda s: not s.squashed, "initial_value"),
    ("a Monte Carlo target", lambda s: s.monte_carlo, "horizon"),
    (
        "a target other than Monte Carlo",
        lambda s: not s.monte_carlo,
        "n_step target_period window updates replay td_lambda",
    ),
    ("replay, a window or parallel games", lambda s: s.replay or s.round_ticks > 1, "updates"),
    (
        "a table or tiles, or a window above 1; and no replay",
        lambda s: (s.sparse or s.window > 1) and not s.replay,
        "td_lambda",
    ),
    ("a table or tiles with td_lambda above 0, and no window", lambda s: s.has_traces, "traces"),
    ("no eligibility traces", lambda s: not s.has_traces, "updates"),
    ("td_lambda above 0", lambda s: s.td_lambda and not idle(s, "td_lambda"), "cut_traces"),
    ("exploration, such as epsilon above 0", lambda s: s.explores, "cut_traces"),
    ("no policy to follow", lambda s: s.follow is None, "cut_traces exploration"),
    ("exploration = boltzmann", lambda s: s.exploration == "boltzmann" and s.follow is None, "temperature"),
    ("exploration = epsilon-greedy", lambda s: s.exploration == "epsilon-greedy" or s.follow is not None, "epsilon"),
    (
        "an epsilon above 0 that is a number",
        lambda s: s.epsilon and not callable(s.epsilon) and not idle(s, "epsilon"),
        "epsilon_decay epsilon_final epsilon_span epsilon_halving",
    ),
    ("epsilon_decay = linear or exponential", lambda s: _falls(s.epsilon_decay), "epsilon_final epsilon_span"),
    ("epsilon_decay = glie or per-tick", lambda s: s.epsilon_decay in ("glie", "per-tick"), "epsilon_halving"),
    (
        "an optimizer that takes its step size from alpha, such as optax.adamw without the brackets",
        lambda s: s.sparse or not whole_optimiser(s.optimizer),
        "alpha",
    ),
    (
        "an alpha that is a number",
        lambda s: not callable(s.alpha) and not idle(s, "alpha"),
        "alpha_decay alpha_final alpha_span alpha_visits alpha_power",
    ),
    ("an alpha_decay", lambda s: s.alpha_decay != "constant", "alpha_final"),
    ("alpha_decay = linear or exponential", lambda s: _falls(s.alpha_decay), "alpha_span"),
    ("alpha_decay = visits", lambda s: s.alpha_decay == "visits", "alpha_visits alpha_power"),
    ("replay = true", lambda s: s.replay and not s.monte_carlo, "replay_size replay_start batch_size prioritised"),
    (
        "prioritised replay",
        lambda s: s.prioritised and not idle(s, "prioritised"),
        "priority_exponent importance_exponent",
    ),
    ("a budget in ticks", lambda s: s.games is None, "evaluations"),
]
_BY_SETTING: dict[str, list[tuple[str, Callable[[Settings], object]]]] = {}
for _need, _met, _names in _NEEDS:
    for _name in _names.split():
        _BY_SETTING.setdefault(_name, []).append((_need, _met))


def idle(settings: Settings, name: str) -> str | None:
    """If the setting has no effect here, what it needs to have one."""
    return next((need for need, met in _BY_SETTING.get(name, ()) if not met(settings)), None)


def lacks(settings: Settings, name: str) -> str | None:
    """As `idle`, for a setting that was written: it may have gone to the field of a user's learner."""
    return None if name in settings.learner_settings else idle(settings, name)


def in_effect(settings: Settings) -> Written:
    """Under the names that users write, `learner.x` and `env.x` included."""
    values = {name: value for name, value in settings if value is not None and not idle(settings, name)}
    for prefix, field in NESTED.items():
        values |= {f"{prefix}.{name}": value for name, value in values.pop(field).items()}
    return values
