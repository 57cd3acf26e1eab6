"""Checking that a learner keeps the protocol, by tracing it. What the loop needs to know of it is found on the way."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from swingy_jax.compiler.profile import Work, arguments_read, work_of
from swingy_jax.core.errors import SwingyError, first_line
from swingy_jax.core.struct import holds_scalars, named_arrays, with_arrays
from swingy_jax.core.user_code import UserCodeError
from swingy_jax.learners.parts.table import tables_in
from swingy_jax.learners.protocol import Average, Context, Learner, Spec, Transition

_TAKEN = ("training_trees_per_death", "training_score", "greedy_trees_per_death", "value_error", "value_bias", "tick")
_MORE_GAMES = 6
_UNTRACEABLE = (
    jax.errors.ConcretizationTypeError,
    jax.errors.TracerArrayConversionError,
    jax.errors.TracerIntegerConversionError,
)


class Description(NamedTuple):
    policy_arrays: tuple[str, ...]  # the names of the state's arrays that `values` and `greedy` read
    metrics: tuple[str, ...]
    has_values: bool
    work: Work
    scalars: bool  # whether the state holds `Scalars`
    tilings: int  # the most that any table of the state has; 0 if it has none


def first_state(learner: Learner[Any], key: jax.Array, spec: Spec) -> Any:
    """`init`'s state, with Python numbers as arrays of a settled type."""

    def settled(leaf: Any) -> jax.Array:
        array = jnp.asarray(leaf)
        return array.astype(array.dtype) if array.weak_type else array

    return jax.tree.map(settled, learner.init(key, spec))


def action_and_extras(acted: Any) -> tuple[jax.Array, Any]:
    action, extras = acted if isinstance(acted, tuple) else (acted, None)
    return jnp.asarray(action).astype(jnp.int32), extras


@contextlib.contextmanager
def _explaining_tracing_errors(what: str) -> Iterator[None]:
    """Whatever goes wrong in users' traced code becomes one line, with the line of theirs that it came from."""
    try:
        yield
    except SwingyError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {first_line(error)[:200]}"
        if isinstance(error, _UNTRACEABLE) or "Shapes must be" in str(error):
            cause = (
                "it needs the value of a traced number. Declare a field that sets a size or picks a branch with "
                "sj.static(...), and write jnp.where and jax.numpy in place of if and NumPy"
            )
        raise UserCodeError.at(error, f"{what} failed: {cause}") from error


def _check_actions(what: str, actions: Any, games: int) -> None:
    shape, dtype = getattr(actions, "shape", None), getattr(actions, "dtype", int)
    if shape != (games,) or jnp.issubdtype(dtype, jnp.floating):
        given = f"{dtype} of shape {shape}" if shape is not None else f"{actions!r:.40}"
        raise SwingyError(f"{what} must give a whole number for each game, of shape ({games},), not {given}")


def _check_update(name: str, before: Any, result: Any) -> tuple[str, ...]:
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict | None)):
        raise SwingyError(f"{name}.update must return (state, metrics); with no metrics, return state, {{}}")
    after, metrics = result[0], result[1] or {}
    old, new = named_arrays(before), named_arrays(after)
    if len({jax.tree.structure(after), jax.tree.structure(before)}) > 1:
        odd = ", ".join(sorted(old.keys() ^ new.keys())) or "its containers differ"
        raise SwingyError(f"{name}.update must return a state built like init's ({odd})")
    for path, leaf in old.items():
        was, now = (f"{jnp.asarray(array).dtype}{list(jnp.shape(array))}" for array in (leaf, new[path]))
        if was != now:
            raise SwingyError(f"{name}.update turned the state's {path or 'array'} from {was} into {now}")
    for metric, value in metrics.items():
        if not isinstance(metric, str) or not metric or metric in _TAKEN:
            raise SwingyError(f"{name}.update can't name a metric {metric!r}")
        if any(jnp.shape(part) for part in (value if isinstance(value, Average) else [value])):
            raise SwingyError(f"{name}.update's metric {metric!r} must be one number; take its mean")
    return tuple(sorted(metrics))


def _read_by_policy(learner: Learner[Any], state: Any, obs: jax.Array) -> tuple[str, ...]:
    def policy(arrays: dict[str, jax.Array]) -> tuple[jax.Array, jax.Array | None]:
        filled = with_arrays(state, arrays)
        return learner.greedy(filled, obs), learner.values(filled, obs)

    arrays = named_arrays(state)
    return tuple(itertools.compress(sorted(arrays), arguments_read(policy, arrays)))


def _arrays_that_grow_with_games(learner: Learner[Any], spec: Spec, state: Any) -> set[str]:
    """The names of the state's arrays whose shapes are different with more parallel games."""
    wider = spec.replace(parallel_games=spec.parallel_games + _MORE_GAMES)
    shapes = {name: array.shape for name, array in named_arrays(state).items()}

    def after_a_round() -> Any:
        step, ctx = _blank_step(wider), first_context()
        _, extras = action_and_extras(learner.act(state, step.obs, ctx))
        return learner.update(state, in_window(step._replace(extras=extras), learner.window), ctx.for_update())[0]

    attempts = [lambda: first_state(learner, jax.random.key(0), wider)]
    if any(shape[:1] == (1,) for shape in shapes.values()):  # a single game's row, which `update` may broadcast
        attempts.append(after_a_round)
    grown: set[str] = set()
    for attempt in attempts:
        with contextlib.suppress(Exception):  # a learner needn't work with any number of games but its own
            arrays = named_arrays(jax.eval_shape(attempt))
            grown |= {name for name in shapes.keys() & arrays.keys() if arrays[name].shape != shapes[name]}
    return grown


def _check_no_memory_of_games(learner: Learner[Any], spec: Spec, state: Any) -> None:
    """Evaluation plays new games and never calls `update`, so what a policy remembers of a game would stand still."""
    name, grown = type(learner).__name__, _arrays_that_grow_with_games(learner, spec, state)
    if not grown:
        return
    try:
        read = _read_by_policy(learner, state, _blank_step(spec).obs)
    except Exception:  # `describe` goes on to say which method is at fault
        return
    if memory := sorted(grown.intersection(read)):
        raise SwingyError(
            f"{name}'s policy reads the state's {', '.join(memory) or 'array'}, which has a row for each parallel "
            "game. Evaluation plays new games without calling update, so that memory would be frozen; "
            "values and greedy may read only the observation and what all games share"
        )


def first_context() -> Context:
    return Context.from_seed(0, progress=jnp.float32(0), game=jnp.float32(1), round=jnp.float32(0))


def _blank_step(spec: Spec) -> Transition:
    obs = jnp.zeros((spec.parallel_games, *spec.observation_shape), jnp.float32)
    flags = jnp.zeros(spec.parallel_games, bool)
    return Transition(obs, flags.astype(jnp.int32), flags.astype(jnp.float32), obs, flags, flags, flags)


def in_window(step: Transition, window: int) -> Transition:
    """A round in which every tick is `step`."""
    return (
        step if window == 1 else jax.tree.map(lambda field: jnp.broadcast_to(field, (window, *jnp.shape(field))), step)
    )


def describe(learner: Learner[Any], spec: Spec) -> Description:
    """Refuses a learner that breaks the protocol, in one line that says how. Call it under `jax.eval_shape`."""
    name, games = type(learner).__name__, spec.parallel_games
    for method in ("init", "update"):
        if getattr(type(learner), method) is getattr(Learner, method):
            raise SwingyError(f"{name} must define {method}")
    if not isinstance(learner.window, int) or learner.window < 1:
        raise SwingyError(f"{name}.window must be a whole number from 1 up, declared with sj.static(...)")
    with _explaining_tracing_errors(f"{name}.init"):
        state = first_state(learner, jax.random.key(0), spec)
    _check_no_memory_of_games(learner, spec, state)
    # A policy is asked about any number of games, so it is tried on another number than training has.
    obs, others = (jnp.zeros((count, *spec.observation_shape), jnp.float32) for count in (games, games + _MORE_GAMES))
    with _explaining_tracing_errors(f"{name}.values"):
        values = learner.values(state, others)
    if values is None and type(learner).greedy is Learner.greedy:
        raise SwingyError(f"{name} must define values, or greedy if it has no values")
    if values is not None and jnp.shape(values) not in ((len(others), spec.num_actions), (len(others), 1)):
        wanted = (len(others), spec.num_actions)
        raise SwingyError(f"{name}.values must give [games, actions], here {wanted}, not shape {jnp.shape(values)}")
    with _explaining_tracing_errors(f"{name}.greedy"):
        _check_actions(f"{name}.greedy", learner.greedy(state, others), len(others))
    ctx = first_context()
    with _explaining_tracing_errors(f"{name}.act"):
        acted = learner.act(state, obs, ctx)
        _check_actions(f"{name}.act", acted[0] if isinstance(acted, tuple) else acted, games)
    step = in_window(_blank_step(spec)._replace(extras=action_and_extras(acted)[1]), learner.window)
    metrics: list[str] = []

    def update(state: Any) -> Any:
        metrics.extend(_check_update(name, state, result := learner.update(state, step, ctx.for_update())))
        return result

    with _explaining_tracing_errors(f"{name}.update"):
        work = work_of(jax.make_jaxpr(update)(state).jaxpr, games * learner.window)
    tilings = max((table.tilings for table in tables_in(state)), default=0)
    return Description(
        _read_by_policy(learner, state, others), tuple(metrics), values is not None, work, holds_scalars(state), tilings
    )


def check_fields(learner: Learner[Any]) -> None:
    for path, leaf in jax.tree.leaves_with_path(learner):
        if not isinstance(leaf, int | float | np.ndarray | np.generic | jax.Array):
            field = type(learner).__name__ + jax.tree_util.keystr(path)
            raise SwingyError(f"{field} is neither a number nor an array, so declare it with sj.static(...)")


def check_shaping(shaping: Callable[[Transition], jax.Array], spec: Spec) -> None:
    with _explaining_tracing_errors("shaping"):
        shape = jnp.shape(shaping(_blank_step(spec)))
    if shape != (spec.parallel_games,):
        raise SwingyError(f"shaping must give a reward for each game, not shape {shape}")
