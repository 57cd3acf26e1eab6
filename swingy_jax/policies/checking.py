"""Checking a user's function of a batch of observations, before it is compiled into a loop."""

import contextlib
import hashlib
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from swingy_jax.core.errors import SwingyError, first_line
from swingy_jax.core.user_code import UserCodeError, seeded
from swingy_jax.policies.purity import memory_of

_ROWS = 32
_BY_COLUMN = "take a column with observations[..., 3], or all of them with jnp.unstack(observations, axis=-1)"
_ADVICE = {
    "TracerArrayConversion": "uses NumPy on JAX's arrays; write jnp.floor for np.floor and so on (import jax.numpy as "
    "jnp), and jnp.asarray(table)[index] for a table",
    "TracerBoolConversion|truth value of an array": "uses if, and, or, min or max on a batch of observations; write "
    "jnp.where(condition, a, b), &, |, jnp.minimum or jnp.maximum",
    "Concretization|TracerIntegerConversion|Only (integer )?scalar arrays|__round__|unhashable": "needs one Python "
    "number, but is given a batch of observations; write x.astype(int), jnp.floor(x) or jnp.asarray(table)[x]",
    "values to unpack": f"unpacks a batch of observations by rows; {_BY_COLUMN}",
    "string index|string sequence": f"is given arrays, not the course's state dict; {_BY_COLUMN}",
}
_separate: set[bytes] = set()  # programs that are known not to mix up a batch


class ImpureError(SwingyError):
    """A function's answers depend on more than its argument."""


def check_batched(function: Callable[[Any], Any], observations: Any, what: str) -> None:
    """Refuse a function that can't be traced, is impure, or doesn't treat each observation on its own.

    `observations` is a varied sample, of which a few rows are used. `what` names the function: "the policy f".
    """
    sample = np.asarray(observations)
    rows = _ROWS * (1 + (_ROWS in sample.shape[1:]))
    sample = sample[np.linspace(0, len(sample) - 1, rows).astype(int)]
    with seeded(0) as entropy:
        untouched = memory_of(function, entropy)
        _trace(function, sample, what)  # which may fill a cache
        warm = memory_of(function, entropy)
        program = _trace(function, sample, what)
        after = memory_of(function, entropy)
        if after.drawn_since(untouched) or after.variables != warm.variables:
            habit = "draws random numbers" if after.drawn_since(untouched) else "keeps state between calls"
            raise ImpureError(f"{what} {habit}, which compiling would freeze; it must depend on the observations alone")
        _check_indices(function, program, sample, what)
    if any(result.ndim and result.shape[0] != rows for result in program.out_avals):
        shapes = ", ".join(str(result.shape) for result in program.out_avals)
        raise SwingyError(
            f"{what} gave shape {shapes} for {rows} observations, not one row for each; {_BY_COLUMN}, "
            "and join columns with jnp.stack([a, b], axis=-1)"
        )
    if not _treats_rows_separately(program, sample):
        raise SwingyError(f"{what} mixes up the observations of a batch, which are of different games; {_BY_COLUMN}")


def _trace(function: Callable[[Any], Any], sample: np.ndarray, what: str) -> Any:
    def arrays(observations: Any) -> list[Any]:
        if (result := function(observations)) is None:
            raise SwingyError(f"{what} returns nothing")
        return [jnp.asarray(leaf) for leaf in jax.tree.leaves(result)]

    try:
        return jax.make_jaxpr(arrays)(sample)
    except SwingyError:
        raise
    except Exception as error:
        reason = f"{type(error).__name__}: {first_line(error)}"
        advice = next((advice for sign, advice in _ADVICE.items() if re.search(sign, reason)), None)
        message = f"{what} {advice}" if advice else f"{what} failed on a batch of observations with {reason[:200]}"
        raise UserCodeError.at(error, message) from None


def _constant_indices(jaxpr: Any, width: int) -> Iterator[int]:
    """Those that are used on an axis as long as an observation."""
    written = {}  # each index as the user wrote it, before JAX chose between it and it plus the length
    for equation in jaxpr.eqns:
        if equation.primitive.name == "select_n":
            written[id(equation.outvars[0])] = getattr(equation.invars[1], "val", 0)
        if equation.primitive.name == "dynamic_slice":
            array, *starts = equation.invars
            literal = [getattr(start, "val", written.get(id(start), 0)) for start in starts]
            yield from (int(start) for start, size in zip(literal, array.aval.shape, strict=True) if size == width)
        if inner := equation.params.get("jaxpr"):
            yield from _constant_indices(getattr(inner, "jaxpr", inner), width)


def _check_indices(function: Callable[[Any], Any], program: Any, sample: np.ndarray, what: str) -> None:
    """JAX reads the last column for any beyond it, where NumPy raises an error."""
    width = sample.shape[-1]
    beyond = [index for index in _constant_indices(program.jaxpr, width) if not -width <= index < width]
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(Exception):
        try:
            jax.eval_shape(lambda: function(sample.copy()))
        except IndexError as error:
            beyond += re.findall(rf"index (-?\d+) is out of bounds for axis \d+ with size {width}$", str(error))
    if beyond:
        raise SwingyError(f"{what} reads column {beyond[-1]}, but an observation has columns 0 to {width - 1}")


def _treats_rows_separately(program: Any, sample: np.ndarray) -> bool:
    """Each row must get the answer that a batch of its copies gets."""
    digest = hashlib.sha256(str(program).encode()).digest()
    if digest in _separate or any(isinstance(value, jax.core.Tracer) for value in program.consts):
        return True
    run = jax.jit(lambda captured, batch: jax.core.eval_jaxpr(program.jaxpr, captured, batch))
    with jax.core.eval_context():
        together = jax.device_get(run(program.consts, sample))
        for row, observation in enumerate(sample):
            alone = jax.device_get(run(program.consts, np.broadcast_to(observation, sample.shape)))
            for mixed, own in zip(together, alone, strict=True):
                if not np.allclose(own, mixed[row] if mixed.ndim else mixed, 1e-3, 1e-3, equal_nan=True):
                    return False
    _separate.add(digest)
    return True
