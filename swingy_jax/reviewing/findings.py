"""What a review found, as data, as text and for a notebook."""

import dataclasses
import html
from collections.abc import Iterator
from typing import Any

from swingy_jax.analysis import tables
from swingy_render.track import BAD_LUCK, MISTAKE

Table = list[list[str]]
_ROWS_SHOWN = 5


@dataclasses.dataclass(frozen=True, repr=False)
class Review:
    """`results` has an entry for each gravity. docs/review.md lists their keys."""

    results: list[dict[str, Any]]

    def to_json(self) -> dict[str, Any]:
        return {"results": self.results}

    def _blocks(self) -> list[str | Table]:
        return [block for result in self.results for block in _blocks(result)]

    def __repr__(self) -> str:
        return "\n\n".join(block if isinstance(block, str) else tables.plain(block) for block in self._blocks())

    def _repr_html_(self) -> str:
        return "".join(map(_html, self._blocks()))


def _html(block: str | Table) -> str:
    if isinstance(block, str):
        return f"<p>{html.escape(block)}</p>".replace("\n", "<br>")
    rows = (
        "".join(f'<{tag} style="text-align:left">{html.escape(cell)}</{tag}>' for cell in row)
        for tag, row in zip(["th"] + ["td"] * len(block), block, strict=False)
    )
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def _trees(count: float) -> str:
    return f"{count:.3g}" if count >= 1e6 else tables.number(count)


def _percent(share: float) -> str:
    return f"{100 * share:.0f}%" if share >= 0.095 else f"{100 * share:.2g}%"


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def _blocks(result: dict[str, Any]) -> Iterator[str | Table]:
    games = result["games"]
    who = (result["name"] or "A recording") + ("" if result["seed"] is None else f", seed {result['seed']}")
    heading = f"{who}, at gravity {result['gravity']}, gap {result['gap']} and jump mean {result['jump_mean']:g}: "
    heading += _counted(len(games), "game")
    heading += f" of up to {_counted(result['max_trees'], 'tree')}." if "max_trees" in result else "."
    verdict = _one_death(games[0]) if len(games) == 1 else _many_deaths(result)
    yield "\n".join([heading, verdict, _account(result)])
    if len(games) == 1 and (mistakes := games[0]["costliest"]):
        yield [
            [f"costliest of {_counted(games[0]['mistakes'], 'mistake')}", "action", "price in trees", "added risk"],
            *([f"tick {m['tick']:,}", m["action"], _trees(m["price"]), _percent(m["risk"])] for m in mistakes),
        ]
    if situations := result["situations"][:_ROWS_SHOWN]:
        yield [
            ["costliest situations", "should", "ticks a game", "wrong", "trees a game", "share"],
            *map(_situation, situations),
        ]
    if len(games) > 1 and (deaths := [game for game in games if game["cause"]][:_ROWS_SHOWN]):
        yield [["first deaths", "score", "hit", "verdict", "lost at tick"], *map(_death, deaths)]


def _one_death(game: dict[str, Any]) -> str:
    if not game["cause"]:
        return f"It was cut off after {_counted(game['ticks'], 'tick')}."
    why = "a mistake" if game["verdict"] == MISTAKE else BAD_LUCK
    return f"It hit the {game['cause']} at tick {game['ticks']:,}. It was lost at tick {game['lost_at']:,}, by {why}."


def _many_deaths(result: dict[str, Any]) -> str:
    deaths = result["deaths"]
    if not any(deaths.values()):
        return "Nobody died."
    total = _counted(sum(deaths.values()), "death")
    return f"{total}: {deaths[MISTAKE]:,} by a mistake, and {deaths[BAD_LUCK]:,} by bad luck."


def _account(result: dict[str, Any]) -> str:
    luck = f"{'-' if result['luck'] < 0 else '+'} {_trees(abs(result['luck']))} by luck"
    to_come = f" + {_trees(result['to_come'])} still to come when cut off" * bool(result["to_come"])
    return (
        f"Trees{' a game' * (len(result['games']) > 1)}: {_trees(result['optimum'])} for the optimum "
        f"- {_trees(result['price'])} by mistakes {luck} = {_trees(result['score'])} scored{to_come}."
    )


def _situation(row: dict[str, Any]) -> list[str]:
    often, wrong = tables.number(row["ticks_per_game"]), _percent(row["share_wrong"])
    cost = [_trees(row["price_per_game"]), _percent(row["share_of_price"])]
    return [row["situation"], row["better_action"], often, wrong, *cost]


def _death(game: dict[str, Any]) -> list[str]:
    lost_at = f"{game['lost_at']:,} of {game['ticks']:,}"
    return [f"game {game['game']}", f"{game['score']:,}", game["cause"], game["verdict"], lost_at]
