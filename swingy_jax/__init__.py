"""Value-based reinforcement learning on Swingy Monkey, massively parallel in JAX.

Names are imported when first used, so that the command's help and the course's class start without JAX.
"""

import gymnasium
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # __init__.pyi lists them

gymnasium.register(
    "SwingyMonkey-v0",
    entry_point="swingy_jax.gym.env:SwingyMonkeyEnv",
    vector_entry_point="swingy_jax.gym.vector:SwingyMonkeyVectorEnv",
    max_episode_steps=10_000,
)
