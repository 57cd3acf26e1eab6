"""Checks of the built-in learners' fields. A field that is traced has no value to check, and is passed over."""

import dataclasses
import math
from numbers import Real

import jax
import numpy as np

from swingy_jax.core.errors import SwingyError, as_number, checked_number
from swingy_jax.core.struct import Struct
from swingy_jax.learners.parts.exploration import EpsilonGreedy, Exploration
from swingy_jax.learners.parts.schedules import LinearDecay

_SHARE, _COUNT = (0, 1, False), (1, 2**31 - 1, True)
# A field's name, wherever in a learner it stands: (lowest, highest, whether it must be whole).
_LIMITS = {
    **dict.fromkeys(("gamma", "td_lambda", "epsilon", "priority_exponent", "importance_exponent"), _SHARE),
    **dict.fromkeys(("n_step", "updates", "window", "horizon", "replay_size", "batch_size", "tilings"), _COUNT),
    "target_period": _COUNT,
    "length": (2, 2**31 - 1, True),
    "replay_start": (0, 2**30, False),
    "alpha": (0, math.inf, False),
    "temperature": (0, math.inf, False),
}


def check_ranges(part: Struct, path: str) -> None:
    """Of the numbers in `part`, which messages call `path`, and in the built-in parts that it holds."""
    for field in dataclasses.fields(part):  # type: ignore[arg-type]
        name, value = field.name, getattr(part, field.name)
        if isinstance(value, jax.core.Tracer):
            continue
        if isinstance(value, Struct) and type(value).__module__.startswith("swingy_jax."):
            check_ranges(value, f"{path}.{name}")
        elif name in _LIMITS and isinstance(value, str):
            raise SwingyError(f"{path}.{name} must be a number, not the text {value!r:.40}")
        elif name in _LIMITS and isinstance(as_number(value), Real):
            checked_number(f"{path}.{name}", value, *_LIMITS[name])


def above_zero(number: object) -> bool:
    """Whether it is known to be."""
    return not isinstance(number, jax.core.Tracer) and bool(np.any(np.asarray(number) > 0))


def explores(exploration: Exploration) -> bool:
    """Whether it may take an action other than the best."""
    if type(exploration) is not EpsilonGreedy:
        return True
    epsilon = exploration.epsilon
    if isinstance(epsilon, LinearDecay):
        return above_zero(epsilon.start) or above_zero(epsilon.final)
    return callable(epsilon) or above_zero(epsilon)
