"""A drop-in for the course's class: `from swingy_jax.classic import SwingyMonkey`."""

from swingy_jax.course.game import SwingyMonkey, as_callback

__all__ = ["SwingyMonkey", "as_callback"]
