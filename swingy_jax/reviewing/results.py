"""What a review finds, as plain data that can be written as JSON. Prices and luck are in expected trees."""

from typing import NotRequired, TypedDict


class Mistake(TypedDict):
    tick: int
    action: str
    price: float
    risk: float  # the chance of death that it added


class ReviewedGame(TypedDict):
    game: int
    score: int
    ticks: int
    price: float
    luck: float
    to_come: float  # what the optimum would still have scored when the game was cut off
    cause: str | None
    verdict: str | None
    blame: float | None  # the mistakes' share in the death
    lost_at: int | None
    mistakes: int
    costliest: list[Mistake]
    prices: NotRequired[list[float]]  # of each tick of a recording


class Situation(TypedDict):
    situation: str
    better_action: str
    ticks_per_game: float
    share_wrong: float
    price_per_game: float
    share_of_price: float


class Result(TypedDict):
    """One player at one gravity."""

    name: str
    seed: int | None
    gravity: int
    gap: int
    jump_mean: float
    optimum: float
    stake: float  # what a death gives up
    price: float  # this and the next three are means over the games
    luck: float
    score: float
    to_come: float
    deaths: dict[str, int]  # by verdict
    situations: list[Situation]
    games: list[ReviewedGame]
    max_trees: NotRequired[int]  # a recording has none
