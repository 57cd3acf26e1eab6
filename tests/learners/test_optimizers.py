import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy.stats import ortho_group

from swingy_jax.learners.parts.optimizers import adam, soap


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def steps(optimiser, gradients, state=None):
    state = optimiser.init(gradients[0]) if state is None else state
    return jax.lax.scan(lambda state, gradient: optimiser.update(gradient, state)[::-1], state, gradients)[1]


def test_our_adam_takes_optaxs_steps():
    gradients = normal(3000, 3)
    np.testing.assert_allclose(steps(adam(0.1), gradients), steps(optax.adam(0.1), gradients), rtol=1e-3, atol=1e-6)


def test_soap_is_adam_for_a_vector():
    gradients = normal(100, 3)
    expected = steps(optax.adam(0.1, b2=0.99), gradients)
    np.testing.assert_allclose(steps(soap(0.1), gradients), expected, rtol=1e-3, atol=1e-6)


def test_soap_is_adam_on_the_axes_that_the_gradients_have():
    """These are diagonal matrices, turned. Every step must be Adam's for the diagonal, turned alike."""
    left, right = (ortho_group.rvs(3, random_state=seed) for seed in (1, 2))
    diagonals = np.sign(normal(100, 3)) * (np.array([1, 3, 9]) + normal(100, 3) / 10)
    with jax.enable_x64():
        found = steps(soap(0.1, period=7), jnp.einsum("ij,tj,jk->tik", left, diagonals, right))
        expected = jnp.einsum("ij,tj,jk->tik", left, steps(optax.adam(0.1, b2=0.99), jnp.asarray(diagonals)), right)
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_soap_steps_a_seed_alike_whatever_the_others_have_reached():
    optimiser, gradients = soap(0.1, period=5), normal(2, 12, 3, 3)

    def from_count(count, slopes):
        return steps(optimiser, slopes, optimiser.init(slopes[0])._replace(steps=count))

    counts = jnp.array([1, 2], jnp.int32)
    alone = [from_count(count, slopes) for count, slopes in zip(counts, gradients, strict=True)]
    np.testing.assert_allclose(jax.vmap(from_count)(counts, gradients), alone, atol=1e-4)
