"""Whether a study trains on the GPU, where there is one, or on the cores."""

from collections.abc import Iterator

import jax

from swingy_jax.compiler.xla import on_cpu
from swingy_jax.config.settings import Settings
from swingy_jax.config.study import Study
from swingy_jax.core.devices import working_on

# A GPU's round costs its launches however narrow it is. In that time, a core plays a few thousand ticks of a table.
_TICKS_A_GPU_ROUND = 4096
_NETWORK_TICK = 16  # in a table's ticks: it is dearer on a core, by far more than on a GPU


def _ticks_a_round(settings: Settings) -> int:
    return settings.parallel_games * (_NETWORK_TICK if settings.model == "network" or settings.learner else 1)


def suited_device(study: Study) -> str | None:
    """This is "cpu" if there is a GPU and the work is too narrow for it. Otherwise it is None, for JAX's default."""
    everything = [variant.settings for variant in study.variants]
    is_known_work = all(settings.features != "pixels" and settings.on_swingy for settings in everything)
    if on_cpu() or jax.process_count() > 1 or not is_known_work:
        return None
    if all(settings.monte_carlo for settings in everything):  # it learns from one game at a time
        return "cpu"
    cores = min(len(jax.local_devices(backend="cpu")), len(everything) * len(study.seeds))
    width = sum(map(_ticks_a_round, everything)) * len(study.seeds)
    return "cpu" if width < _TICKS_A_GPU_ROUND * cores else None


def each_working_on[Item](device: str | None, items: Iterator[Item]) -> Iterator[Item]:
    """The items are made on `device`. What the caller does between them is not."""
    while True:
        with working_on(device):
            item = next(items, None)
        if item is None:
            return
        yield item
