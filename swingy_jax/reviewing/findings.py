"""A review's result in words and tables."""

from collections.abc import Iterator

from swingy_jax.analysis.tables import Table, number
from swingy_jax.reviewing.results import Result, ReviewedGame
from swingy_render.track import BAD_LUCK, MISTAKE
from swingy_render.words import counted, percent

_ROWS_SHOWN = 5
_MOST_TREES_AT_STAKE = 1000
"""Above this, as at gravity 4, prices dwarf any score that a player will see, and only risks mean anything."""


def findings(result: Result) -> Iterator[str | Table]:
    games = result["games"]
    in_trees = result["stake"] <= _MOST_TREES_AT_STAKE
    yield _heading(result)
    yield _one_death(games[0]) if len(games) == 1 else _many_deaths(result)
    yield _account_of_trees(result) if in_trees else _account_of_risk(result)
    if result["situations"]:
        yield _advice(result)
    if len(games) == 1 and games[0]["costliest"]:
        yield _mistakes(games[0], in_trees)
    if result["situations"]:
        yield _situations(result, in_trees)
    if len(games) > 1 and (deaths := [game for game in games if game["cause"]]):
        yield [["first deaths", "score", "hit", "verdict", "lost at tick"], *map(_death, deaths[:_ROWS_SHOWN])]


def _heading(result: Result) -> str:
    who = result["name"] or "A recording"
    if result["seed"] is not None:
        who += f", seed {result['seed']}"
    games = counted(len(result["games"]), "game")
    if "max_trees" in result:
        games += f" of up to {counted(result['max_trees'], 'tree')}"
    return f"{who}, at gravity {result['gravity']}, gap {result['gap']} and jump mean {result['jump_mean']:g}: {games}."


def _one_death(game: ReviewedGame) -> str:
    if not game["cause"]:
        return f"It was cut off after {counted(game['ticks'], 'tick')}."
    why = "a mistake" if game["verdict"] == MISTAKE else BAD_LUCK
    return f"It hit the {game['cause']} at tick {game['ticks']:,}. It was lost at tick {game['lost_at']:,}, by {why}."


def _many_deaths(result: Result) -> str:
    deaths = result["deaths"]
    if not any(deaths.values()):
        return "Nobody died."
    total = counted(sum(deaths.values()), "death")
    return f"{total}: {deaths[MISTAKE]:,} by a mistake, and {deaths[BAD_LUCK]:,} by bad luck."


def _account_of_trees(result: Result) -> str:
    trees = "Trees a game" if len(result["games"]) > 1 else "Trees"
    luck = f"{'-' if result['luck'] < 0 else '+'} {number(abs(result['luck']))} by luck"
    outcome = f"{number(result['score'])} scored"
    if result["to_come"]:
        outcome += f" + {number(result['to_come'])} still to come when cut off"
    mistakes = f"{number(result['price'])} by mistakes"
    return f"{trees}: {number(result['optimum'])} for the optimum - {mistakes} {luck} = {outcome}."


def _account_of_risk(result: Result) -> str:
    perfect = f"Perfect play dies once in {_trees(result['optimum'])} here."
    if not result["price"]:
        return f"{perfect} No action added to that risk."
    where = "these games" if len(result["games"]) > 1 else "this game"
    return f"{perfect} The risks taken in {where} come to one death in {_trees_per_death(result, result['price'])}."


def _trees_per_death(result: Result, price_per_game: float) -> str:
    """How often actions of this price would kill: the trees that a game met, over the deaths that it risked."""
    fatal_trees = sum(result["deaths"].values()) / len(result["games"])
    deaths_risked = price_per_game / result["stake"]
    return _trees(max(result["score"] + fatal_trees, 1) / deaths_risked)


def _trees(count: float) -> str:
    """Rounded, since it is an estimate."""
    count = float(f"{count:.2g}")
    for size, name in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if count >= size:
            return f"{count / size:g} {name} trees"
    return counted(max(round(count), 1), "tree")


def _advice(result: Result) -> str:
    worst = result["situations"][0]
    wrong_action = "swung" if worst["better_action"] == "jump" else "jumped"
    return (
        f"Look first at this situation: {worst['situation']}. When a {worst['better_action']} was better there, "
        f"it {wrong_action} {percent(worst['share_wrong'])} of the time."
    )


def _mistakes(game: ReviewedGame, in_trees: bool) -> Table:
    table = [[f"costliest of {counted(game['mistakes'], 'mistake')}", "action", "added risk of death"]]
    if in_trees:
        table[0].append("price in trees")
    for mistake in game["costliest"]:
        table.append([f"tick {mistake['tick']:,}", mistake["action"], percent(mistake["risk"])])
        if in_trees:
            table[-1].append(number(mistake["price"]))
    return table


def _situations(result: Result, in_trees: bool) -> Table:
    cost_heading = "trees a game" if in_trees else "risks a death in"
    table = [["costliest situations", "should", "ticks a game", "wrong", cost_heading, "share"]]
    for row in result["situations"][:_ROWS_SHOWN]:
        often, wrong = number(row["ticks_per_game"]), percent(row["share_wrong"])
        cost = number(row["price_per_game"]) if in_trees else _trees_per_death(result, row["price_per_game"])
        table.append([row["situation"], row["better_action"], often, wrong, cost, percent(row["share_of_price"])])
    return table


def _death(game: ReviewedGame) -> list[str]:
    lost_at = f"{game['lost_at']:,} of {game['ticks']:,}"
    return [f"game {game['game']}", f"{game['score']:,}", str(game["cause"]), str(game["verdict"]), lost_at]
