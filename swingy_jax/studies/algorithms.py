"""From settings to one of the built-in learners."""

import math
from typing import Any

from swingy_jax.compiler.xla import on_cpu
from swingy_jax.config.settings import Settings
from swingy_jax.envs.swingy.rules import MIN_SPACING
from swingy_jax.learners.dqn import DQN
from swingy_jax.learners.monte_carlo import MonteCarlo
from swingy_jax.learners.parts import exploration, schedules, targets
from swingy_jax.learners.parts.model import Model
from swingy_jax.learners.parts.table import Table
from swingy_jax.learners.pqn import LambdaReturns
from swingy_jax.learners.td import TD
from swingy_jax.learners.traces import EligibilityTraces
from swingy_jax.learners.value_learner import ValueLearner
from swingy_jax.policies.kinds import PolicyFunction

_FAINTEST_TRACE, _LONGEST_TRACE = 1e-4, 4096
_DECAYS = {"linear": schedules.LinearDecay, "exponential": schedules.ExponentialDecay}


def value_range(s: Settings) -> tuple[float, float]:
    """Bounds on a game's discounted rewards, which hold at most one death, and a tree every `MIN_SPACING` ticks."""
    trees, deaths = s.reward_tree / max(1 - s.gamma**MIN_SPACING, 1e-9), (0.0, s.reward_trunk, s.reward_edge)
    return min(trees, 0.0) + min(deaths), max(trees, 0.0) + max(deaths)


def _model(s: Settings) -> Model:
    if s.sparse:
        tilings = 1 if s.model == "table" else s.tilings
        return Table(tilings=tilings, initial_value=s.initial_value, count_visits=s.alpha_decay == "visits")
    # Imported here because tables, the common case, start faster without Flax and Optax.
    import optax

    from swingy_jax.learners.parts import losses, optimizers
    from swingy_jax.learners.parts.network import Network

    named = vars(optax) | {"adam": optimizers.adam, "soap": optimizers.soap}
    return Network(
        module="linear" if s.model == "linear" else s.network,
        hidden=s.hidden,
        activation=s.activation,
        layer_norm=s.layer_norm,
        dueling=s.dueling,
        encoding="raw" if s.encoding == "raw" else "scaled",
        optimizer=named[s.optimizer] if isinstance(s.optimizer, str) else s.optimizer,
        max_grad_norm=s.max_grad_norm or None,
        loss=losses.CrossEntropy(*value_range(s))
        if s.squashed
        else losses.Regression(losses.OF_ERROR[s.loss], s.initial_value),
        sum_losses=s.monte_carlo,  # or a step would count for less in a long game
    )


def _alpha(s: Settings) -> schedules.Scheduled:
    if callable(s.alpha):
        return s.alpha if isinstance(s.alpha, schedules.Schedule) else schedules.OptaxSchedule(s.alpha, s.updates)
    if s.alpha_decay == "visits":
        return schedules.ByVisits(s.alpha, s.alpha_visits, s.alpha_final, None if s.alpha_power == 1 else s.alpha_power)
    return s.alpha if s.alpha_decay == "constant" else _DECAYS[s.alpha_decay](s.alpha, s.alpha_final, s.alpha_span)


def _epsilon(s: Settings) -> schedules.Scheduled:
    if callable(s.epsilon):
        return s.epsilon
    if s.epsilon_decay == "glie":
        return schedules.PerGame(s.epsilon, s.epsilon_halving)
    if s.epsilon_decay == "per-tick":
        return schedules.PerTick(s.epsilon, s.epsilon_halving, s.window)
    if s.epsilon_decay == "constant":  # a level line, so that it can share a program with falling ones
        return schedules.LinearDecay(s.epsilon, s.epsilon, 1.0)
    return _DECAYS[s.epsilon_decay](s.epsilon, s.epsilon_final, s.epsilon_span)


def _exploration(s: Settings) -> exploration.Exploration:
    if s.exploration == "epsilon-greedy":
        return exploration.EpsilonGreedy(_epsilon(s))
    if s.exploration == "boltzmann":
        return exploration.Boltzmann(s.temperature)
    if isinstance(s.exploration, exploration.Exploration):
        return s.exploration
    assert not isinstance(s.exploration, str)
    return exploration.ExplorationRule(s.exploration)


def _trace_length(fading: float) -> int:
    """A power of two, so that few values of λ need a program of their own."""
    ticks = math.log(_FAINTEST_TRACE) / math.log(min(max(fading, 1e-9), 1 - 1e-9))
    return min(2 ** math.ceil(math.log2(max(ticks, 2))), _LONGEST_TRACE)


def built_in_learner(s: Settings, num_actions: int, follow: PolicyFunction | None = None) -> ValueLearner:
    shared: dict[str, Any] = {"model": _model(s), "alpha": _alpha(s), "gamma": s.gamma, "exploration": _exploration(s)}
    shared |= {"follow": follow, "num_actions": num_actions, "target_period": s.target_period or None}
    if s.monte_carlo:
        return MonteCarlo(**shared, first_visit=s.target == "monte-carlo-first", horizon=s.horizon)
    shared["target"] = targets.RULES[s.target] if isinstance(s.target, str) else s.target
    if s.has_traces:
        replacing, length = s.traces == "replacing", _trace_length(s.gamma * s.td_lambda)
        return EligibilityTraces(
            **shared, td_lambda=s.td_lambda, replacing=replacing, cut_traces=s.cut_traces, length=length
        )
    shared |= {"n_step": s.n_step, "updates": s.updates}
    if s.replay:
        names = "window replay_size replay_start batch_size prioritised priority_exponent importance_exponent"
        return DQN(**shared, **{name: getattr(s, name) for name in names.split()})
    if s.window == 1:
        learner = TD(**shared)
        return learner.one_step_learner if s.n_step == s.updates == 1 and not s.target_period else learner
    # That takes a loop of unknown length, each turn of which would make an accelerator wait for the host.
    reuse = s.model == "network" and s.window > 2 and s.n_step == 1 and on_cpu()
    return LambdaReturns(**shared, window=s.window, td_lambda=s.td_lambda, cut_traces=s.cut_traces, reuse_values=reuse)
