import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from swingy_jax.core.rng import Purpose, Rng, below
from swingy_jax.envs.swingy import rules
from swingy_jax.envs.swingy.draws import draw_game, draw_jump, draw_tick, jump_table
from swingy_jax.envs.swingy.rules import Game, Rules

LATE = 0.8**25


def fits(counts, chances):
    """A chi-square test, with the cells that expect little joined into one."""
    counts = np.pad(counts, (0, len(chances) - len(counts)))
    expected = np.asarray(chances) / np.sum(chances) * counts.sum()
    assert not counts[expected == 0].any()
    common = expected >= 10
    rare = [(counts[~common].sum(), expected[~common].sum())] * bool(expected[~common].sum())
    return stats.chisquare(*zip(*zip(counts[common], expected[common], strict=True), *rare, strict=True)).pvalue > 1e-4


def independent(first, second):
    """On their top four bits, and on their bottom four."""
    pairs = [(first >> 28) * 16 + (second >> 28), (first & 15) * 16 + (second & 15)]
    return all(fits(np.bincount(np.ravel(pair), minlength=256), np.ones(256)) for pair in pairs)


@jax.jit
def tick_draws(age, seed):
    rng = Rng.from_seed(seed).spread(2**22)
    return draw_tick(Rules(), jump_table(15.0), Game(1, 1, jnp.full(2**22, age), 0, 0, 0), rng)


@pytest.mark.parametrize("mean", [1.0, 7.3, 15.0, 60.0])
def test_the_jump_table_is_poisson_into_its_tails(mean):
    """Counts, by bisection on the sampler itself, how many of all 2³² inputs give each speed."""
    table, columns = jump_table(mean), np.arange(128, dtype=np.uint32)
    low, high = np.zeros(128, np.uint32), np.full(128, 2**25, np.uint32)
    for _ in range(26):
        middle = np.minimum((low + high) // 2, 2**25 - 1)
        kept = np.asarray(draw_jump(table, middle << 7 | columns)) == columns
        low, high = np.where(kept, middle + 1, low), np.where(kept, high, middle)
    counts = low.astype(float)
    np.add.at(counts, np.asarray(draw_jump(table, np.uint32(2**32 - 128) | columns)), 2**25 - low)
    errors = np.abs(counts - stats.poisson.pmf(columns, mean) * 2**32)
    assert np.sort(errors)[-2] <= 0.51
    assert errors.max() < 10  # the commonest speed takes up the rounding of the rest


def test_jumps_and_gaps_have_their_distributions_and_are_independent():
    draws = jax.device_get(tick_draws(24, 0))
    assert fits(np.bincount(draws.jump), stats.poisson.pmf(np.arange(128), 15))
    assert fits(np.bincount(draws.gap_bot), [0] * 11 + [1] * 130)
    assert (
        stats.chi2_contingency(stats.contingency.crosstab(np.clip(draws.jump, 8, 22), draws.gap_bot).count).pvalue
        > 1e-4
    )
    assert stats.chi2_contingency(stats.contingency.crosstab(draws.spacing > 24, draws.gap_bot).count).pvalue > 1e-4


@pytest.mark.parametrize(("age", "earliest"), [(24, 24), (25, 26), (27, 28)])
def test_spacings_are_geometric_given_that_no_tree_has_come(age, earliest):
    counts = sum(np.bincount(np.asarray(tick_draws(age, seed).spacing) - earliest, minlength=3) for seed in range(8))
    assert fits(counts, [1 - LATE, LATE - LATE**2, LATE**2])
    extra = np.arange(1, 400)
    assert stats.geom.pmf(extra, 0.2)[np.ceil((575 + extra) / 25) == 25].sum() == pytest.approx(LATE - LATE**2)
    assert (rules.spacing(extra) == np.ceil((575 + extra) / 25)).all()


def test_each_gravity_is_as_likely_whatever_the_gap():
    game = draw_game(Rules(gravities=(1, 2, 7)), Rng.from_seed(3).spread(2**20))
    table = stats.contingency.crosstab(np.asarray(game.gravity), np.asarray(game.gap_bot))
    assert table.elements[0].tolist() == [1, 2, 7]
    assert fits(table.count.ravel(), np.ones(390))


@pytest.fixture(scope="module")
def bits():
    """[purposes, seeds, ticks, games], as training draws them."""

    def one(seed, tick):
        rng = Rng.from_seed(seed).at(Purpose.TRAINING).at(0).at(tick).spread(256)
        return jnp.stack([rng.bits(purpose) for purpose in range(1, 8)])

    grid = jax.jit(jax.vmap(jax.vmap(one, (None, 0)), (0, None)))(jnp.arange(32), jnp.arange(128))
    return np.moveaxis(np.asarray(grid), 2, 0)


@pytest.mark.parametrize("axis", [0, 1, 2], ids=["seeds", "ticks", "games"])
@pytest.mark.parametrize("lag", [1, 2, 16])
def test_rng_is_independent_between(bits, axis, lag):
    along = np.moveaxis(bits[0], axis, 0)
    pairs = along.reshape(-1, 2, lag, *along.shape[1:])
    assert independent(pairs[:, 0], pairs[:, 1])


def test_rng_is_independent_between_purposes(bits):
    assert all(independent(one, other) for one, other in itertools.combinations(bits, 2))


def test_rng_has_no_more_structure_along_games_than_chance_gives(bits):
    """Games are equal strides before mixing, so a weak mixer would show in threes, or in repeats."""
    top = bits[0, ..., :255].reshape(-1, 3) >> 29
    assert fits(np.bincount(top[:, 0] * 64 + top[:, 1] * 8 + top[:, 2]), np.ones(512))
    repeats, expected = bits[0].size - len(np.unique(bits[0])), bits[0].size ** 2 / 2**33
    assert abs(repeats - expected) < 5 * expected**0.5


def test_below_is_the_top_half_of_the_product():
    words = np.random.default_rng(0).integers(2**32, size=10_000, dtype=np.uint32)
    for count in (1, 2, 2600, 65_535):
        number, leftover = below(jnp.asarray(words), count)
        assert ((np.asarray(number, np.uint64) << 32) + np.asarray(leftover) == words.astype(np.uint64) * count).all()
