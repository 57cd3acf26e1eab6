"""Learners, as combinations of parts that know nothing of any one game.

A value function (`table`, `approximator`), a target (`targets`), exploration (`exploration`) and a step size
(`schedules`) make an `agent`. A source of experience (`online`, `replay`, `monte_carlo`) makes it a `Learner`.
"""
