"""A teacher shows why gravity 1 is hard: it is the game, and not the learner."""

import swingy_jax as sj

print("Perfect play, which no learner can beat:", sj.solve(), sep="\n")

print("\nAt gravity 1 an average jump rises 120 pixels, and the gap leaves 143. So it is the upper trunk that kills:")
print(sj.evaluate("optimal", gravity=1))

print("\nWith weaker jumps the same gravity is easy:", sj.solve(gravity=1, jump_mean=10), sep="\n")

learner = sj.train("first-100")
print("\nWhere a quick learner goes wrong:", sj.policy_map(learner, "mistakes.png", gravity=1))
print(sj.replay("optimal", "last-seconds.gif", ghosts=[learner], start=-40))
