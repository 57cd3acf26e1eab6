"""Speed beside gymnax, rejax and Stable-Baselines3, and two checks that need them.

    python experiments/peers.py [gymnax] [rejax] [sb3]

Each peer is installed in an environment of its own under .venv-peers/. Every learner plays Swingy Monkey with two
hidden layers of 64 and Adam. Everything is timed on one core, and rejax and Stable-Baselines3 on all cores too.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGES = {"gymnax": ["seaborn"], "rejax": ["rejax==0.1.3", "gymnax==0.0.9", "six"], "sb3": ["stable-baselines3"]}
GAMES, BATCH, BUFFER, TARGET_PERIOD, WINDOW, MINIBATCHES = 64, 256, 131_072, 8192, 64, 16
TURNS = 3  # each side goes in turn, so that a slow spell of the machine falls on both
NETWORK = {"model": "network", "features": "observation", "parallel_games": GAMES, "epsilon": 0.05, "eval_max_trees": 1}
DQN = NETWORK | {"replay": True, "replay_size": BUFFER, "batch_size": BATCH, "target_period": TARGET_PERIOD}
PQN = NETWORK | {"layer_norm": True, "window": WINDOW, "updates": MINIBATCHES, "td_lambda": 0.9}


def rate(work):
    from swingy_jax.benchmarks.cases import timed

    return timed(work)[0]


def ours_env():
    import swingy_jax as sj
    from swingy_jax.benchmarks.cases import fixed_rule, stepping

    return rate(stepping(sj.Env(), fixed_rule, 4096, 4000))


def gymnax_env():
    import gymnax

    from swingy_jax.benchmarks.cases import stepping

    return rate(stepping(gymnax.make("CartPole-v1")[0], lambda seen: seen[..., 2] > 0, 4096, 1000))


def ours_learner(settings, ticks):
    from swingy_jax.benchmarks.cases import training

    return rate(training(settings, ticks=ticks))


def rejax_learner(name, ticks, **settings):
    import jax
    import rejax
    from gymnax.environments import spaces

    import swingy_jax as sj

    class OldConvention(sj.Env):
        def step(self, key, state, action, params):
            seen, state, reward, terminated, truncated, _ = super().step(key, state, action, params)
            return seen / 200, state, reward, terminated | truncated, {}

        def action_space(self, params):
            return spaces.Discrete(2)

        def observation_space(self, params):
            return spaces.Box(-3, 3, (7,))

    learner = rejax.get_algo(name).create(
        env=OldConvention(),
        num_envs=GAMES,
        total_timesteps=ticks,
        eval_freq=ticks,
        skip_initial_evaluation=True,
        **settings,
    )
    train = jax.jit(learner.replace(eval_callback=lambda *_: 0).train)
    return rate(lambda: jax.block_until_ready(train(jax.random.PRNGKey(0))) and ticks)


def sb3_dqn(ticks=64_000):
    """Its environments are ours, one Python object for each game, which is how it takes them."""
    from stable_baselines3 import DQN as Learner
    from stable_baselines3.common.env_util import make_vec_env

    envs = make_vec_env("swingy_jax:SwingyMonkey-v0", GAMES)
    settings = {
        "buffer_size": BUFFER,
        "batch_size": BATCH,
        "target_update_interval": TARGET_PERIOD,
        "learning_starts": 1000,
    }
    learner = Learner("MlpPolicy", envs, train_freq=1, gradient_steps=1, device="cpu", **settings)
    return rate(lambda: learner.learn(ticks) and ticks)


def sb3_learns():
    """Mean scores of PPO before and after training, on the environment as Gymnasium makes it."""
    import numpy as np
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    envs = VecNormalize(make_vec_env("swingy_jax:SwingyMonkey-v0", 16, seed=0))
    PPO("MlpPolicy", envs, n_steps=128, batch_size=256, seed=0, device="cpu").learn(500_000)
    returns = envs.env_method("get_episode_rewards")
    return {
        "first games' mean reward": np.mean([rewards[:5] for rewards in returns]),
        "last games'": np.mean([rewards[-5:] for rewards in returns]),
    }


def dqn_solves_cartpole():
    """Each seed's mean return over 100 fresh games. 475 counts as solved, and 500 is the most."""
    import swingy_jax as sj

    settings = DQN | {
        "env": "gymnax:CartPole-v1",
        "eval_max_trees": None,
        "eval_games": 100,
        "ticks": 1e6,
        "n_step": 3,
    }
    settings |= {
        "epsilon": 1,
        "epsilon_decay": "linear",
        "epsilon_final": 0.05,
        "epsilon_span": 0.2,
        "alpha_decay": "linear",
    }
    return [row["eval_mean_score"] for row in sj.train({}, seeds=5, **settings).summary]


CASES = {
    "ours env.step": ours_env,
    "gymnax CartPole": gymnax_env,
    "ours DQN": lambda: ours_learner(DQN, 1e6),
    "ours PQN": lambda: ours_learner(PQN, 3e6),
    "rejax DQN": lambda: rejax_learner(
        "dqn",
        256_000,
        buffer_size=BUFFER,
        batch_size=BATCH,
        target_update_freq=TARGET_PERIOD,
        ddqn=False,
        agent_kwargs={"activation": "relu"},
    ),
    "rejax PQN": lambda: rejax_learner("pqn", 400 * WINDOW * GAMES, num_steps=WINDOW, num_minibatches=MINIBATCHES),
    "sb3 DQN": sb3_dqn,
    "sb3 PPO learns Swingy Monkey": sb3_learns,
    "our DQN solves gymnax's CartPole": dqn_solves_cartpole,
}
PAIRS = {
    "gymnax": [("ours env.step", "gymnax CartPole")],
    "rejax": [("ours DQN", "rejax DQN"), ("ours PQN", "rejax PQN")],
    "sb3": [("ours DQN", "sb3 DQN")],
}
CHECKS = {"gymnax": "our DQN solves gymnax's CartPole", "sb3": "sb3 PPO learns Swingy Monkey"}


def python_with(peer):
    home = ROOT / ".venv-peers" / peer
    if not home.exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "--quiet", *PACKAGES[peer], "--editable", ROOT], check=True)
        if peer == "gymnax":  # with its own requirements it would downgrade JAX
            subprocess.run([home / "bin/pip", "install", "--quiet", "--no-deps", "gymnax>=1"], check=True)
    return home / "bin/python"


def run(python, case, cores="all"):
    return json.loads(subprocess.check_output([python, __file__, "--case", case, cores]).splitlines()[-1])


def main(peers):
    for peer in peers:
        python = python_with(peer)
        for ours, theirs in PAIRS[peer]:
            for cores in ["one"] if peer == "gymnax" else ["one", "all"]:
                turns = [(run(sys.executable, ours, cores), run(python, theirs, cores)) for _ in range(TURNS)]
                our_rate, other = map(statistics.median, zip(*turns, strict=True))
                print(
                    f"{cores} core(s): {ours} {our_rate:,.0f}/s, {theirs} {other:,.0f}/s, ratio {our_rate / other:.2f}",
                    flush=True,
                )
        if peer in CHECKS:
            began = time.monotonic()
            print(f"{CHECKS[peer]}: {run(python, CHECKS[peer])} in {time.monotonic() - began:.0f} s", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--case"]:
        if sys.argv[3] == "one":
            os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        print(json.dumps(CASES[sys.argv[2]]()))
    else:
        main(sys.argv[1:] or PACKAGES)
