"""The settings of one learner's training."""

from swingy_jax.config.settings.model import BUILT_IN, NAMES, Settings
from swingy_jax.config.settings.names import canonical
from swingy_jax.config.settings.resolving import describe, resolve

__all__ = ["BUILT_IN", "NAMES", "Settings", "canonical", "describe", "resolve"]
