"""Reading earlier formats as today's. Of their files, only the description of a resumed run is written again."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from swingy_jax.config.settings import BUILT_IN
from swingy_jax.config.settings.names import OWN
from swingy_jax.config.study import Conventions
from swingy_jax.core.struct import named_arrays
from swingy_jax.training.experiment import Experiment
from swingy_jax.training.loop import Loop
from swingy_jax.training.metrics import COLUMNS
from swingy_jax.training.records import Record, under

_BUFFER = "learner/memory/buffer/"


def conventions_of(started_in: int) -> Conventions:
    if started_in == 1:
        return Conventions(even_points=True, flat_images=True, ids_repeat=True, rewrites=False)
    return Conventions(rewrites=started_in > 2)


def manifest(old: dict[str, Any]) -> dict[str, Any]:
    """Of format 1, whose records called a variant by its place. Users' features could pass for built-in ones there."""
    variants = []
    for number, entry in enumerate(old["variants"]):
        settings, signature = dict(entry["settings"]), entry.get("signature")
        if signature and settings["features"].lower().replace("_", "-") in BUILT_IN["features"]:
            settings["features"] = OWN + settings["features"]
        variants.append(
            entry
            | {
                "settings": settings,
                "id": number,
                "format": 1,
                "signature": {"features": signature} if signature else {},
            }
        )
    return old | {"variants": variants}


def array_name(stored: str) -> str:
    return "policy/model/weights" if stored == "parameters" else stored


def with_trees(arrays: Record) -> Record:
    """Trees were counted only when their game ended."""
    if "curve" in arrays and arrays["curve"].shape[-1] < len(COLUMNS):
        return arrays | {"curve": np.concatenate([arrays["curve"], arrays["curve"][..., -1:]], axis=-1)}
    return arrays


def named_state(record: Record, experiment: Experiment) -> Record:
    """An unfinished run's state_0, state_1, … under their paths. What is new since then starts as in a new run."""
    if "state_0" not in record:
        return record
    shapes = named_arrays(jax.eval_shape(lambda blank: Loop(blank, jnp.uint32(0)).start(), experiment.config.blank))

    def starting(*prefixes: str) -> list[str]:
        return [name for prefix in prefixes for name in shapes if name.startswith(prefix)]

    memory = starting("learner/memory")
    if starting(_BUFFER):
        ring = starting(*(_BUFFER + name for name in ("rows", "cursor", "seen")))
        memory = [*ring, *starting("learner/memory/backlog", _BUFFER + "tree"), _BUFFER + "highest_priority"]
    games = starting("clock", "games/env"), starting("games/finished"), starting("games/fresh")
    learner = [*starting("learner/model", "learner/target", "learner/ticks"), "healthy", *memory]
    order = [*games[0], *games[1], *games[2], *learner]
    if f"state_{len(order)}" in record:  # GLIE counted games even with no ε to divide
        order.insert(len(games[0]), "")
    state = {name: record[f"state_{n}"].reshape(shapes[name].shape) for n, name in enumerate(order) if name in shapes}
    return {name: array for name, array in record.items() if not name.startswith("state_")} | under("state", state)
