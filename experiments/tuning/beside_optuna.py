"""`sj.tune` beside Optuna, which runs the same trials one by one through `sj.train`.

python experiments/tuning/beside_optuna.py

Each side has a process of its own, in which a first search of two trials does the compiling. `sj.tune` also trains its
winner on 32 fresh seeds. Its search evaluates only 8 games a seed, so Optuna is timed with that setting too.
"""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import optuna

from swingy_jax import train, tune

SETTINGS = {"features": "engineered", "games": 200, "seeds": 8}
SEARCH = {"alpha": {"low": 0.01, "high": 1, "log": True}, "gamma": {"low": 0.5, "high": 1}}
TRIALS = 64


def with_tune(count):
    return tune(search=SEARCH, trials=count, **SETTINGS).trials()


def with_optuna(count, trials, settings):
    def objective(trial):
        values = {name: trial.suggest_float(name, **bounds) for name, bounds in SEARCH.items()}
        return train(**SETTINGS, **settings, **values).results().mean_score.mean()

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize")
    for values in trials[list(SEARCH)].to_dict("records"):
        study.enqueue_trial(values)
    study.optimize(objective, n_trials=count)
    return [trial.value for trial in study.trials]


def compile_and_time(search, *arguments):
    began = time.perf_counter()
    search(2, *arguments)
    compiled = time.perf_counter()
    result = search(TRIALS, *arguments)
    return compiled - began, time.perf_counter() - compiled, result


def in_a_new_process(search, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(compile_and_time, search, *arguments).result()


if __name__ == "__main__":
    first, ours, trials = in_a_new_process(with_tune)
    print(f"sj.tune: {ours:.1f} s, after a first search of {first:.1f} s", flush=True)
    for name, settings in {"Optuna": {}, "Optuna with eval_games=8": {"eval_games": 8}}.items():
        first, theirs, scores = in_a_new_process(with_optuna, trials, settings)
        print(f"{name}: {theirs:.1f} s, after a first search of {first:.1f} s")
        print(f"  sj.tune takes {ours / theirs:.2f} of that")
        print(f"  the trials' scores differ by at most {(trials.mean_score - scores).abs().max():.2g}", flush=True)
