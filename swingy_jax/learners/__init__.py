"""Learners. `protocol` says what one is, each algorithm has a file, and `parts` has what they are built from.

Start with q_learning.py. With double_q.py and policy_evaluation.py, it learns from one step at a time. The other
algorithms extend whichever of those three their fields ask for (extension.py) with longer returns or with replay.
"""

from swingy_jax.learners import parts as parts
