"""The versions and hardware that a result came from."""

import platform
import re
from importlib import metadata
from pathlib import Path
from typing import Any

from swingy_jax.core.devices import describe_devices
from swingy_jax.core.resources import core_count


def describe_machine() -> dict[str, Any]:
    packages = ("swingy-jax", "jax", "jaxlib", "flax", "optax", "numpy")
    cpuinfo = Path("/proc/cpuinfo")  # platform.processor() is blank on Linux
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return {
        "versions": {"python": platform.python_version(), **{name: metadata.version(name) for name in packages}},
        "hardware": {
            "processor": model[1] if model else platform.processor(),
            "cores": core_count(),
            "devices": describe_devices(),
            "system": f"{platform.system()} {platform.machine()}",
        },
    }
