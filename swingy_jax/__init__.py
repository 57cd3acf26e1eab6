"""Value-based reinforcement learning on Swingy Monkey, massively parallel in JAX.

Names are imported when first used, so that the command's help and the course's class start without JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from swingy_jax.analysis.evaluate import evaluate as evaluate
    from swingy_jax.api import sweep as sweep
    from swingy_jax.api import train as train
    from swingy_jax.envs.swingy.env import Env as Env
    from swingy_jax.envs.swingy.rollout import rollout as rollout
    from swingy_jax.solver import solve as solve
    from swingy_jax.studies.run import load_policy as load_policy

_HOMES = {
    "Cause": "envs.swingy.rules",
    "Env": "envs.swingy.env",
    "Features": "envs.features",
    "NextState": "learners.targets",
    "Rules": "envs.swingy.rules",
    "Run": "analysis.run",
    "SwingyError": "core.errors",
    "bench": "benchmarks",
    "evaluate": "analysis.evaluate",
    "join_cluster": "core.devices",
    "load_policy": "studies.run",
    "load_run": "analysis.run",
    "play": "viewing.play",
    "policy_map": "viewing.pictures",
    "record": "viewing.record",
    "register": "core.plugins",
    "replay": "viewing.replay",
    "report": "analysis.reporting",
    "rollout": "envs.swingy.rollout",
    "solve": "solver",
    "sweep": "api",
    "train": "api",
    "use_all_cores": "core.devices",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


gymnasium.register(
    "SwingyMonkey-v0",
    entry_point="swingy_jax.gym.env:SwingyMonkeyEnv",
    vector_entry_point="swingy_jax.gym.vector:SwingyMonkeyVectorEnv",
    max_episode_steps=10_000,
)
