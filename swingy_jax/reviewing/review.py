"""`review`: what each action of some games cost against the optimum, and why each game was lost."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from swingy_jax.config.study import MAX_SEED
from swingy_jax.core.errors import whole_number
from swingy_jax.core.waiting import progress_bar, showing_progress
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.evaluation.players import Gravities, Player
from swingy_jax.policies.kinds import as_policy
from swingy_jax.reviewing.findings import Review
from swingy_jax.reviewing.situations import SituationCosts
from swingy_jax.solver.pricing import stake
from swingy_jax.viewing.annotating import Marked, RulesSource, mark, optimum_under, rules_of
from swingy_jax.viewing.record import DEFAULT_MAX_TREES, MOST_RECORDED_TREES, first_player, game_track
from swingy_jax.viewing.recordings import as_recording, games_of, refuse_choices
from swingy_render.recording import Track
from swingy_render.track import BAD_LUCK, MISTAKE

DEFAULT_GAMES, MOST_GAMES, _MISTAKES_LISTED = 256, 100_000, 10


def review(
    source: Any,
    *,
    gravity: Gravities = None,
    seed: int | None = None,
    variant: str | None = None,
    games: int | None = None,
    max_trees: int | None = None,
    game_seed: int | None = None,
    rules: RulesSource = None,
    progress: bool = False,
) -> Review:
    """Price each action of a recording, or of `games` (256) fresh games of any player at each gravity.

    The games are those of `record`, which can show any of them: `record(source, game=17, review=True)`.
    """
    with showing_progress(progress):
        if recording := as_recording(source):
            refuse_choices(
                gravity=gravity, seed=seed, variant=variant, games=games, max_trees=max_trees, game_seed=game_seed
            )
            track = recording.tracks[0]
            return Review([_result(track.label, None, rules_of(track, rules), [track], every_price=True)])
        count = whole_number("games", DEFAULT_GAMES if games is None else games, 1, MOST_GAMES)
        cap = whole_number("max_trees", DEFAULT_MAX_TREES if max_trees is None else max_trees, 1, MOST_RECORDED_TREES)
        first_seed = whole_number("game_seed", game_seed or 0, 0, MAX_SEED)
        player = first_player(source, seed, variant, gravity, rules).on_swingy("reviewed")
        return Review([_played(player, at, count, cap, first_seed) for at in sorted(set(player.rules.gravities))])


def _played(player: Player, gravity: int, games: int, max_trees: int, game_seed: int) -> dict[str, Any]:
    if not player.python:  # or a plain function would be traced for each game
        player = player._replace(function=as_policy(player.function, 1))
    numbers = progress_bar(f"playing at gravity {gravity}", "games", range(games))
    tracks = (game_track(player, "", gravity, max_trees, game_seed, number) for number in numbers)
    rules = player.rules.replace(gravities=gravity)
    return _result(player.name, player.seed, rules, tracks) | {"max_trees": max_trees}


def _result(
    name: str, seed: int | None, rules: Rules, tracks: Iterable[Track], every_price: bool = False
) -> dict[str, Any]:
    optimum, situations, games = optimum_under(rules, rules.gravities[0]), SituationCosts(), list[dict[str, Any]]()
    for marked in mark(tracks, optimum):
        situations.add(games_of(marked.track), rules.gap, marked.better, marked.priced.prices)
        games.append({"game": len(games)} | _game(marked, optimum.value))
        if every_price:
            games[-1]["prices"] = marked.priced.prices.tolist()
    verdicts = [game["verdict"] for game in games]
    return {
        "name": name,
        "seed": seed,
        "gravity": rules.gravities[0],
        "gap": rules.gap,
        "jump_mean": rules.jump_mean,
        "optimum": optimum.value,
        "stake": stake(optimum),
        **{key: float(np.mean([game[key] for game in games])) for key in ("price", "luck", "score", "to_come")},
        "deaths": {MISTAKE: verdicts.count(MISTAKE), BAD_LUCK: verdicts.count(BAD_LUCK)},
        "situations": situations.rows(),
        "games": games,
    }


def _game(marked: Marked, best: float) -> dict[str, Any]:
    track, marks, (values, prices, luck), _, blame = marked
    costliest = marks.mistakes[np.argsort(-prices[marks.mistakes], kind="stable")[:_MISTAKES_LISTED]]
    actions, risks = np.where(track.column("action")[costliest], "jump", "swing"), marks.risks
    return {
        "score": track.score,
        "ticks": track.ticks,
        "price": float(prices.sum()),
        "luck": float(luck.sum() + values[0] - best),  # the first tree's gap is luck too
        "to_come": float(values[-1]),
        "cause": track.cause or None,
        "verdict": marks.verdict or None,
        "blame": blame,
        "lost_at": marks.lost_at,
        "mistakes": len(marks.mistakes),
        "costliest": [
            {"tick": tick, "action": action, "price": float(prices[tick]), "risk": float(risks[tick])}
            for tick, action in zip(costliest.tolist(), actions.tolist(), strict=True)
        ],
    }
