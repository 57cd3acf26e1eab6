"""Checking a user's function of a batch of observations, before it is compiled into a loop."""

import contextlib
import hashlib
import os
import pickle
import random
import re
import sys
import types
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from swingy_jax.core.errors import SwingyError, first_line
from swingy_jax.core.frozen import Frozen
from swingy_jax.core.seeding import shared_generators_restored
from swingy_jax.core.user_code import UserCodeError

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
    with shared_generators_restored():
        program = _trace_pure(function, sample, what)
        _check_indices(function, program, sample, what)
    if any(result.ndim and result.shape[0] != rows for result in program.out_avals):
        shapes = ", ".join(str(result.shape) for result in program.out_avals)
        raise SwingyError(
            f"{what} gave shape {shapes} for {rows} observations, not one row for each; {_BY_COLUMN}, "
            "and join columns with jnp.stack([a, b], axis=-1)"
        )
    if not _treats_rows_separately(program, sample):
        raise SwingyError(f"{what} mixes up the observations of a batch, which are of different games; {_BY_COLUMN}")


def _trace_pure(function: Callable[[Any], Any], sample: np.ndarray, what: str) -> Any:
    """Trace twice. The first time may fill a cache, but the second must give the same program and change nothing."""
    draws, first = _shared_generators(), _trace(function, sample, what)
    before = _frozen(function)
    with _new_seeds() as seeds:
        second = _trace(function, sample, what)
    if seeds or _shared_generators() != draws:
        habit = "draws random numbers"
    elif _frozen(function) != before or not _same_program(first, second):
        habit = "draws random numbers or keeps state between calls"
    else:
        return second
    raise ImpureError(f"{what} {habit}, which compiling would freeze; it must depend on the observations alone")


def _shared_generators() -> bytes:
    return pickle.dumps((np.random.get_state(legacy=False), random.getstate()))


def _frozen(function: Callable[[Any], Any]) -> Frozen | None:
    """With all that it holds. A rare draw or a slow counter shows there long before it shows in an answer."""
    with contextlib.suppress(SwingyError):  # then only its programs can be compared
        return Frozen(function, "")
    return None


@contextlib.contextmanager
def _new_seeds() -> Iterator[list[object]]:
    """Notes each time that a generator is made with no seed, and so takes one from the system."""
    seeds, earlier = list[object](), sys.getprofile()

    def watch(frame: types.FrameType, event: str, called: object) -> None:
        is_unseeded = frame.f_code is random.Random.seed.__code__ and frame.f_locals["a"] is None
        if is_unseeded or (event == "c_call" and called is os.urandom):
            seeds.append(called)

    sys.setprofile(watch)
    try:
        yield seeds
    finally:
        sys.setprofile(earlier)


def _same_program(first: Any, second: Any) -> bool:
    if str(first) != str(second):
        return False
    for one, other in zip(first.consts, second.consts, strict=True):
        # A traced value has no contents to compare, and a key must be asked for its own.
        if one is other or isinstance(one, jax.core.Tracer) or isinstance(other, jax.core.Tracer):
            continue
        with jax.core.eval_context():
            if not jnp.array_equal(one, other, equal_nan=jnp.issubdtype(one.dtype, jnp.inexact)):
                return False
    return True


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
