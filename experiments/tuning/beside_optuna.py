"""`sj.tune` beside Optuna, which runs the same trials one by one through `sj.train`.

python experiments/tuning/beside_optuna.py

Each side runs twice in a process of its own, and compiles only the first time. `sj.tune` also trains its winner on 32
fresh seeds. Its search evaluates only 8 games a seed, so Optuna is timed with that setting too.
"""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import optuna

from swingy_jax import train, tune

SETTINGS = {"features": "engineered", "games": 200, "seeds": 8}
SEARCH = {"alpha": {"low": 0.01, "high": 1, "log": True}, "gamma": {"low": 0.5, "high": 1}}
TRIALS = 64


def with_tune():
    return tune(search=SEARCH, trials=TRIALS, **SETTINGS).trials()


def with_optuna(trials, settings):
    def objective(trial):
        values = {name: trial.suggest_float(name, **bounds) for name, bounds in SEARCH.items()}
        return train(**SETTINGS, **settings, **values).results().mean_score.mean()

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize")
    for values in trials[list(SEARCH)].to_dict("records"):
        study.enqueue_trial(values)
    study.optimize(objective, n_trials=len(trials))
    return [trial.value for trial in study.trials]


def timed(function, *arguments):
    began = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - began, result


def cold_and_warm(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        (cold, _), (warm, result) = (process.submit(timed, function, *arguments).result() for _ in range(2))
    return cold, warm, result


if __name__ == "__main__":
    our_cold, our_warm, trials = cold_and_warm(with_tune)
    print(f"sj.tune: {our_warm:.1f} s, or {our_cold:.1f} s with compiling", flush=True)
    for name, settings in {"Optuna": {}, "Optuna with eval_games=8": {"eval_games": 8}}.items():
        cold, warm, scores = cold_and_warm(with_optuna, trials, settings)
        print(f"{name}: {warm:.1f} s, or {cold:.1f} s with compiling")
        print(f"  sj.tune takes {our_warm / warm:.2f} of that, or {our_cold / cold:.2f} with compiling")
        print(f"  the trials' scores differ by at most {(trials.mean_score - scores).abs().max():.2g}", flush=True)
