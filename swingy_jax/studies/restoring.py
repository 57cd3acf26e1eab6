"""From what is stored to policies again."""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np

from swingy_jax.config.settings import resolve
from swingy_jax.config.settings.effects import in_effect
from swingy_jax.config.study import Variant
from swingy_jax.core import plugins
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.struct import as_saved
from swingy_jax.provenance.fingerprint import OF_TRAINING_ALONE
from swingy_jax.runs.folder import entry_of, variant_of
from swingy_jax.runs.shards import Shard, reading
from swingy_jax.studies import building
from swingy_jax.studies.identity import change_in, refuse_if_certain
from swingy_jax.training.policy import LearnedPolicy
from swingy_jax.training.program import policy_shapes
from swingy_jax.training.records import Record, within


def looked_up(variant: Variant, training: bool) -> Variant:
    """With names looked up again, since users' own things may have been registered after the folder was opened.

    Unless it is for `training`, those that a policy doesn't depend on may stay unregistered.
    """
    settings, given = variant.settings, in_effect(variant.settings)
    if not (isinstance(settings.learner, plugins.Unregistered) or settings.in_python):  # it has its fields already
        given = {name: value for name, value in given.items() if not name.startswith("learner.")}
    for name in () if training else OF_TRAINING_ALONE:
        if isinstance(given.get(name), plugins.Unregistered):
            del given[name]
    return dataclasses.replace(variant, settings=resolve(given))


def kept_policy(source: object) -> LearnedPolicy | None:
    """The copy of its teacher that a run keeps, if `source` is the path of one."""
    if not (isinstance(source, str) and (path := Path(source)).parent.name == "teachers" and path.is_file()):
        return None
    arrays = Shard(path).read()
    with reading(path):
        origin = str(arrays["origin"])
        teacher = looked_up(variant_of(json.loads(origin) | {"id": 0}, path.parents[1]), training=False)
    if change := change_in(teacher, training=False):
        refuse_if_certain(change, f"the teacher in {path.parents[1]}")
    return policy_maker(teacher, object())(within("policy", arrays)).replace(origin=origin)


def policy_maker(variant: Variant, owner: object) -> Callable[[Record], LearnedPolicy]:
    experiment = building.experiment_of(variant, owner)
    building.check_signature(variant, building.signature_of(variant, experiment))
    shapes, origin = policy_shapes(experiment.config), json.dumps(entry_of(variant) | {"id": None})
    placed = experiment.config.structure.unflatten(jax.device_put(experiment.hyperparameters))

    def make(arrays: Record) -> LearnedPolicy:
        if any(name not in arrays or arrays[name].shape != leaf.shape for name, leaf in shapes.items()):
            raise SwingyError(
                "the stored arrays don't fit the learner, network or features that now go by this run's names"
            )
        placed_arrays = {
            name: jax.device_put(as_saved(np.asarray(arrays[name]), leaf.dtype)) for name, leaf in shapes.items()
        }
        return building.policy_of(variant, placed, placed_arrays, origin)

    return make
