"""Tune with Optuna (pip install optuna), then confirm on fresh seeds. Only the first trial compiles."""

import optuna

import swingy_jax as sj

SETTINGS = {"features": "aim", "games": 100, "max_trees": 100, "seeds": 16}


def objective(trial):
    alpha, gamma = trial.suggest_float("alpha", 0.01, 1, log=True), trial.suggest_float("gamma", 0.5, 1)
    return sj.train(SETTINGS, alpha=alpha, gamma=gamma).results().mean_score.mean()


search = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
search.optimize(objective, n_trials=30)
print(f"On the seeds that it was tuned on, {search.best_params} scores {search.best_value:.1f}.")

# The best of many trials was partly lucky, so the figure to report comes from other seeds.
print(sj.sweep(SETTINGS, variants={"defaults": {}, "tuned": search.best_params}, seed=1000, seeds=64))
