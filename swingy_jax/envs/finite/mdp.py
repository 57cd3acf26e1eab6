"""A finite world, as arrays."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from swingy_jax.core.errors import SwingyError, whole_number

DEFAULT_MAX_TICKS, MAX_TICKS = 1000, 10**9
MAX_STATES, MAX_OUTCOMES = 2**22, 2**26
MAX_REWARD = 1e15  # a game's sum of them, squared, stays a number
ARROWS = "↑→↓←·"
_TOLERANCE = 1e-5


class Outcomes(NamedTuple):
    """What can follow each state and action. Each is [states, actions, outcomes], padded with probability 0."""

    probability: np.ndarray
    next_state: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray


class MDP:
    """A finite Markov decision process. A learner observes the state's number.

    `transitions[s, a, t]` is the probability that action a leads from state s to state t. `rewards` is indexed by
    [s], [s, a] or [s, a, t]. A game begins in `start`, a state or a probability for each. It ends on entering one of
    the `terminal` states, and is cut off after `max_ticks`. If `rewards` is by [s], a terminal state that has a reward
    pays it on one last tick, as in Russell and Norvig.

    `reward_std`, by [s] or [s, a], adds normal noise to rewards. `features[s]` is what a linear model or a network
    sees in place of a one-hot vector. For pictures, `grid` has a string for each row and a letter for each state, and
    `arrows` has one of ↑→↓←· for each action.
    """

    def __init__(
        self,
        transitions: ArrayLike,
        rewards: ArrayLike,
        start: ArrayLike = 0,
        terminal: ArrayLike = (),
        **options: Any,
    ) -> None:
        probability = _array("transitions", transitions)
        if probability.ndim != 3 or probability.shape[0] != probability.shape[2] or not probability.size:
            raise SwingyError(f"transitions must have shape [states, actions, states], not {list(probability.shape)}")
        reward, ends = _by_state("rewards", rewards, probability.shape), _terminal(terminal, len(probability))
        pays = _paying_terminals(_array("rewards", rewards), ends)
        staying = np.flatnonzero(ends)
        probability[staying] = 0
        probability[staying, :, staying] = 1
        # Possible outcomes first, so that the rest can be left out.
        after = np.argsort(probability == 0, axis=-1, kind="stable")[..., : max((probability != 0).sum(-1).max(), 1)]
        probability, reward = (np.take_along_axis(array, after, axis=-1) for array in (probability, reward))
        is_silent = ends & ~pays
        terminated = is_silent[after] | pays[:, None, None]
        self._set(Outcomes(probability, after, reward * ~is_silent[:, None, None], terminated), start, **options)
        if self.start[ends].any():
            raise SwingyError(f"a game can't start in state {np.argmax(ends & (self.start > 0))}, which is terminal")

    @classmethod
    def from_table(cls, table: Mapping[int, Any] | Sequence[Any], start: ArrayLike = 0, **options: Any) -> MDP:
        """From Gymnasium's form: `table[s][a]` is a list of (probability, next state, reward, terminated)."""
        try:
            actions = max(len(table[state]) for state in range(len(table)))
            rows = [
                np.array(table[state][action], float).reshape(len(table[state][action]), 4)
                for state, action in np.ndindex(len(table), actions)
            ]
            padded = np.zeros((len(rows), max(map(len, rows)), 4))
        except LookupError, TypeError, ValueError:
            raise SwingyError(
                "table[s][a] must be a list of (probability, next state, reward, terminated) "
                "for every state s and action a, numbered from 0"
            ) from None
        for place, row in zip(padded, rows, strict=True):
            place[: len(row)] = row
        probability, after, reward, ends = np.moveaxis(_array("the table", padded), -1, 0).reshape(
            4, len(table), actions, -1
        )
        mdp = cls.__new__(cls)
        after = _states("the table's next states", after, len(table))
        mdp._set(Outcomes(probability, after, reward, ends != 0), start, **options)
        return mdp

    def _set(
        self,
        outcomes: Outcomes,
        start: ArrayLike,
        max_ticks: int = DEFAULT_MAX_TICKS,
        reward_std: ArrayLike = 0,
        features: ArrayLike | None = None,
        grid: Sequence[str] = (),
        arrows: str = "",
        name: str = "mdp",
        **others: object,
    ) -> None:
        if others:
            raise SwingyError(f"an MDP takes max_ticks, reward_std, features, grid, arrows and name, not {min(others)}")
        self.num_states, self.num_actions, _ = outcomes.probability.shape
        if self.num_states > MAX_STATES or outcomes.probability.size > MAX_OUTCOMES:
            raise SwingyError(f"an MDP can have {MAX_STATES:,} states and {MAX_OUTCOMES:,} outcomes at the most")
        self.outcomes = outcomes._replace(probability=_probabilities("transitions", outcomes.probability))
        self.start = _start(start, self.num_states)
        self.max_ticks = whole_number("max_ticks", max_ticks, 1, MAX_TICKS)
        self.reward_std = _by_state("reward_std", reward_std, (self.num_states, self.num_actions))
        if (self.reward_std < 0).any():
            raise SwingyError("reward_std can't be negative")
        if max(np.abs(outcomes.reward).max(), self.reward_std.max()) > MAX_REWARD:
            raise SwingyError(f"rewards must be within ±{MAX_REWARD:g}")
        self.features = None if features is None else _array("features", features)
        if self.features is not None and (self.features.shape[:-1] != (self.num_states,) or not self.features.size):
            raise SwingyError(f"features must have shape [{self.num_states}, n], not {list(self.features.shape)}")
        self.grid, self.arrows = _picture(grid, arrows, self.num_states, self.num_actions)
        self.name = self.__name__ = str(name)

        digest = hashlib.sha256(repr(outcomes.probability.shape).encode())
        for array in (*self.outcomes, self.start, self.reward_std, self.features):
            if array is not None:
                array.flags.writeable = False
                digest.update(array.tobytes())
        self.digest = digest.digest()

    def _identity(self) -> tuple[object, ...]:
        return self.digest, self.max_ticks, self.grid, self.arrows, self.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MDP) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"MDP({self.name!r}, {self.num_states:,} states, {self.num_actions:,} actions)"

    @property
    def observations(self) -> np.ndarray:
        """Every state as a learner observes it: [states, 1]."""
        return np.arange(self.num_states, dtype=np.float32)[:, None]

    @property
    def reachable(self) -> np.ndarray:
        """For each state, whether a game can ever have to choose an action there."""
        goes_on = (self.outcomes.probability > 0) & ~self.outcomes.terminated
        reached = self.start > 0
        newest = np.flatnonzero(reached)
        while len(newest):
            after = np.unique(self.outcomes.next_state[newest][goes_on[newest]])
            newest = after[~reached[after]]
            reached[newest] = True
        return reached


def _array(name: str, value: ArrayLike) -> np.ndarray:
    try:
        array = np.array(value, np.float64)
    except TypeError, ValueError:
        raise SwingyError(f"{name} must be an array of numbers, with rows of equal length") from None
    if not np.isfinite(array).all():
        raise SwingyError(f"{name} must hold finite numbers, with no NaN")
    return array


def _by_state(name: str, value: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """Spread over `shape` an array that has only its leading axes."""
    array = _array(name, value)
    if array.shape != shape[: array.ndim]:
        allowed = " or ".join(str(list(shape[:axes])) for axes in range(1, len(shape) + 1))
        raise SwingyError(f"{name} must have shape {allowed}, not {list(array.shape)}")
    return np.broadcast_to(array.reshape(array.shape + (1,) * (len(shape) - array.ndim)), shape)


def _probabilities(name: str, array: np.ndarray) -> np.ndarray:
    total = array.sum(axis=-1, keepdims=True)
    if len(wrong := np.argwhere((np.abs(total - 1) > _TOLERANCE) | (array < 0))):
        row = tuple(wrong[0, :-1].tolist())
        fault = f"has {array[row].min():g}" if array[row].min() < 0 else f"adds up to {total[row][0]:g}"
        raise SwingyError(f"{name}{list(row) or ''} {fault}, but probabilities are at least 0 and add up to 1")
    return array / total


def _states(name: str, array: np.ndarray, states: int) -> np.ndarray:
    if len(wrong := array[(array < 0) | (array >= states) | (array % 1 != 0)]):
        raise SwingyError(f"{name} must be among the states 0 to {states - 1}, not {wrong[0]:g}")
    return array.astype(np.int64)


def _terminal(terminal: ArrayLike, states: int) -> np.ndarray:
    """A mask, from a mask or from states' numbers."""
    listed: Any = sorted(terminal) if isinstance(terminal, set | frozenset) else terminal
    numbers = _array("terminal", listed)
    # As many zeros and ones as there are states are a mask too: as a list they would only repeat two states.
    if np.asarray(listed).dtype == bool or (numbers.shape == (states,) and np.isin(numbers, (0, 1)).all()):
        if numbers.shape != (states,):
            raise SwingyError(f"terminal as a mask must have shape [{states}], not {list(numbers.shape)}")
        return numbers != 0
    return np.isin(np.arange(states), _states("terminal", numbers, states))


def _paying_terminals(rewards: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A mask. Nothing is done in a terminal state, so only a reward by [state] can be earned there."""
    if rewards.ndim == 1:
        return ends & (rewards != 0)
    if rewards.ndim > 1:
        rows = rewards.reshape(len(ends), -1)
        is_meant_by_state = (rows == rows[:, :1]).all() and not (rows == rows[0, 0]).all()
        if is_meant_by_state and rows[ends].any():
            raise SwingyError(
                f"terminal state {np.argmax(ends & rows.any(axis=1))} has a reward for its actions, but none is taken "
                "there; give rewards by [state] to have it paid, or set it to 0"
            )
    return np.zeros_like(ends)


def _start(start: ArrayLike, states: int) -> np.ndarray:
    array = _array("start", start)
    if array.ndim == 0:
        return (np.arange(states) == _states("start", array, states)).astype(np.float64)
    if array.shape != (states,):
        raise SwingyError(f"start must be a state, or a probability for each of the {states} states")
    return _probabilities("start", array)


def _picture(grid: object, arrows: object, states: int, actions: int) -> tuple[tuple[str, ...], str]:
    rows = tuple(grid) if isinstance(grid, list | tuple) else (grid,)
    if rows and not all(isinstance(row, str) and len(row) * len(rows) == states for row in rows):
        raise SwingyError(f"grid must be strings of equal length, with a letter for each of the {states} states")
    if not isinstance(arrows, str) or (arrows and (len(arrows) != actions or set(arrows) - set(ARROWS))):
        raise SwingyError(f"arrows must be a string with one of {ARROWS} for each of the {actions} actions")
    return rows, arrows
