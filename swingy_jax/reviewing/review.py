"""`review`: what each action of some games cost against the optimum, and why each game was lost."""

import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from swingy_jax.analysis import tables
from swingy_jax.config.study import MAX_SEED
from swingy_jax.core.errors import SwingyError, whole_number
from swingy_jax.core.stamps import stamping
from swingy_jax.core.waiting import progress_bar, showing_progress
from swingy_jax.envs.swingy.rules import Rules
from swingy_jax.evaluation.players import Gravities, Player, PlayerSource
from swingy_jax.policies.kinds import as_policy
from swingy_jax.reviewing.findings import findings
from swingy_jax.reviewing.results import Result, ReviewedGame
from swingy_jax.reviewing.situations import SituationCosts
from swingy_jax.solver.optimal import Optimum
from swingy_jax.solver.pricing import stake
from swingy_jax.viewing.annotating import Marked, RulesSource, mark, optimum_under, rules_of
from swingy_jax.viewing.record import DEFAULT_MAX_TREES, MOST_RECORDED_TREES, first_player, game_tracks, label_of
from swingy_jax.viewing.recordings import (
    PICTURE,
    as_recording,
    check_redrawable,
    games_of,
    refuse_choices,
    render_errors,
)
from swingy_render.page import embedded
from swingy_render.recording import Recording
from swingy_render.track import BAD_LUCK, MISTAKE

DEFAULT_GAMES, MOST_GAMES = 256, 100_000
_MISTAKES_LISTED, _REPLAY_TICKS = 10, 300
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>A review</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2420; max-width: 900px; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; margin: 1rem 0; }
th, td { padding: 3px 8px; text-align: left; border-bottom: 1px solid #e4e9e6; }
</style>
"""


@dataclasses.dataclass(frozen=True, repr=False)
class Review:
    """`results` has an entry for each gravity, and `replays` the game to look at first there."""

    results: list[Result]
    replays: list[Recording] = dataclasses.field(compare=False)

    def to_json(self) -> dict[str, list[Result]]:
        return {"results": self.results}

    def __repr__(self) -> str:
        return "\n\n".join(map(_as_text, self.results))

    def _repr_html_(self) -> str:
        with render_errors():
            return "".join(
                tables.as_html(list(findings(result))) + embedded(replay, _REPLAY_TICKS)
                for result, replay in zip(self.results, self.replays, strict=True)
            )


def _as_text(result: Result) -> str:
    return "\n".join(part if isinstance(part, str) else f"\n{tables.plain(part)}" for part in findings(result))


def review(
    source: PlayerSource | Recording,
    out: str | os.PathLike[str] | None = None,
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
    `out` is an .html page that gets the review as a notebook shows it, with a replay.
    """
    if out is not None:
        if Path(out).suffix.lower() != ".html":
            raise SwingyError(f"can't write {out}: its name must end in .html")
        check_redrawable(Path(out))
    with showing_progress(progress):
        if recording := as_recording(source):
            refuse_choices(
                gravity=gravity, seed=seed, variant=variant, games=games, max_trees=max_trees, game_seed=game_seed
            )
            found = _of_recording(recording, rules)
        else:
            games = whole_number("games", DEFAULT_GAMES if games is None else games, 1, MOST_GAMES)
            max_trees = DEFAULT_MAX_TREES if max_trees is None else max_trees
            max_trees = whole_number("max_trees", max_trees, 1, MOST_RECORDED_TREES)
            game_seed = whole_number("game_seed", game_seed or 0, 0, MAX_SEED)
            player = first_player(source, seed, variant, gravity, rules).on_swingy("reviewed")
            found = _of_player(player, games, max_trees, game_seed)
    if out is not None:
        with stamping(Path(out), PICTURE) as scratch:
            scratch.write_text(_PAGE + found._repr_html_(), encoding="utf-8")
            check_redrawable(Path(out))
    return found


def _of_recording(recording: Recording, given: RulesSource) -> Review:
    lead, *ghosts = recording.tracks
    rules = rules_of(lead, given)
    optimum = optimum_under(rules, lead.gravity)
    (marked,) = mark([dataclasses.replace(lead, jump_mean=rules.jump_mean)], optimum)
    result = _result(lead.label, None, rules, optimum, [marked])
    result["games"][0]["prices"] = marked.priced.prices.tolist()
    return Review([result], [Recording([marked.track, *ghosts])])


def _of_player(player: Player, games: int, max_trees: int, game_seed: int) -> Review:
    if not player.python:  # or a plain function would be traced for each game
        player = player._replace(function=as_policy(player.function, 1))
    results, replays = [], []
    for gravity in sorted(set(player.rules.gravities)):
        rules = player.rules.replace(gravities=gravity)
        optimum = optimum_under(rules, gravity)
        played = game_tracks(player, "", gravity, max_trees, game_seed, range(games), values=False)
        tracks = progress_bar(f"playing at gravity {gravity}", "games", played, total=games)
        result = _result(player.name, player.seed, rules, optimum, mark(tracks, optimum))
        result["max_trees"] = max_trees
        results.append(result)
        # Games aren't kept, so the one to show is played again.
        shown = _most_instructive(result["games"])
        label = f"{label_of(player)}, game {shown}"
        (marked,) = mark(game_tracks(player, label, gravity, max_trees, game_seed, [shown], values=True), optimum)
        replays.append(Recording([marked.track]))
    return Review(results, replays)


def _most_instructive(games: list[ReviewedGame]) -> int:
    """The first game that was lost by a mistake or, if none was, the one whose actions cost the most."""
    lost = [game for game in games if game["verdict"] == MISTAKE]
    return (lost[0] if lost else max(games, key=lambda game: game["price"]))["game"]


def _result(name: str, seed: int | None, rules: Rules, optimum: Optimum, marked_games: Iterable[Marked]) -> Result:
    situations, games = SituationCosts(), []
    for number, marked in enumerate(marked_games):
        situations.add(games_of(marked.track), rules.gap, marked.better, marked.priced.prices)
        games.append(_game(number, marked, optimum.value))
    verdicts = [game["verdict"] for game in games]
    return {
        "name": name,
        "seed": seed,
        "gravity": rules.gravities[0],
        "gap": rules.gap,
        "jump_mean": rules.jump_mean,
        "optimum": optimum.value,
        "stake": stake(optimum),
        "price": float(np.mean([game["price"] for game in games])),
        "luck": float(np.mean([game["luck"] for game in games])),
        "score": float(np.mean([game["score"] for game in games])),
        "to_come": float(np.mean([game["to_come"] for game in games])),
        "deaths": {MISTAKE: verdicts.count(MISTAKE), BAD_LUCK: verdicts.count(BAD_LUCK)},
        "situations": situations.rows(),
        "games": games,
    }


def _game(number: int, marked: Marked, best: float) -> ReviewedGame:
    track, marks, (values, prices, luck), _, blame = marked
    costliest = marks.mistakes[np.argsort(-prices[marks.mistakes], kind="stable")[:_MISTAKES_LISTED]]
    actions, risks = np.where(track.column("action")[costliest], "jump", "swing"), marks.risks
    return {
        "game": number,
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
