"""Settings that can't go together."""

import math
from collections.abc import Callable

from swingy_jax.config.settings.effects import idle
from swingy_jax.config.settings.kinds import Written
from swingy_jax.config.settings.model import BUILT_IN, MAX_TREES_IN_PLAY, MONTE_CARLO, Settings
from swingy_jax.core.errors import SwingyError
from swingy_jax.envs.swingy.rules import MIN_SPACING
from swingy_jax.training.timetable import MAX_BATCH

_CONFLICTS: list[tuple[Callable[[Settings], object], str]] = [
    (lambda s: s.ticks and s.games, "give the budget as ticks or as games, not both"),
    (
        lambda s: s.in_python and (s.ticks or not s.on_swingy),
        "a learner in plain Python plays swingy, on a budget in games",
    ),
    (lambda s: len(set(s.rules.gravities)) < len(s.gravities), "gravities must all differ"),
    (lambda s: s.round_ticks > MAX_BATCH, f"window × parallel_games must be at most {MAX_BATCH:,}"),
    (
        lambda s: (
            s.on_swingy and min(s.max_trees * s.parallel_games, (s.ticks or math.inf) / MIN_SPACING) > MAX_TREES_IN_PLAY
        ),
        f"max_trees × parallel_games must be at most {MAX_TREES_IN_PLAY:,}",
    ),
    (lambda s: s.model == "network" and s.sparse, "encoding = tiles needs model = linear"),
    (
        lambda s: s.features == "pixels" and s.model != "network" and s.learner is None,
        "features = pixels needs model = network",
    ),
    (
        lambda s: not s.on_swingy and s.features in BUILT_IN["features"] and s.features != "observation",
        "another environment needs features = observation, or your own",
    ),
    (lambda s: s.alpha_decay == "visits" and not s.sparse, "alpha_decay = visits needs a table or tiles"),
    (
        lambda s: (
            s.squashed and (not s.on_swingy or s.bootstrap_from_death or s.shaping or (s.gamma == 1 and s.reward_tree))
        ),
        "loss = cross-entropy needs bounded values: env = swingy, no bootstrap_from_death or shaping, "
        "and gamma below 1 or reward_tree = 0",
    ),
    (
        lambda s: s.epsilon_decay == "exponential" and not s.epsilon_final,
        "epsilon_decay = exponential needs an epsilon_final above 0",
    ),
    (
        lambda s: s.alpha_decay == "exponential" and not s.alpha_final,
        "alpha_decay = exponential needs an alpha_final above 0",
    ),
    (
        lambda s: s.replay and s.replay_start >= (s.ticks or math.inf),
        "replay_start must be below ticks, or nothing is learned",
    ),
    (lambda s: s.n_step > 1 and s.td_lambda, "give n_step or td_lambda, not both"),
    (
        lambda s: s.has_traces and (s.alpha_decay == "visits" or s.target == "double"),
        "eligibility traces go with neither alpha_decay = visits nor target = double; a window above 1 does",
    ),
    (
        lambda s: s.follow is not None and s.target not in ("q-learning", *MONTE_CARLO),
        "follow learns by TD, or with target = monte-carlo or monte-carlo-first",
    ),
    (
        lambda s: s.follow is not None and s.epsilon and (s.monte_carlo or s.n_step > 1 or s.td_lambda),
        "follow needs epsilon = 0, except for one-step TD",
    ),
]


def check(settings: Settings) -> None:
    for wrong, message in _CONFLICTS:
        if wrong(settings):
            raise SwingyError(message)


def check_as_written(settings: Settings, written: Written) -> None:
    """Mistakes that are the user's only if the user wrote the setting, and a preset's or a run folder's never."""
    s = settings
    for start in ("epsilon", "alpha"):
        if (final := f"{start}_final") in written and not idle(s, final) and float(written[final]) > getattr(s, start):
            raise SwingyError(f"{final} can't be above {start}")
    shortest = MIN_SPACING if s.on_swingy else 1
    if s.parallel_games > 1 and s.parallel_games > (s.games or (s.ticks or 0) // max(shortest, s.window)):
        budget = f"{s.games:,} games" if s.games else f"{s.ticks:,} ticks"
        raise SwingyError(
            f"a budget of {budget} is too small for {s.parallel_games:,} parallel games; use fewer of them"
        )
