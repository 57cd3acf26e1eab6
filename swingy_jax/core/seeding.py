"""NumPy's and Python's random generators, which users' plain Python draws from."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np


@contextlib.contextmanager
def shared_generators_restored() -> Iterator[None]:
    """Whatever is drawn from `numpy.random` and `random` in here, the caller's next draws stay as they would be."""
    numpy_state, python_state = np.random.get_state(legacy=False), random.getstate()
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the shared generators, and any that is made with no seed.

    That takes a patch to both libraries, so this is only for processes of our own.
    """
    entropy = random.Random(seed + 2**32).getrandbits
    bit_generator: Any = np.random.bit_generator  # whose `randbits` gives NumPy's generators their missing seeds
    seed_as_usual, entropy_as_usual = random.Random.seed, bit_generator.randbits

    def seed_from_entropy(self: random.Random, a: int | None = None, version: int = 2) -> None:
        seed_as_usual(self, entropy(128) if a is None else a, version)

    np.random.seed(seed)
    random.seed(seed)
    random.Random.seed, bit_generator.randbits = seed_from_entropy, entropy  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        random.Random.seed, bit_generator.randbits = seed_as_usual, entropy_as_usual  # type: ignore[method-assign, assignment]
