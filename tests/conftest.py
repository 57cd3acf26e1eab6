import json
import os
import signal
from pathlib import Path

import jax
import pytest

import swingy_jax as sj

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the workers share any GPU
# Two devices, as the command has on two cores, so that sharding is always part of what is tested.
jax.config.update("jax_num_cpu_devices", 2)
jax.config.update("jax_numpy_rank_promotion", "raise")
# A shell's background jobs ignore Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

DATA = Path(__file__).parent / "data"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Shared by parallel test workers, so that each problem is solved, and each program compiled, about once."""
    base = tmp_path_factory.getbasetemp()
    os.environ["SWINGY_CACHE"] = str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")
    jax.config.update("jax_compilation_cache_dir", os.environ["SWINGY_CACHE"] + "-of-tests")
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.3)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def recorded_games():
    return [json.loads(line) for line in (DATA / "games.jsonl").read_text().splitlines()]


@pytest.fixture(scope="session")
def small_run(tmp_path_factory):
    """Two seeds of a quick learner, in a folder."""
    out = tmp_path_factory.mktemp("runs") / "small"
    return sj.train("first-100", seeds=2, seed=3, max_trees=50, out=out, pictures=False)
