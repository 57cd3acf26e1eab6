"""Rewritten code against plain JAX, to the last bit, alone and under `vmap`."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from swingy_jax.compiler.rewriting import rewritten

EDGES = np.array([0.0, -0.0, 1, -1, 0.5, 30, -30, 1e-30, 1e-42, 3e38, -3e38, np.inf, -np.inf, np.nan], np.float32)
MODES = ("clip", "fill", "promise_in_bounds")


def bits(tree):
    """All NaNs count as one."""
    leaves = [np.asarray(leaf) for leaf in jax.tree.leaves(tree)]
    return [(x.dtype, x.shape, np.where(x != x, np.ones_like(x), x).tobytes(), (x != x).tobytes()) for x in leaves]


def assert_same(function, *arguments, alone=False):
    """Each argument has a first axis of runs. With `alone`, the last run is also tried without `vmap`."""
    plain = jax.jit(jax.vmap(function))(*arguments)
    assert bits(jax.jit(jax.vmap(rewritten(function)))(*arguments)) == bits(plain)
    if alone:
        last = jax.jit(rewritten(function))(*(argument[-1] for argument in arguments))
        assert bits(last) == bits(jax.tree.map(lambda result: result[-1], plain))


def values(random, shape, dtype):
    """With ties, and for floats with edge values."""
    drawn = random.integers(-3, 4, shape).astype(dtype)
    if np.issubdtype(dtype, np.floating):
        drawn = np.where(random.random(shape) < 0.5, drawn, random.normal(size=shape))
        drawn = np.where(random.random(shape) < 0.2, random.choice(np.delete(EDGES, 8), shape), drawn)
    return drawn.astype(dtype)


def near_multiples(random, divisor, largest_quotient):
    """Where a quotient is most easily off by one."""
    quotients = np.floor(np.exp(random.uniform(-1, np.log(largest_quotient), np.shape(divisor))))
    x = (quotients * divisor * random.choice([-1, 1, 1.0001, 1.37], quotients.shape)).astype(np.float32)
    return (x.view(np.int32) + random.integers(-2, 3, x.shape, np.int32) * (x != 0)).view(np.float32)


def test_remainders_by_any_divisor_are_the_c_librarys():
    random, remainder = np.random.default_rng(0), jax.jit(rewritten(lax.rem))
    for scale, quotient in ((1, 30), (10, 2e3), (60, 2.9e6), (5, 3e7), (1, 1e30)):
        y = (np.exp(random.uniform(-scale, scale, 200_000)) * random.choice([-1, 1], 200_000)).astype(np.float32)
        x = near_multiples(random, y, quotient)
        assert bits(remainder(x, y)) == bits(np.fmod(x, y))
    plain = jax.jit(lax.rem)
    for x in EDGES:  # one at a time, since one odd value sends its whole batch to the library
        for y in EDGES:
            assert bits(remainder(x, y)) == bits(plain(x, y)), (x, y)


@pytest.mark.parametrize("divisor", [30, -0.25, 1, 1023, 0.1])
def test_division_by_a_constant(divisor):
    def divide(x):
        return x // divisor, x % divisor, jnp.fmod(x, divisor)

    random, (plain, quick) = np.random.default_rng(1), (jax.jit(divide), jax.jit(rewritten(divide)))
    for quotient in (40, 5e3, 1.8e5, 3.7e5, 1e7):
        x = near_multiples(random, np.full(50_000, divisor), quotient)
        assert bits(quick(x)) == bits(plain(x))


def test_one_runs_odd_value_leaves_the_others_right():
    assert_same(lambda x: (x // 30, x % 7.3), np.resize(EDGES, (4, 7)))


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.bool])
def test_reductions_over_a_few_values(dtype):
    def reduce(x):
        searches = [x.argmax(1), x.argmax(3), x.argmin(2), x.any(1), x.all((1, 4))]
        totals = [x.sum(1), x.sum(2), x.sum(3), x.max(1), x.max((1, 4)), x.min(2)]
        # Whether plain JAX gives 0 or −0 here depends on the array's size.
        return searches, [jnp.where(total == 0, 0, total) for total in totals]

    assert_same(reduce, values(np.random.default_rng(2), (3, 20, 2, 3, 4, 2), dtype))


INDEXING = [
    lambda i, j: (i,),
    lambda i, j: (i, j),
    lambda i, j: (slice(None), j),
    lambda i, j: (i, slice(1, 3), j),
    lambda i, j: (i[:, None], j[None]),
    lambda i, j: (i[0], j[0], j[1]),
    lambda i, j: (i[0], 1),
    lambda i, j: (i, j, j),
    lambda i, j: (slice(2, 4), j, i),
    lambda i, j: (i.astype(np.uint8), j.astype(np.int8)),
]


def some_ways(number, count):
    """Ways of indexing, each with a mode. Consecutive numbers go through every pair."""
    pairs = [(INDEXING[place % 10], MODES[place % 3]) for place in range(30)]
    return pairs[number * count : (number + 1) * count]


@pytest.mark.parametrize(
    ("number", "dtype", "shape"), [(0, np.float32, (5, 3, 2)), (1, np.int32, (4, 3, 1)), (2, np.bool, (6, 4, 3))]
)
def test_reading_in_every_mode_with_indices_out_of_range(number, dtype, shape):
    def read(array, i, j):
        along = jnp.take_along_axis(array[:, :, 0], j[: len(array), None], axis=1)
        window = lax.dynamic_slice(array, (i[0], j[0], j[1]), (2, 2, 1))
        return [array.at[index(i, j)].get(mode=mode) for index, mode in some_ways(number, 10)], along, window

    random = np.random.default_rng(3)
    indices = random.choice([*range(-7, 8), 2**31 - 1, -(2**31)], (2, 20, 6)).astype(np.int32)
    assert_same(read, values(random, (20, *shape), dtype), *indices, alone=number == 0)


@pytest.mark.parametrize(("number", "how"), list(enumerate(["set", "add", "subtract", "multiply", "min", "max"])))
def test_writing_in_every_mode_with_indices_that_repeat_or_are_out_of_range(number, how):
    def write(array, pool, i, j):
        results = []
        for index, mode in some_ways(number, 5):
            shape = array[index(i, j)].shape
            updates = pool[: math.prod(shape)].reshape(shape)
            results.append(getattr(array.at[index(i, j)], how)(updates, mode=mode))
        if how == "set":
            results.append(lax.dynamic_update_slice(array, pool[:4].reshape(2, 1, 2), (i[0], j[0], j[1])))
            results.append(array.at[i, j].apply(jnp.negative))
        return results

    random = np.random.default_rng(4)
    indices = random.choice([*range(-6, 7), 0, 0, 1, 1, 2**31 - 1], (2, 20, 6)).astype(np.int32)
    arrays = values(random, (20, 5, 3, 2), np.float32), values(random, (20, 72), np.float32)
    assert_same(write, *arrays, *indices, alone=how == "add")


def test_columns_of_a_stack_that_was_scaled_sliced_or_transposed():
    def columns(a, b, c):
        stack = jnp.stack([a, b, c, a], axis=-1)
        bins = jnp.clip((stack - np.array([[1.0, 2, 3, 4]])) // jnp.array([[0.5, 3, 7, -2]]), -9, 9).astype(int)
        other = jnp.stack([a, b, c, c], axis=0)[:, :4]
        return (
            bins,
            list(bins.T),
            bins[:, 1:][:, ::2],
            bins[1:, 0],
            stack[:4] + other,
            jnp.where(stack > 0, stack, a[:, None]),
        )

    assert_same(columns, *values(np.random.default_rng(5), (3, 4, 9), np.float32))


def test_random_draws_are_jaxs_own():
    def draw(seed):
        first, second = jax.random.split(jax.random.key(seed))
        many = jax.random.split(jax.random.fold_in(first, seed), (3, 4))
        return (
            jax.random.uniform(second, (2,)),
            jax.vmap(lambda key: jax.random.bits(key, (3, 3)))(many[0]),
            jax.random.key_data(jax.vmap(jax.random.fold_in, (None, 0))(second, jnp.arange(3))),
            jax.random.bits(first, (3,), np.uint8),
            jax.random.bits(jax.random.key(seed, impl="rbg")),
        )

    assert_same(draw, np.arange(5, dtype=np.uint32))


def test_loops_branches_and_gradients_within_the_function():
    def learn(q, cells, x):
        def step(q, cell):
            return q.at[cell, q[cell].argmax()].max(x // 3), q[cell].max()

        q, seen = lax.scan(step, q, jnp.stack([cells[0], cells[2], 3, cells[3]]) // 2)
        q = lax.cond(x > 0, lambda: q.at[cells[0]].set(x % 2), lambda: q)
        count = lax.while_loop(lambda n: n < x, lambda n: n + 1 + q[cells[1]].argmin(), 0)
        return seen, count, jax.grad(lambda q: jax.nn.relu(q[cells]).max(axis=-1)[0] * x)(q)

    random = np.random.default_rng(6)
    q, cells, x = random.normal(size=(8, 5, 2)), random.integers(-6, 6, (8, 4)), 9 * random.normal(size=8)
    assert_same(learn, q.astype(np.float32), cells.astype(np.int32), x.astype(np.float32))


def test_what_looks_alike_is_not_merged():
    calls = []

    def function(x):
        for _ in range(2):
            jax.debug.callback(calls.append, x)
        return x * 0.0, x * -0.0, x + 1, x.astype(int) + 1

    found = jax.jit(rewritten(function))(np.float32(2))
    jax.effects_barrier()
    assert bits(found) == bits([np.float32(0), np.float32(-0.0), np.float32(3), np.int32(3)])
    assert len(calls) == 2


def test_with_64_bits_on():
    with jax.enable_x64():
        q, x = np.random.default_rng(7).normal(size=(3, 5, 2)), np.array([[1e3], [-7.5], [2]])
        assert_same(lambda q, x: (q[(x // 3).astype(int)].argmax(-1), x.astype(np.float32) % 3, q.max(1)), q, x)


def test_large_arrays_whose_reads_and_writes_are_made_to_wait_for_each_other():
    def update(q, counts, i):
        seen, more = q[i], counts.at[i].add(1)
        moved = q.at[i, 0].set(seen[:, 1])
        return seen, more, moved[more[i]], q[i + 1], moved

    random = np.random.default_rng(8)
    arrays = values(random, (40, 600, 2), np.float32), values(random, (40, 600), np.int32)
    assert_same(update, *arrays, random.integers(-3, 700, (40, 3), np.int32))
