"""Checking a user's function of a batch of observations, before it is compiled into a loop."""

import contextlib
import hashlib
import os
import pickle
import random
import re
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental import checkify
from jax.extend.core import ClosedJaxpr
from jax.typing import ArrayLike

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
_passed: set[bytes] = set()  # digests of the programs that have been run and found sound

type _Function = Callable[[Any], object]


class ImpureError(SwingyError):
    """A function's answers depend on more than its argument."""


def check_batched(function: _Function, observations: ArrayLike, what: str) -> None:
    """Refuse a function that can't be traced, is impure, or doesn't treat each observation on its own.

    `observations` is a varied sample, of which a few rows are used. `what` names the function: "the policy f".
    """
    sample = np.asarray(observations)
    rows = 2 * _ROWS if _ROWS in sample.shape[1:] else _ROWS  # so that the batch's axis can't be taken for another
    sample = sample[np.linspace(0, len(sample) - 1, rows).astype(int)]
    with shared_generators_restored():
        program = _trace_pure(function, sample, what)
    if any(result.ndim and result.shape[0] != rows for result in program.out_avals):
        shapes = ", ".join(str(result.shape) for result in program.out_avals)
        raise SwingyError(
            f"{what} gave shape {shapes} for {rows} observations, not one row for each; {_BY_COLUMN}, "
            "and join columns with jnp.stack([a, b], axis=-1)"
        )
    text = str(program)
    digest = hashlib.sha256(text.encode()).digest()
    if digest in _passed or any(isinstance(value, jax.core.Tracer) for value in program.consts):
        return
    with jax.core.eval_context():
        if re.search("dynamic_slice|gather|scatter", text):  # or nothing can be out of bounds, and we save a compile
            _check_columns(program, sample, what)
        if not _treats_rows_separately(program, sample):
            problem = f"{what} mixes up the observations of a batch, which are of different games"
            raise SwingyError(f"{problem}; {_BY_COLUMN}")
    _passed.add(digest)


def _trace_pure(function: _Function, sample: np.ndarray, what: str) -> ClosedJaxpr:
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


def _frozen(function: _Function) -> Frozen | None:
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


def _same_program(first: ClosedJaxpr, second: ClosedJaxpr) -> bool:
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


def _trace(function: _Function, sample: np.ndarray, what: str) -> ClosedJaxpr:
    def arrays(observations: Array) -> list[Array]:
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


def _check_columns(program: ClosedJaxpr, sample: np.ndarray, what: str) -> None:
    """JAX reads the last column for any beyond it, where NumPy raises an error."""

    def run(captured: list[Array], batch: Array) -> list[Array]:
        return jax.core.eval_jaxpr(program.jaxpr, captured, batch)

    try:
        error, _ = jax.jit(checkify.checkify(run, checkify.index_checks))(program.consts, sample)
    except ValueError:  # checkify can't follow a loop whose length differs between rows
        return
    axis, width = sample.ndim - 1, sample.shape[-1]
    complaint = rf"shape {re.escape(str(sample.shape))}: index (-?\d+) is out of bounds for axis {axis}"
    if beyond := re.search(complaint, error.get() or ""):
        column = int(beyond[1])
        written = column - width if column < 0 else column  # JAX has added the width to a negative index
        raise SwingyError(f"{what} reads column {written}, but an observation has columns 0 to {width - 1}")


def _treats_rows_separately(program: ClosedJaxpr, sample: np.ndarray) -> bool:
    """Each row must get the answer that a batch of its copies gets."""
    run = jax.jit(lambda captured, batch: jax.core.eval_jaxpr(program.jaxpr, captured, batch))
    together = jax.device_get(run(program.consts, sample))
    for row, observation in enumerate(sample):
        alone = jax.device_get(run(program.consts, np.broadcast_to(observation, sample.shape)))
        for mixed, separate in zip(together, alone, strict=True):
            if not np.allclose(separate, mixed[row] if mixed.ndim else mixed, 1e-3, 1e-3, equal_nan=True):
                return False
    return True
