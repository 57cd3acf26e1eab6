"""Holding recorded games against the optimum, which leaves marks on them."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from swingy_jax.core.errors import SwingyError
from swingy_jax.envs.swingy.rules import Rules, observe
from swingy_jax.solver.optimal import Optimum, solve
from swingy_jax.solver.pricing import Priced, blame, price, stake
from swingy_jax.viewing.recordings import games_of
from swingy_render.recording import Recording
from swingy_render.track import BAD_LUCK, MISTAKE, Marks, Track

RulesSource = Rules | Mapping[str, object] | None
_BATCH_TICKS, _IMPLAUSIBLE = 2_000_000, 1e-3


class Marked(NamedTuple):
    track: Track  # with its marks
    marks: Marks
    priced: Priced
    better: np.ndarray  # the optimum's action in each row
    blame: float | None  # the share of a death that is down to mistakes


def optimum_under(rules: Rules, gravity: int) -> Optimum:
    return solve(rules, gravity=gravity).optima[0]


def mark(tracks: Iterable[Track], optimum: Optimum) -> Iterator[Marked]:
    """Looking values up costs the same for few states as for many, so games are priced in batches."""
    for batch in _batches(tracks):
        seen = [_observations(track, optimum.problem.rules) for track in batch]
        ends = np.cumsum([len(rows) for rows in seen])
        values_by_game = np.split(optimum.action_values(np.concatenate(seen)), ends[:-1])
        for track, action_values in zip(batch, values_by_game, strict=True):
            yield _marked(track, action_values, stake(optimum))


def _observations(track: Track, rules: Rules) -> np.ndarray:
    return np.stack(np.broadcast_arrays(*observe(rules, games_of(track))), axis=-1)


def _batches(tracks: Iterable[Track]) -> Iterator[list[Track]]:
    batch, ticks = list[Track](), 0
    for track in tracks:
        if batch and ticks >= _BATCH_TICKS:
            yield batch
            batch, ticks = [], 0
        batch.append(track)
        ticks += track.ticks
    yield batch


def _marked(track: Track, action_values: np.ndarray, stake: float) -> Marked:
    priced = price(action_values, track.column("action")[:-1].clip(0, 1), track.scores, bool(track.cause))
    marks, found = Marks(priced.prices, stake), None
    if track.cause:
        found = blame(priced, track.scores, stake)
        marks = Marks(priced.prices, stake, MISTAKE if found.mistake else BAD_LUCK, found.lost_at)
    better = action_values.argmax(axis=-1)
    return Marked(dataclasses.replace(track, marks=marks), marks, priced, better, found.share if found else None)


def rules_of(track: Track, given: RulesSource = None) -> Rules:
    """The rules that a recorded game was played under. `given` supplies the jump_mean that format 1 left out."""
    if not track.ticks:
        raise SwingyError("this recording has no ticks, so there is nothing to review")
    whole = Rules.of(given)
    stated = {name: getattr(whole, name) for name in (vars(whole) if isinstance(given, Rules) else given or ())}
    known = {"gap": track.gap} | ({} if track.jump_mean is None else {"jump_mean": track.jump_mean})
    for name, value in known.items():
        if stated.get(name, value) != value:
            raise SwingyError(f"this game was played with {name} = {value:g}, not {stated[name]:g}")
    if "jump_mean" not in known | stated:
        _check_jumps(track, whole.jump_mean)
    return whole.replace(gravities=track.gravity, **known)


def _check_jumps(track: Track, jump_mean: float) -> None:
    speeds = np.diff(track.column("bot"))[track.column("action")[:-1] != 0]
    total, expected = int(speeds.sum()), jump_mean * len(speeds)  # a sum of Poisson draws is one itself
    if len(speeds) and min(special.pdtr(total, expected), special.gammainc(total, expected)) < _IMPLAUSIBLE / 2:
        raise SwingyError(
            f"this old recording doesn't store its jump_mean, and its jumps average {speeds.mean():.3g}, "
            f"not the course's {jump_mean:g}; give the jump_mean that it was played with"
        )


def with_marks(recording: Recording, rules: RulesSource = None) -> Recording:
    """The recording, with a review of its first monkey."""
    lead, *ghosts = recording.tracks
    rules = rules_of(lead, rules)
    (marked,) = mark([dataclasses.replace(lead, jump_mean=rules.jump_mean)], optimum_under(rules, lead.gravity))
    return Recording([marked.track, *ghosts])
