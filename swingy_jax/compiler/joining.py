"""A loop over just the chosen rows of many runs."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from swingy_jax.compiler.indexing import with_runs_axis

# Chosen rows are looked for among this many at a time, or the search would cost the square of their number.
_SEARCHED = 64


def for_each_chosen(
    step: Callable[..., tuple[Any, Any]], chosen: Array, flat: Any, totals: Any, rows: Any, shared: Any, joined: bool
) -> tuple[Any, Any]:
    """`flat, totals = step(flat, totals, rows, row, shared, run)` for each `chosen` row of `rows`, in order.

    Under `vmap`, every run would take a turn whenever any had a row left, and copy its arrays each time. If `joined`,
    the runs' `flat` arrays and `rows` are laid end to end instead, and `run` says whose part of `flat` to use.
    """

    def over_runs(chosen: Array, flat: Any, totals: Any, rows: Any, shared: Any) -> tuple[Any, Any]:
        runs, width = chosen.shape
        rows = jax.tree.map(lambda field: field.reshape(runs * width, *field.shape[2:]), rows)

        def take(carry: tuple[Any, Any], row: Array) -> tuple[Any, Any]:
            run = row // width if runs > 1 else 0
            run_totals, run_shared = jax.tree.map(lambda field: field[run], (carry[1], shared))
            flat, run_totals = step(carry[0], run_totals, rows, row, run_shared, run)
            return flat, jax.tree.map(lambda field, entry: field.at[run].set(entry), carry[1], run_totals)

        start = jax.tree.map(lambda field: field.ravel() if runs > 1 else field[0], flat), totals
        moved, totals = _at_each(take, chosen.ravel(), start)
        return jax.tree.map(lambda new, old: new.reshape(old.shape), moved, flat), totals

    joining = jax.custom_batching.custom_vmap(over_runs)

    @joining.def_vmap
    def join(size: int, flags: list[Any], *arguments: Any) -> tuple[Any, Any]:
        def merged(flag: bool, field: Array) -> Array:
            (field,) = with_runs_axis(size, [flag], field)
            return field.reshape(size * field.shape[1], *field.shape[2:])

        results = joining(*jax.tree.map(merged, tuple(flags), arguments))
        results = jax.tree.map(lambda field: field.reshape(size, -1, *field.shape[1:]), results)
        return results, jax.tree.map(lambda _: True, results)

    one_run = jax.tree.map(lambda field: jnp.asarray(field)[None], (chosen, flat, totals, rows, shared))
    return jax.tree.map(lambda field: field[0], (joining if joined else over_runs)(*one_run))


def _at_each(take: Callable[[Any, Array], Any], chosen: Array, carry: Any) -> Any:
    def search(carry: Any, block: tuple[Any, Array]) -> tuple[Any, None]:
        first, waiting = block
        places = jnp.where(waiting, jnp.arange(len(waiting), dtype=jnp.int32), len(waiting))

        def take_next(both: tuple[Any, Array]) -> tuple[Any, Array]:
            carry, place = both
            return take(carry, first + place), jnp.where(places > place, places, len(waiting)).min()

        return jax.lax.while_loop(lambda both: both[1] < len(waiting), take_next, (carry, places.min()))[0], None

    if len(chosen) <= _SEARCHED:
        return search(carry, (0, chosen))[0]
    blocks = jnp.pad(chosen, (0, -len(chosen) % _SEARCHED)).reshape(-1, _SEARCHED)
    return jax.lax.scan(search, carry, (_SEARCHED * jnp.arange(len(blocks), dtype=jnp.int32), blocks))[0]
