import gc
import json
import os
import signal
from pathlib import Path

import jax
import psutil
import pytest

import swingy_jax as sj
from swingy_jax.compiler import xla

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


def pytest_addoption(parser):
    parser.addoption(
        "--only-skip", action="append", metavar="TEST", help="Fail any test that skips, unless it is this or in this."
    )


def _fail_if_skipped_unexpectedly(report, config):
    expected = config.getoption("--only-skip")
    if expected and report.skipped and not report.nodeid.startswith(tuple(expected)):
        report.outcome, report.longrepr = "failed", f"skipped, which was not expected: {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped_unexpectedly((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped_unexpectedly((yield), collector.config)


@pytest.fixture(scope="module", autouse=True)
def bounded_memory():
    """JAX keeps all that it has traced and compiled. What later tests need again is in the cache on disk."""
    yield
    if psutil.Process().memory_info().rss > 2**30:
        xla._executables.clear()
        jax.clear_caches()
        gc.collect()


@pytest.fixture(autouse=True)
def patient_with_the_solver(monkeypatch):
    """Otherwise whether a result names the optimum would depend on the machine's speed."""
    monkeypatch.setattr("swingy_jax.analysis.optima.UNASKED_SOLVE_SECONDS", 600)
