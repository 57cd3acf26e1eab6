"""Run every study of the lecture, and write all the slides as one PDF."""

import importlib.util

import cliff
import deadly_triad
import fixed_target
import glie
import maximisation_bias
import monte_carlo_and_td
import replay
import step_sizes
from command import main

if __name__ == "__main__":
    studies = [glie, step_sizes, cliff, monte_carlo_and_td, deadly_triad, maximisation_bias, replay]
    if importlib.util.find_spec("gymnax"):
        studies.append(fixed_target)
    else:
        print("Mountain Car is left out. To have it: pip install --no-deps gymnax seaborn")
    main(*studies)
