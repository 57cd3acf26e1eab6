"""The settings of one learner's training."""

from swingy_jax.studies.settings.model import BUILT_IN, MAX_BATCH, Settings
from swingy_jax.studies.settings.resolving import canonical, describe, resolve

__all__ = ["BUILT_IN", "MAX_BATCH", "Settings", "canonical", "describe", "resolve"]
