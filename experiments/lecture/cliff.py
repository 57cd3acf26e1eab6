"""Q-learning learns the best path, along the cliff. SARSA learns the best one for a walker who still explores."""

import functools
import sys

import numpy as np
import worlds
from claims import FIRST_SEED, Claim, exceeds
from command import main
from layout import draw_curves, slide

import swingy_jax as sj
from swingy_jax.analysis.statistics import Estimate, share_of

VARIANTS = {"SARSA": {"target": "sarsa"}, "Q-learning": {"target": "q-learning"}}
FORMULAS = [r"SARSA's target: $r + \gamma\, Q(s', a')$", r"Q-learning's: $r + \gamma\, \max_{a}\, Q(s', a)$"]
GAMES, POINTS, BEST_RETURN = 500, 50, -13


def greedy_path(policy):
    mdp = policy.env.mdp
    actions, path = np.asarray(policy(mdp.observations)), [mdp.start.argmax()]
    while mdp.reachable[path[-1]] and path.count(path[-1]) == 1:
        path.append(mdp.outcomes.next_state[path[-1], actions[path[-1]], 0])
    return path


def study(seeds=256, seed=FIRST_SEED):
    settings = {"alpha": 0.25, "epsilon": 0.1, "games": GAMES, "curve_points": POINTS, "eval_games": 1}
    run = sj.sweep(env="cliff-walk", variants=VARIANTS, seeds=seeds, seed=seed, **settings)
    returns, greedy, paths = {}, {}, {}
    for name in VARIANTS:
        results = run.results(name)
        score, games = (results.training(column)[:, :-1].reshape(seeds, POINTS, -1) for column in ("score", "games"))
        returns[name], greedy[name] = score.sum(axis=-1) / games.sum(axis=-1), results.performance[:, -1, 0]
        median_seed = run.seeds[np.argsort(greedy[name])[seeds // 2]]
        paths[name] = greedy_path(run.policy(median_seed, name))
    return returns, greedy, paths


def claims(results):
    returns, greedy, _ = results
    late = {name: seeds[:, -POINTS // 5 :].mean(axis=1) for name, seeds in returns.items()}
    shorter = (greedy["Q-learning"] == BEST_RETURN) & (greedy["SARSA"] < BEST_RETURN)
    percent = Estimate(*(100 * share for share in share_of(shorter.sum(), len(shorter))))
    return [
        exceeds("In games 401 to 500, SARSA earns {} more than Q-learning.", late["SARSA"], late["Q-learning"]),
        Claim("Without exploring, Q-learning alone takes the shortest path in {} percent of seeds.", percent, 50),
    ]


def draw(results):
    returns, _, paths = results
    method = f"ε = 0.1, α = 0.25. Means over {len(returns['SARSA'])} seeds and ten games, with 95% bands."
    method += " The paths are the median seeds'."
    world = functools.partial(worlds.cliff, paths=paths.values())
    figure, plot = slide("On the cliff, SARSA earns more while it explores", world, FORMULAS, claims(results), method)
    axes, games = plot.subplots(), (np.arange(POINTS) + 0.5) * GAMES / POINTS
    draw_curves(axes, games, returns, xlabel="games", ylabel="return of a training game", ylim=(-100, 0))
    axes.legend(loc="lower right")
    return figure


if __name__ == "__main__":
    main(sys.modules[__name__])
