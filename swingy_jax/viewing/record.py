"""`record`: choosing a game of a player's, and writing down each tick of it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from swingy_jax.analysis.evaluate import MAX_GAMES
from swingy_jax.core.errors import SwingyError, unknown, whole_number
from swingy_jax.envs.policies import Policy, as_policy
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.studies.players import Player, PlayerSource, players
from swingy_jax.studies.run import OPTIMAL, is_optimal, load_run
from swingy_jax.studies.stages import policy_at
from swingy_jax.studies.study import MAX_SEED
from swingy_jax.viewing.recordings import track_of
from swingy_render.recording import Recording, Track

PICKS, GHOSTS = ("best", "median", "worst"), ("seeds", "variants", "stages", OPTIMAL)
STAGES = (0.001, 0.01, 0.1)
MOST_MONKEYS, MOST_RECORDED_TREES = 64, 500_000
_CHUNK_TICKS = 1024


def _track(player: Player, label: str, gravity: int, max_trees: int, game_seed: int, number: int) -> Track:
    observations, actions, cause = player.trajectory(gravity, max_trees, game_seed, number)
    policy = as_policy(player.function, 1)
    latest = observations[:, -1] if policy.history > 1 else observations
    return track_of(label, gravity, latest, actions, cause, _values(policy, observations))


def _values(policy: Policy, observations: np.ndarray) -> np.ndarray | None:
    """In batches of one size, which bounds both memory and compiling."""
    size = min(2 ** len(observations).bit_length(), _CHUNK_TICKS if policy.history > 1 else 2**18)
    padded = np.resize(observations, (-(-len(observations) // size), size, *observations.shape[1:]))
    batches = [policy.values(batch) for batch in padded]
    if batches[0] is None or batches[0].shape[-1] != 2:
        return None
    return np.concatenate(batches)[: len(observations)]  # type: ignore[arg-type]


def _label(player: Player) -> str:
    return player.name if player.seed is None else f"{player.name}, seed {player.seed}"


def _ghosts(kind: Any, source: PlayerSource, variant: str | None, lead: Player) -> Iterator[tuple[str, Player]]:
    """Other players, under the leader's rules. `kind` is one of `GHOSTS`, or any player."""
    if not isinstance(kind, str) or kind not in GHOSTS or is_optimal(kind):
        if isinstance(kind, str) and not is_optimal(kind) and not Path(kind).exists():
            raise SwingyError(unknown("ghost", kind, GHOSTS) + " (or give a run folder)")
        other = next(players(kind, None, None, None, lead.rules))
        yield _label(other), other.on_swingy("replayed")
        return
    if is_optimal(source) or callable(source) or lead.seed is None:
        raise SwingyError(f"only a run has {kind} to show as ghosts")
    run = load_run(source)
    if kind == "stages":
        for share in STAGES:
            yield (
                f"after {100 * share:g}% of training",
                lead._replace(function=policy_at(run, share, lead.seed, variant)),
            )
    for name in run.variants if kind == "variants" else [variant] * (kind == "seeds"):
        sound = run.results(name).sound().seed.tolist()
        if sound and (kind == "seeds" or lead.seed in sound):
            for other in players(
                run, lead.seed if kind == "variants" else None, name, None, lead.rules, all_seeds=True
            ):
                if (other.name, other.seed) != (lead.name, lead.seed):
                    yield _label(other), other


def record(
    source: PlayerSource,
    *,
    pick: str = "median",
    gravity: int | None = None,
    seed: int | None = None,
    variant: str | None = None,
    ghosts: Sequence[Any] = (),
    games: int = 64,
    max_trees: int = 100,
    game_seed: int = 0,
    rules: Rules | None = None,
) -> Recording:
    """The best, median or worst of `games` fresh games, by default at the lowest gravity.

    `ghosts` play the same course with the same luck. Each is another player, or one of "seeds", "variants"
    and "stages" for the run's own. At most 64 monkeys are shown.
    """
    if pick not in PICKS:
        raise SwingyError(unknown("pick", pick, PICKS))
    games, game_seed = (whole_number("games", games, 1, MAX_GAMES), whole_number("game_seed", game_seed, 0, MAX_SEED))
    max_trees = whole_number("max_trees", max_trees, 1, MOST_RECORDED_TREES)
    if not (is_optimal(source) or callable(source)):
        source = run = load_run(source)
        variant = run.variants[0] if variant is None else variant
    elif is_optimal(source) and gravity is None:
        gravity = min((rules or Rules()).gravities)  # so that no other is solved
    lead = next(players(source, seed, variant, gravity, rules)).on_swingy("replayed")
    gravity = min(lead.rules.gravities)
    lead = lead._replace(rules=lead.rules.replace(gravities=gravity))
    scores, causes = lead.play(gravity, games, max_trees, game_seed)
    ranked = np.lexsort((causes == 0, scores))
    number = ranked[{"best": -1, "median": games // 2, "worst": 0}[pick]]
    cast = [(_label(lead), lead)]
    for kind in [ghosts] if isinstance(ghosts, str) else ghosts:
        cast += [
            ghost
            for _, ghost in zip(range(MOST_MONKEYS - len(cast)), _ghosts(kind, source, variant, lead), strict=False)
        ]
    # Every monkey gets the leader's games.
    return Recording(
        [
            _track(player._replace(seed=lead.seed), label, gravity, max_trees, game_seed, number)
            for label, player in cast
        ]
    )
