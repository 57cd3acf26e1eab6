"""Q-learning learns the best path, along the cliff. SARSA learns the best one for a walker who still explores."""

import numpy as np
from slides import draw_curves, main, show_means, slide

import swingy_jax as sj
from swingy_jax.plots.grid_map import actions_and_values, draw_grid

VARIANTS = {"SARSA": {"target": "sarsa"}, "Q-learning": {"target": "q-learning"}}
GAMES, POINTS = 500, 50


def greedy_path(mdp, actions):
    path = [mdp.start.argmax()]
    while mdp.reachable[path[-1]] and path.count(path[-1]) == 1:
        path.append(mdp.outcomes.next_state[path[-1], actions[path[-1]], 0])
    return path


def study(seeds=256):
    run = sj.sweep(
        env="cliff-walk", variants=VARIANTS, alpha=0.25, games=GAMES, curve_points=POINTS, seeds=seeds, eval_games=1
    )
    returns, greedy, typical = {}, {}, {}
    for name in VARIANTS:
        results = run.results(name)
        score, games = (results.training(column)[:, :-1].reshape(seeds, POINTS, -1) for column in ("score", "games"))
        returns[name], greedy[name] = score.sum(axis=-1) / games.sum(axis=-1), results.performance[:, -1, 0]
        typical[name] = run.policy(run.seeds[np.argsort(greedy[name])[seeds // 2]], name)
    show_means("Return in the last 100 games", {name: own[:, -10:].mean(axis=1) for name, own in returns.items()})
    for name, own in greedy.items():
        print(f"{name}'s greedy policy: median return {np.median(own):g}; {np.mean(own == -13):.0%} are optimal")
    return returns, greedy, typical


def draw(results):
    returns, greedy, typical = results
    figure = slide("On the cliff, SARSA earns more while it explores")
    panels = figure.subplot_mosaic([["curves", name] for name in VARIANTS], width_ratios=(1, 1.3))
    games = (np.arange(POINTS) + 0.5) * GAMES / POINTS
    draw_curves(panels["curves"], games, returns, xlabel="games", ylabel="return with ε = 0.1", ylim=(-100, 0))
    panels["curves"].legend(loc="lower right")
    for (name, policy), line in zip(typical.items(), panels["curves"].lines, strict=True):
        mdp, axes = policy.env.mdp, panels[name]
        actions = actions_and_values(mdp, policy)[0]
        draw_grid(axes, mdp, actions, None, side=0.6)
        rows, columns = np.divmod(greedy_path(mdp, actions), len(mdp.grid[0]))
        axes.plot(columns, rows, color=line.get_color(), linewidth=16, alpha=0.45)
        axes.set_title(f"{name}: the median seed's greedy path earns {np.median(greedy[name]):g}".replace(" -", " −"))
    return figure


if __name__ == "__main__":
    main(__file__, study, draw)
