"""PQN on MinAtar's Breakout: ours beside rejax's, with the same budget and settings.

    python experiments/breakout.py [--ticks 1e6] [--seeds 5]

rejax's network is two layers of 64 on the flattened image. Ours plays with that one, and with a convolution before a
layer of 128, as in the PQN paper. rejax gets an environment of its own under .venv-peers/, and each side has one core.
Times include compiling, and a return is the greedy policy's mean over 512 games.
"""

import argparse
import functools
import json
import os
import statistics
import subprocess
import sys
import time

from peers import python_with

GAME, EVAL_GAMES = "Breakout-MinAtar", 512
GAMES, WINDOW, MINIBATCHES = 128, 32, 32
ALPHA, GAMMA, LAMBDA, FINAL_EPSILON, EXPLORING = 5e-4, 0.99, 0.65, 0.05, 0.2


def ours(network, ticks, seeds):
    import swingy_jax as sj

    began = time.process_time()
    run = sj.train(
        {"model": "network", "layer_norm": True, "alpha": ALPHA, "gamma": GAMMA, "td_lambda": LAMBDA},
        env=f"gymnax:{GAME}",
        **({"network": dense_network()} if network == "dense" else {"hidden": [128]}),
        parallel_games=GAMES,
        window=WINDOW,
        updates=MINIBATCHES,
        epsilon=1,
        epsilon_decay="linear",
        epsilon_final=FINAL_EPSILON,
        epsilon_span=EXPLORING,
        ticks=ticks,
        seeds=seeds,
        eval_games=EVAL_GAMES,
    )
    return [row["eval_mean_score"] for row in run.summary], time.process_time() - began


def dense_network():
    import flax.linen as nn

    from swingy_jax.learners.parts.modules import MLP

    return nn.Sequential([lambda images: images.reshape(len(images), -1), MLP(3, (64, 64), layer_norm=True)])


def theirs(ticks, seeds):
    import jax
    import rejax
    from rejax.evaluate import evaluate

    def greedy_return(pqn, state, key):
        def act(image, key):
            return pqn.agent.apply(state.q_ts.params, image[None])[0].argmax()

        return evaluate(act, key, pqn.env, pqn.env_params, EVAL_GAMES, pqn.env_params.max_steps_in_episode)[1].mean()

    began = time.process_time()
    pqn = rejax.PQN.create(
        env=GAME,
        num_envs=GAMES,
        num_steps=WINDOW,
        num_minibatches=MINIBATCHES,
        learning_rate=ALPHA,
        gamma=GAMMA,
        td_lambda=LAMBDA,
        eps_end=FINAL_EPSILON,
        exploration_fraction=EXPLORING,
        total_timesteps=ticks,
        eval_freq=ticks,
        skip_initial_evaluation=True,
    ).replace(eval_callback=greedy_return)
    train = jax.jit(pqn.train)
    returns = [float(train(jax.random.PRNGKey(seed))[1][-1]) for seed in range(seeds)]
    return returns, time.process_time() - began


CASES = {
    "rejax, dense": theirs,
    "ours, dense": functools.partial(ours, "dense"),
    "ours, convolutional": functools.partial(ours, "convolutional"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--ticks", type=float, default=1e6)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--case", choices=CASES, help="run only this, in this environment")
    given = parser.parse_args()
    if given.case:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        print(json.dumps(CASES[given.case](int(given.ticks), given.seeds)))
        return
    for case, work in CASES.items():
        command = [python_with("rejax") if work is theirs else sys.executable, __file__, *sys.argv[1:], "--case", case]
        returns, seconds = json.loads(subprocess.check_output(command).splitlines()[-1])
        each = ", ".join(f"{value:.1f}" for value in returns)
        print(f"{case}: return {statistics.mean(returns):.1f} ({each}) in {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
