"""Value-based reinforcement learning on Swingy Monkey, massively parallel in JAX.

Names are imported when first used, so that the command's help and the course's class start without JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from swingy_jax.api.evaluating import evaluate as evaluate
    from swingy_jax.api.training import sweep as sweep
    from swingy_jax.api.training import train as train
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
    "Run": "studies.run",
    "SwingyError": "core.errors",
    "bench": "benchmarks",
    "evaluate": "api.evaluating",
    "join_cluster": "core.devices",
    "load_policy": "studies.run",
    "load_run": "studies.run",
    "play": "api.playing",
    "policy_map": "api.pictures",
    "record": "api.recording",
    "register": "core.plugins",
    "replay": "api.replaying",
    "report": "api.reporting",
    "rollout": "envs.swingy.rollout",
    "solve": "solver",
    "sweep": "api.training",
    "train": "api.training",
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
    entry_point="swingy_jax.adapters.gym_env:SwingyMonkeyEnv",
    vector_entry_point="swingy_jax.adapters.gym_vector:SwingyMonkeyVectorEnv",
    max_episode_steps=10_000,
)
