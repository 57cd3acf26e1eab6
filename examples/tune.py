"""Q-learning or SARSA? Tune both equally, and judge the winners on fresh seeds."""

import swingy_jax as sj

tuned = sj.tune(
    "first-100",
    search={"alpha": {"low": 0.01, "high": 1, "log": True}, "gamma": {"low": 0.5, "high": 1}},
    variants={"Q-learning": {}, "SARSA": {"target": "sarsa", "search": {"epsilon": [0, 0.001, 0.01]}}},
    trials=16,
    max_trees=100,
)
print(tuned)
tuned.plot().savefig("sensitivity.png")
