"""What is timed. Each case makes a function that does some work, waits for it, and returns how many ticks it was."""

import functools
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium
import jax
import numpy as np
from jax import Array

import swingy_jax as sj
from swingy_jax.classic import SwingyMonkey
from swingy_jax.compiler.xla import on_cpu, platform
from swingy_jax.core.machine import describe_machine
from swingy_render.scene import TICKS_A_SECOND

Work = Callable[[], float]
_REPEATS = 3


def timed(work: Work, compiles: bool = True) -> tuple[float, float | None]:
    """The median rate of three calls, and how much longer than they a first call took."""
    seconds = []
    for _ in range(1 + _REPEATS):
        began = time.perf_counter()
        ticks = work()
        seconds.append(time.perf_counter() - began)
    steady = statistics.median(seconds[1:])
    return ticks / steady, max(seconds[0] - steady, 0) if compiles else None


def fixed_rule(seen: Array) -> Array:
    """The one in yardstick.c."""
    return (seen[..., 5] + seen[..., 3] < seen[..., 2] + 18) & (seen[..., 3] < 0)


def yardstick(*options: str) -> dict[str, tuple[float, None]]:
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder) / "yardstick", Path(__file__).with_name("yardstick.c")
        command = ["cc", "-O3", "-march=native", *options, str(source), "-o", str(program), "-lm"]
        if not shutil.which("cc") or subprocess.run(command, capture_output=True).returncode:
            return {}
        runs = [json.loads(subprocess.check_output([program])) for _ in range(_REPEATS)]
    fields = {"C simulation": "simulate", "C learners": "tabular", "C tiles": "tiles", "C Monte Carlo": "monte_carlo"}
    return {name: (statistics.median(run[field] for run in runs), None) for name, field in fields.items()}


def rollout(games: int, ticks: int) -> Work:
    def work() -> float:
        jax.block_until_ready(sj.rollout(fixed_rule, jax.random.key(0), games, ticks))
        return games * ticks

    return work


def training(config: Any, **settings: Any) -> Work:
    """The whole call: set-up, curves and the final evaluation are timed, but only training's ticks are counted."""
    return lambda: sj.train(config, device=platform(), **settings).results().ticks.sum()


def stepping(env: Any, policy: Callable[[Array], Array], games: int, ticks: int) -> Work:
    """As a user would write it, with a key split for each game and tick."""

    @jax.jit
    def play(key: Array) -> Any:
        def tick(carry: tuple[Array, Any], key: Array) -> tuple[tuple[Array, Any], Array]:
            step = jax.vmap(env.step, (0, 0, 0, None))
            seen, state, reward, *_ = step(
                jax.random.split(key, games), carry[1], policy(carry[0]).astype(np.int32), env.default_params
            )
            return (seen, state), reward.sum()

        start = jax.vmap(env.reset, (0, None))(jax.random.split(key, games), env.default_params)
        return jax.lax.scan(tick, start, jax.random.split(key, ticks))

    return lambda: jax.block_until_ready(play(jax.random.key(0))) and games * ticks


def course_class(ticks: int = 100_000) -> float:
    played = 0
    while played < ticks:
        game = SwingyMonkey(
            action_callback=lambda state: state["monkey"]["bot"] < 90, reward_callback=lambda reward: None
        )
        played += 1
        while game.game_loop():
            played += 1
    return played


def _random_actions(*shape: int) -> np.ndarray:
    return (np.random.default_rng(0).random(shape) < 0.1).astype(int)


def gymnasium_single(name: str, ticks: int = 50_000) -> Work:
    env, actions = gymnasium.make(name), _random_actions(ticks).tolist()

    def work() -> float:
        env.reset(seed=0)
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()
        return ticks

    return work


def gymnasium_vector(name: str, games: int, ticks: int) -> Work:
    envs, actions = gymnasium.make_vec(name, games), _random_actions(16, games)

    def work() -> float:
        envs.reset(seed=0)
        for tick in range(ticks):
            envs.step(actions[tick % len(actions)])
        return games * ticks

    return work


def exporting(suffix: str, ticks: int = 200) -> Work:
    recording = sj.record(fixed_rule, gravity=4, pick="best", games=8)

    def work() -> float:
        with tempfile.TemporaryDirectory() as folder:
            sj.replay(recording, Path(folder) / f"game{suffix}", ticks=ticks)
        return min(ticks, recording.ticks)

    return work


# The yardstick's learners: greedy, with α 0.3 and γ 1, on the report's engineered features.
LIKE_THE_YARDSTICK = {"alpha": 0.3, "gamma": 1}
_EXPLORING = {"alpha": 0.1, "gamma": 0.9, "epsilon": 0.02}  # as its Monte Carlo and tiles are
_BRIEFLY_JUDGED = {"ticks": 1e6, "eval_games": 32, "eval_max_trees": 10}
_FAMILIES = {
    "double": LIKE_THE_YARDSTICK | {"target": "double", "seeds": 128, "ticks": 400_000},
    "linear": {"model": "linear", "seeds": 128, "ticks": 200_000},
    "tiles": _EXPLORING | {"model": "linear", "encoding": "tiles", "seeds": 128, "ticks": 100_000},
    "monte carlo": _EXPLORING | {"target": "monte-carlo", "seeds": 256, "ticks": 100_000},
    "default preset": {"preset": "tabular", "ticks": 1e8, "eval_games": 32, "eval_max_trees": 10},
    "small network": {"model": "network", "hidden": [16], "seeds": 32, "ticks": 50_000},
    "dqn": {"preset": "dqn"} | _BRIEFLY_JUDGED,
    "best": {"preset": "best"} | _BRIEFLY_JUDGED,
}
_separate_tables = functools.partial(training, LIKE_THE_YARDSTICK, seeds=256, ticks=400_000)


def on_one_core() -> Iterator[dict[str, Any]]:
    yield yardstick() | {"real time": (TICKS_A_SECOND, None)}
    yield {"rollout": timed(rollout(4096, 40_000))}
    yield {"separate tables": timed(_separate_tables())}
    yield {"shared table": timed(training(LIKE_THE_YARDSTICK, parallel_games=1024, ticks=6e7))}
    yield {"one game": timed(training(LIKE_THE_YARDSTICK, ticks=1e7))}
    yield {"env.step": timed(stepping(sj.Env(), fixed_rule, 4096, 4000))}
    for name, settings in _FAMILIES.items():
        yield {name: timed(training(settings))}
    yield {"course's class": timed(course_class, compiles=False)}
    for name, game, pole in (("gymnasium", "SwingyMonkey-v0", False), ("CartPole", "CartPole-v1", True)):
        yield {name: timed(gymnasium_single(game), compiles=False)}
        yield {
            "vector CartPole" if pole else "gymnasium vector": timed(
                gymnasium_vector(game, 4096, 2000), compiles=not pole
            )
        }
    for suffix in ("gif", "mp4"):
        yield {suffix: timed(exporting(f".{suffix}", 100), compiles=False)}


def with_only_avx2() -> Iterator[dict[str, Any]]:
    """The caller has set XLA's flag."""
    yield {f"{name}, AVX2": rate for name, rate in yardstick("-mno-avx512f").items()}
    yield {"separate tables, AVX2": timed(_separate_tables())}
    for name in ("tiles", "default preset"):
        yield {f"{name}, AVX2": timed(training(_FAMILIES[name]))}


def on_all_cores() -> Iterator[dict[str, Any]]:
    sj.use_all_cores()
    yield {"separate tables, all cores": timed(_separate_tables()), "machine": describe_machine()}


def on_the_gpu() -> Iterator[dict[str, Any]]:
    """Work that is wide enough for one. Without a GPU there is nothing to time."""
    if on_cpu():
        return
    yield {"wide rollout": timed(rollout(2**20, 20_000)), "machine": describe_machine()}
    yield {"wide table": timed(training(LIKE_THE_YARDSTICK, parallel_games=2**18, ticks=4e9, evaluations=0))}
