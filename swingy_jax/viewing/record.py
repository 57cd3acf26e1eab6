"""`record`: choosing a game of a player's, and writing down each tick of it."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from swingy_jax.config.study import MAX_SEED
from swingy_jax.core.errors import SwingyError, unknown, whole_number
from swingy_jax.core.waiting import progress_bar, showing_progress
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.evaluation.players import MAX_GAMES, Gravities, Player, PlayerSource, is_run, players
from swingy_jax.policies.kinds import Policy
from swingy_jax.studies.run import OPTIMAL, Run, is_optimal, load_run
from swingy_jax.viewing.annotating import RulesSource, with_marks
from swingy_jax.viewing.recordings import track_of
from swingy_render.recording import Recording, Track

PICKS, GHOSTS = ("best", "median", "worst"), ("seeds", "variants", "stages", OPTIMAL)
STAGES = (0.001, 0.01, 0.1)
DEFAULT_MAX_TREES, MOST_MONKEYS, MOST_RECORDED_TREES = 100, 64, 500_000
_MOST_STAGES, _CHUNK_TICKS = 6, 1024


def run_of(source: PlayerSource) -> Run | None:
    """The run that `source` is or names. None for any other player."""
    return load_run(source) if is_run(source) else None


def first_player(
    source: PlayerSource, seed: int | None, variant: str | None, gravity: Gravities, rules: RulesSource
) -> Player:
    """Of a run, by default the first variant's first seed."""
    if run := run_of(source):
        source, variant = run, run.variants[0] if variant is None else variant
    return next(players(source, seed, variant, gravity, rules))


def lowest_gravity_player(
    source: PlayerSource, seed: int | None, variant: str | None, gravity: int | None, rules: RulesSource
) -> Player:
    """`first_player`, under rules of one gravity."""
    if is_optimal(source) and gravity is None:
        gravity = min(Rules.of(rules).gravities)  # so that no other is solved
    player = first_player(source, seed, variant, gravity, rules)
    return player._replace(rules=player.rules.replace(gravities=min(player.rules.gravities)))


def game_tracks(
    player: Player, label: str, gravity: int, max_trees: int, game_seed: int, numbers: Sequence[int], values: bool
) -> Iterator[Track]:
    """The games of these numbers. With `values`, they keep the player's values, if it has any."""
    for observations, actions, cause in player.trajectories(gravity, max_trees, game_seed, numbers):
        latest = observations[:, -1] if observations.ndim > 2 else observations
        shown = _values(player.function, observations) if values and isinstance(player.function, Policy) else None
        yield track_of(label, gravity, latest, actions, cause, shown, player.rules.jump_mean)


def _values(policy: Policy, observations: np.ndarray) -> np.ndarray | None:
    """In batches of one size, which bounds both memory and compiling."""
    size = min(2 ** len(observations).bit_length(), _CHUNK_TICKS if policy.history > 1 else 2**18)
    padded = np.resize(observations, (-(-len(observations) // size), size, *observations.shape[1:]))
    batches = []
    for batch in progress_bar("values", "batches", padded):
        if (values := policy.values(batch)) is None or values.shape[-1] != 2:
            return None
        batches.append(np.asarray(values))
    return np.concatenate(batches)[: len(observations)]


def label_of(player: Player) -> str:
    return player.name if player.seed is None else f"{player.name}, seed {player.seed}"


def _stages(run: Run, lead: Player) -> Iterator[tuple[str, Player]]:
    assert lead.seed is not None
    kept = run.variant(lead.name).settings.snapshots
    # Play changes most at first. The last snapshot is the leader itself.
    numbers = np.geomspace(1, kept - 1, _MOST_STAGES).round() if kept > _MOST_STAGES else np.arange(1, kept)
    for share in (np.unique(numbers) / kept).tolist() if kept > 1 else STAGES:
        policy = run.policy(lead.seed, lead.name, at=share)
        yield f"after {100 * share:.3g}% of training", lead._replace(function=policy)


def _ghosts(kind: PlayerSource, run: Run | None, lead: Player) -> Iterator[tuple[str, Player]]:
    """Other players, under the leader's rules. `kind` is one of `GHOSTS`, or any player."""
    if not isinstance(kind, str) or kind not in GHOSTS or is_optimal(kind):
        if isinstance(kind, str) and not is_optimal(kind) and not Path(kind).exists():
            raise SwingyError(unknown("ghost", kind, GHOSTS) + " (or give a run folder)")
        other = first_player(kind, None, None, None, lead.rules)
        yield label_of(other), other.on_swingy("replayed")
    elif run is None:
        raise SwingyError(f"only a run has {kind} to show as ghosts")
    elif kind == "stages":
        yield from _stages(run, lead)
    else:
        for name in run.variants if kind == "variants" else [lead.name]:
            sound = run.results(name).sound().seed.tolist()
            if run.variant(name).settings.on_swingy and lead.seed in sound:
                team = players(run, lead.seed if kind == "variants" else None, name, None, lead.rules, all_seeds=True)
                yield from ((label_of(other), other) for other in team if label_of(other) != label_of(lead))


def _pick(lead: Player, pick: str, games: int, max_trees: int, game_seed: int) -> int:
    with progress_bar("choosing a game", "games", total=games) as bar:
        scores, causes = lead.play(lead.rules.gravities[0], games, max_trees, game_seed, bar.update)
    worst_first = np.lexsort((causes == 0, scores))  # at the same score, a death is worse than being cut off
    return int(worst_first[{"best": -1, "median": games // 2, "worst": 0}[pick]])


def record(
    source: PlayerSource,
    *,
    pick: str | None = None,
    game: int | None = None,
    gravity: int | None = None,
    seed: int | None = None,
    variant: str | None = None,
    ghosts: PlayerSource | Iterable[PlayerSource] = (),
    games: int = 64,
    max_trees: int = DEFAULT_MAX_TREES,
    game_seed: int = 0,
    rules: RulesSource = None,
    review: bool = False,
    progress: bool = False,
) -> Recording:
    """The best, median (by default) or worst of `games` fresh games, or the `game` of that number.

    It is played at the lowest gravity, unless told otherwise. `review` marks its mistakes. `ghosts` play the same
    course with the same draws. Each is another player, or one of "seeds", "variants" and "stages" for the run's
    own. At most 64 monkeys are shown.
    """
    if pick is not None and pick not in PICKS:
        raise SwingyError(unknown("pick", pick, PICKS))
    if pick is not None and game is not None:
        raise SwingyError("give pick or game, not both")
    number = None if game is None else whole_number("game", game, 0, MAX_GAMES - 1)
    games = whole_number("games", games, 1, MAX_GAMES)
    game_seed = whole_number("game_seed", game_seed, 0, MAX_SEED)
    max_trees = whole_number("max_trees", max_trees, 1, MOST_RECORDED_TREES)
    with showing_progress(progress):
        run = run_of(source)
        lead = lowest_gravity_player(run or source, seed, variant, gravity, rules).on_swingy("replayed")
        if not isinstance(ghosts, list | tuple | set | Iterator):
            ghosts = [] if ghosts is None else [ghosts]
        others = itertools.chain.from_iterable(_ghosts(kind, run, lead) for kind in ghosts)
        cast = [(label_of(lead), lead), *itertools.islice(others, MOST_MONKEYS - 1)]
        number = _pick(lead, pick or "median", games, max_trees, game_seed) if number is None else number
        # Every monkey gets the leader's games.
        course = lead.rules.gravities[0], max_trees, game_seed, [number]
        tracks: list[Track] = []
        for label, player in progress_bar("recording", "monkeys", cast):
            tracks += game_tracks(player._replace(seed=lead.seed), label, *course, values=True)
        return with_marks(Recording(tracks)) if review else Recording(tracks)
