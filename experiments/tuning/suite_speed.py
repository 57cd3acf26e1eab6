"""Two tables on the standard suite, with nothing compiled or solved beforehand.

python experiments/tuning/suite_speed.py
"""

import os
import tempfile
import time

import swingy_jax as sj

with tempfile.TemporaryDirectory() as empty_cache:
    os.environ["SWINGY_CACHE"] = empty_cache
    began = time.perf_counter()
    variants = {"Q-learning": {}, "SARSA": {"target": "sarsa", "epsilon": 0.01}}
    run = sj.sweep(variants=variants, suite="standard", ticks=1e6, seeds=16)
    trained = time.perf_counter()
    print(run)
    ended = time.perf_counter()
print(f"Training took {trained - began:.0f} s, and solving and summing up {ended - trained:.0f} s.")
