"""Telling a program's agents apart, and deciding which of their games count."""

import collections
import dataclasses
import functools
import inspect
import os
import time
from collections.abc import Callable, Iterator
from typing import NoReturn

from swingy_jax.course.programs.authorship import Authorship
from swingy_jax.course.programs.births import Births, ByIdentity
from swingy_jax.course.programs.messages import Order, Origin, Reporter

MOST_AGENTS = 200
_SPARE_TICKS = 200_000  # that an agent may play after the games that count, before its games are hurried
_MOST_HURRIED_GAMES = 50_000  # in one statement


class EndlessLoop(BaseException):
    """Not an Exception, so that the program's own `except` is unlikely to catch it."""


@dataclasses.dataclass
class Agent:
    key: str
    is_hurried: bool
    is_listed: bool
    games_begun: int = 0
    games_reported: int = 0
    objects: int = 1
    latest_game: int = 0  # counted among those of all agents
    spare_ticks: int = _SPARE_TICKS
    habits: set[str] = dataclasses.field(default_factory=set)


def _values_held_by(callback: object) -> Iterator[object]:
    if isinstance(callback, functools.partial):
        yield from (getattr(callback.func, "__self__", None), *callback.args, *callback.keywords.values())
    elif inspect.isfunction(callback):
        yield from callback.__defaults__ or ()
        try:
            variables = inspect.getclosurevars(callback)
        except ValueError:  # one of them has no value yet
            return
        for value in (*variables.nonlocals.values(), *variables.globals.values()):
            yield getattr(value, "__self__", value) if inspect.ismethod(value) else value


class Agents:
    def __init__(self, order: Order, reporter: Reporter) -> None:
        self.order, self.reporter = order, reporter
        self.births = Births(order.seed, respect_their_seeds=not order.for_its_author)
        self.authorship = Authorship(order.program, order.handout, order.students_class)
        self.played_classes: set[type] = set()
        self.wrapped_classes: set[type] = set()  # of objects that an agent holds, and so plays through
        self.before_first_game: Callable[[type], None] = lambda cls: None
        self.step = 0
        self.playing: Agent | None = None
        self._by_subject = ByIdentity[Agent]()
        self._latest: dict[str, Agent] = {}  # of each name, in this step
        self._counts = collections.Counter[str]()
        self._hurried_games = self._listed = 0
        self._began = time.monotonic()

    def begin_step(self, step: int) -> None:
        self.step = self.births.step = step
        self.playing, self._hurried_games = None, 0
        self._latest.clear()
        self._counts.clear()
        self.reporter.send("step", step)

    def finish(self) -> NoReturn:
        self.reporter.send("finished")
        os._exit(0)  # without waiting for the program's threads, or running its `finally`

    def subject_of(self, action_callback: object, reward_callback: object) -> object:
        """The object whose callbacks these are, also where a lambda or a partial stands between."""
        if inspect.ismethod(action_callback):
            return action_callback.__self__
        held = [*_values_held_by(action_callback), getattr(reward_callback, "__self__", None)]
        students = [value for value in held if type(value) in self.authorship.bodies]
        learners = [value for value in students if hasattr(value, "action_callback")]
        return next(iter([*learners, *students]), action_callback)

    def _origin_of(self, subject: object) -> Origin:
        if inspect.isroutine(subject):
            return Origin(subject.__name__, self.order.program.path.name)
        return self.authorship.origin_of(subject if isinstance(subject, type) else type(subject))

    def next_game_of(self, subject: object) -> int:
        agent = self._by_subject.get(subject) or self._continued_by(subject)
        return agent.games_begun if agent else 0

    def _continued_by(self, subject: object) -> Agent | None:
        """A loop that makes a new object or closure for every game has one agent, not a hundred."""
        previous = self._latest.get(getattr(subject, "__name__", type(subject).__name__))
        if previous is None or previous.games_begun != previous.objects:
            return None
        birth = self.births.of(subject)
        was_made_alongside = birth is not None and birth.games_before < previous.latest_game
        return None if was_made_alongside else previous

    def agent_of(self, subject: object) -> Agent:
        if agent := self._by_subject.get(subject):
            return agent
        if agent := self._continued_by(subject):
            agent.objects += 1
        else:
            agent = self._meet(subject)
        self.adopt(subject, agent)
        return agent

    def adopt(self, subject: object, agent: Agent) -> None:
        self._by_subject.set(subject, agent)
        if not agent.games_begun:
            self.births.start_playing(subject)

    def _meet(self, subject: object) -> Agent:
        if type(subject) not in self.played_classes:
            self.played_classes.add(type(subject))
            self.before_first_game(type(subject))
        self.wrapped_classes.update(map(type, getattr(subject, "__dict__", {}).values()))
        origin, birth = self._origin_of(subject), self.births.of(subject)
        self._counts[origin.name] += 1
        key = f"{self.step}:{origin.name}:{self._counts[origin.name]}"
        label, made_in = (birth.label, birth.step) if birth else (origin.name, self.step)
        plan = self.order.plan
        is_late = self._listed >= MOST_AGENTS or time.monotonic() - self._began > self.order.patience
        if plan.agent is None and is_late and self._counts[origin.name] > 1:
            self.reporter.send("untried")
            agent = Agent(key, is_hurried=True, is_listed=False)
        elif (plan.hurry_others and key != plan.agent) or (origin.is_staffs and not self.order.for_its_author):
            agent = Agent(key, is_hurried=True, is_listed=False)
        else:
            agent = self.enlist(key, label, origin, made_in, in_our_loop=False)
        self._latest[origin.name] = agent
        return agent

    def enlist(self, key: str, label: str, origin: Origin, made_in: int, in_our_loop: bool) -> Agent:
        self._listed += 1
        self.reporter.send("agent", key, label, origin, in_our_loop, made_in)
        return Agent(key, is_hurried=False, is_listed=True)

    def now_playing(self, agent: Agent) -> None:
        if agent is not self.playing and agent.is_listed:
            self.reporter.send("playing", agent.key)
        self.playing = agent

    def begin_game(self, agent: Agent) -> bool:
        """Whether the game is to be hurried."""
        self.now_playing(agent)
        agent.games_begun += 1
        self.births.games_begun += 1
        agent.latest_game = self.births.games_begun
        if not (agent.is_hurried or agent.spare_ticks <= 0):
            return False
        self._hurried_games += 1
        if self._hurried_games > _MOST_HURRIED_GAMES:
            raise EndlessLoop(f"it was stopped after {_MOST_HURRIED_GAMES:,} games that don't count")
        return True

    def end_game(self, agent: Agent, actions: bytearray, score: int, answered: bool) -> None:
        if agent.games_reported >= self.order.games:
            agent.spare_ticks -= len(actions)
        elif agent.is_listed:
            agent.games_reported += 1
            self.reporter.send("game", agent.key, actions.decode(), score, answered)
            if agent.games_reported == self.order.games and agent.key == self.order.plan.agent:
                self.finish()

    def note_habit(self, agent: Agent, habit: str) -> None:
        if agent.is_listed and habit not in agent.habits:
            agent.habits.add(habit)
            self.reporter.send("habit", agent.key, habit)
