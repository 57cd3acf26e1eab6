import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import psutil
import pytest

import swingy_jax as sj
from swingy_jax.compiler import xla
from swingy_jax.core import cluster, files, resources


@pytest.mark.parametrize(
    ("membership", "folder", "limit", "used"),
    [
        ("0::/job/step", "job", "memory.max", "anon"),
        ("4:memory:/job/step", "memory/job", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_a_limit_on_any_enclosing_control_group_counts(membership, folder, limit, used):
    for place, most in ((Path(folder), "5000"), (Path(folder, "step"), "max")):
        place.mkdir(parents=True)
        (place / limit).write_text(most)
        (place / "memory.stat").write_text(f"{used} 1200\nfile 3000\n")
    Path("own").write_text(f"7:cpu:/job\n{membership}\n")
    assert list(resources._memory_left_in_control_groups(Path(), Path("own"))) == [3800]


def test_results_that_would_not_fit_in_slurms_memory_are_refused_before_training(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", str(psutil.Process().memory_info().rss // 2**20 + 4000))
    with pytest.raises(sj.SwingyError, match="the results need"):
        sj.train("first-100", games=10_000, curve_points=10_000, seeds=1500, out="never")
    assert not Path("never").exists()


def test_a_coordinator_named_by_its_host_listens_on_every_address():
    addresses = ["node7:1234", "127.0.0.1:1234", "localhost:1234", "[::1]:1234", None]
    assert list(map(cluster.bind_address, addresses)) == [None, *addresses[1:]]


def test_an_option_that_xla_does_not_know_is_left_out():
    assert not xla._accepts("xla_cpu_of_another_version", True)
    assert xla._accepts("xla_cpu_prefer_vector_width", 512)
    assert jax.jit(lambda x: x + 1, compiler_options=xla._cpu_options(threads=False))(1) == 2


def test_commands_that_start_together_get_folders_of_their_own():
    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(lambda _: files.claim_folder(Path("runs"), "x"), range(40)))) == 40


def test_a_hint_is_quoted_for_the_shell_at_hand(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "name", "posix")
        posix_hint = files.command_line(["--out", "my run"])
        patch.setattr(os, "name", "nt")
        hint = files.command_line(["--out", r"runs\my run", r"runs\a"])
    assert posix_hint == "--out 'my run'"
    assert hint == r'--out "runs\my run" runs\a'


@pytest.mark.parametrize(
    ("membership", "limits", "cores"),
    [
        ("0::/pod/box", {"pod/cpu.max": "250000 100000", "pod/box/cpu.max": "max 100000"}, [3]),
        ("3:cpu,cpuacct:/", {"cpu,cpuacct/cpu.cfs_quota_us": "50000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}, [1]),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, []),
    ],
)
def test_a_containers_cpu_quota_bounds_the_cores(membership, limits, cores, monkeypatch):
    for name, text in (limits | {"membership": membership}).items():
        files.write_text(Path(name), text)
    found = list(resources._cpu_quotas(Path(), Path("membership")))
    monkeypatch.setattr(resources, "_cpu_quotas", lambda: found)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    assert [resources.core_count()] == (cores or [64])


@pytest.mark.parametrize(("node", "megabytes"), [("0", 2000), ("1", 2000), ("2", 8000)])
def test_a_slurm_task_gets_its_share_of_the_nodes_memory(node, megabytes, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "8000")
    monkeypatch.setenv("SLURM_STEP_TASKS_PER_NODE", "4(x2),1")
    monkeypatch.setenv("SLURM_NODEID", node)
    assert resources._slurm_share() == megabytes * 2**20
