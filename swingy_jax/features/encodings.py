"""Features with their ranges, and the encodings of them that value functions take."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from swingy_jax.compiler.xla import compute_once
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.plugins import name_of
from swingy_jax.envs.swingy.vec_env import gravity_place

DEFAULT_BINS, MAX_EXACT_BINS = 12, 64
_FEW_FEATURES = 32  # up to here, column by column is the fastest
# XLA multiplies by a reciprocal, which can leave a whole number just short of its bin's edge.
_NUDGE = 2.0**-12


@dataclasses.dataclass(frozen=True)
class Features:
    """A function from observations to features on the last axis, and the range of each feature.

    A table cuts the range from `low` up to `high` into equal `bins`. Values outside it count in the end bins.
    """

    function: Callable[[Array], Any]
    low: Sequence[float]
    high: Sequence[float]
    bins: Sequence[int]
    with_gravity: bool = False  # adds gravity as a last feature, with a bin for each gravity in play
    truncate_to: int = 0  # a table first rounds toward zero to a multiple of this, as the 2019 report did
    names: Sequence[str] = ()  # of the features, for a table's axes
    observation_rank: int = 1  # the number of an observation's own axes

    def __post_init__(self) -> None:
        for name in ("low", "high", "bins", "names"):
            object.__setattr__(self, name, tuple(np.asarray(getattr(self, name)).ravel().tolist()))
        if not len(self.low) == len(self.high) == len(self.bins) == len(set(self.axis_names)):
            raise SwingyError("features need as many lows as highs, bins and different names")
        if not all(-math.inf < low < high < math.inf and bins >= 1 for low, high, bins in self._axes):
            raise SwingyError("each feature needs a finite low below its high, and at least one bin")

    @property
    def __name__(self) -> str:
        return name_of(self.function)

    @property
    def axis_names(self) -> Sequence[str]:
        return self.names or [f"feature_{number}" for number in range(len(self.bins))]

    @property
    def _axes(self) -> list[tuple[float, float, int]]:
        return list(zip(self.low, self.high, self.bins, strict=True))

    def _matrix(self, observations: Array) -> Array | list[Array]:
        features = _checked(self.function(observations), observations.shape[: -self.observation_rank])
        if (count := len(features) if isinstance(features, list) else features.shape[-1]) != len(self.bins):
            raise SwingyError(f"{self.__name__} gives {count} features, but has ranges for {len(self.bins)}")
        return features

    def __call__(self, observations: Array) -> list[Array]:
        features = self._matrix(observations)
        return features if isinstance(features, list) else list(jnp.unstack(features, axis=-1))

    @classmethod
    def measured(cls, function: Callable[[Array], Any], observations: Array) -> Features:
        """Take the ranges from a batch. A feature with few whole values gets a bin for each."""
        axes: list[tuple[float, float, int]] = []
        features = _checked(function(observations), observations.shape[:1])
        for column in np.array(features) if isinstance(features, list) else np.asarray(features).T:
            if not np.isfinite(column).all():
                raise SwingyError(f"feature {len(axes)} is infinite or NaN for some observations")
            low, high = float(column.min()), float(column.max())
            exact = low == high or ((column % 1 == 0).all() and high - low < MAX_EXACT_BINS)
            axes.append((low, high + 1, round(high - low) + 1) if exact else (low, high, DEFAULT_BINS))
        lows, highs, bins = zip(*axes, strict=True)
        return cls(function, lows, highs, bins, observation_rank=observations.ndim - 1)

    def with_bins(self, bins: Sequence[int]) -> Features:
        if len(bins) not in (1, len(self.bins)):
            raise SwingyError(f"bins needs one number, or one for each of the {len(self.bins)} features")
        return dataclasses.replace(self, bins=np.broadcast_to(bins, len(self.bins)).tolist(), truncate_to=0)

    @property
    def _many(self) -> bool:
        return len(self.bins) > _FEW_FEATURES and not self.with_gravity

    def raw(self, observations: Array) -> Array:
        if self._many and not isinstance(matrix := self._matrix(observations), list):
            return matrix
        gravity = [observations[..., -1]] if self.with_gravity else []
        return jnp.stack(self(observations) + gravity, axis=-1)

    def scaled(self, observations: Array) -> Array:
        """Each feature's range becomes −1 to 1."""
        middles, factors = zip(*(((low + high) / 2, 2 / (high - low)) for low, high, _ in self._axes), strict=True)
        if self._many:
            raw = self.raw(observations)
            middle, factor = (jnp.broadcast_to(jnp.array(row, jnp.float32), raw.shape) for row in (middles, factors))
            return (raw - middle) * factor
        columns = [
            (x - middle) * factor for x, middle, factor in zip(self(observations), middles, factors, strict=True)
        ]
        if self.with_gravity:
            columns.append(observations[..., -1] / 2 - 1)
        return jnp.stack(columns, axis=-1)

    def edges(self) -> list[np.ndarray]:
        """Where a table's bins begin and end, for each feature."""
        edges = [np.linspace(low, high, bins + 1) for low, high, bins in self._axes]
        # Rounding toward zero moves the bins below zero down by one, and so doubles the width of zero's own.
        return [np.where(edge <= 0, edge - self.truncate_to, edge) for edge in edges]

    def cell_count(self, gravities: int, tilings: int) -> int:
        shifted = tilings > 1
        return tilings * math.prod(bins + shifted for bins in self.bins) * (gravities if self.with_gravity else 1)

    def cells(self, observations: Array, gravities: tuple[int | Array, ...], tilings: int) -> Array:
        """The active cell of each tiling, on a new last axis. A table is a single tiling.

        Tiling t is shifted by t × (1, 3, 5, …) / tilings of a bin (Sutton and Barto, section 9.5.4).
        """
        tiling = np.arange(tilings, dtype=np.int32).reshape(
            (1,) * (observations.ndim - self.observation_rank) + (tilings,)
        )
        cell = jnp.asarray(tiling)
        if self.with_gravity:
            cell = cell * len(gravities) + gravity_place(gravities, observations[..., -1:])
        columns = self(observations) if tilings == 1 else compute_once(self(observations))
        for axis, (column, (low, high, bins)) in enumerate(zip(columns, self._axes, strict=True)):
            if self.truncate_to and tilings == 1:
                column = jnp.trunc(column * ((1 + _NUDGE) / self.truncate_to)) * self.truncate_to
            shift = (tiling * (2 * axis + 1) % tilings / tilings + _NUDGE).astype(np.float32)
            position = (column[..., None] - low) * (bins / (high - low)) + shift
            size = bins + (tilings > 1)
            # Clipped last, as a whole number, so that not even a NaN can point outside the table.
            cell = cell * size + jnp.clip(position.astype(jnp.int32), 0, size - 1)
        return cell


@dataclasses.dataclass(frozen=True)
class Images:
    """Observations that a network sees as [rows, columns, channels], once `draw` has made them so."""

    draw: Callable[[Array], Array] = jnp.asarray


def _checked(features: Any, leading: tuple[int, ...]) -> Array | list[Array]:
    """Floats: a list with an array for each feature, or one array with them on its last axis."""
    if not isinstance(features, list | tuple):
        features = jnp.asarray(features, jnp.float32)
        if features.shape[:-1] == leading and features.size:
            return features
        features = [features]
    columns = [jnp.asarray(column, jnp.float32) for column in features]
    if not columns or any(column.shape != leading for column in columns):
        raise SwingyError("a feature function must give each observation its features: return a list of them")
    return columns
