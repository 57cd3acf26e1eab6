"""What the process that runs a program is told, and what it reports back.

A *step* is the number of a top-level statement. Classes that play in our own loop get the steps after the last.
The report is a line of JSON for each event, and never a pickle, since a student's code could write it.
"""

import dataclasses
import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from swingy_jax.course.programs.statements import Program

_HEARTBEAT_SECONDS = 0.1


class Takeover(NamedTuple):
    """A class to play in our own loop, at the point where the program would have played it."""

    name: str
    arguments: Mapping[str, object]


class Plan(NamedTuple):
    """How much of a program is run. By default, all of it."""

    agent: str | None = None  # the key of the one agent that is wanted
    last_step: int | None = None
    skipped: frozenset[int] = frozenset()
    hurry_others: bool = False  # their monkeys start low and never jump, so their games are soon over
    takeover: Takeover | None = None


class Order(NamedTuple):
    program: Program
    folder: Path  # the only one in which it may write
    workplace: Path  # where it starts, inside `folder`
    import_paths: tuple[Path, ...]
    libraries: tuple[str, ...]
    landlock: bool
    seed: int
    games: int
    max_trees: int
    patience: float  # the seconds after which a statement's further agents aren't tried
    handout: frozenset[str] | None = None  # the shapes of the template's classes
    students_class: str | None = None  # theirs, even if it has the name of one of the staff's
    plan: Plan = Plan()
    negate_rewards: bool = False
    for_its_author: bool = False  # it may read anything, its seeds give way to ours, and its classes are sent back


class Origin(NamedTuple):
    """Whose work a class or a callback is."""

    name: str
    file: str
    is_staffs: bool = False
    is_trivial: bool = False  # its action_callback works nothing out
    borrows: str = ""  # a class of the staff's that it builds on


class Game(NamedTuple):
    actions: str  # a 0 or a 1 for each tick
    claimed_score: int
    answered: bool  # whether any action was other than None


class Failure(NamedTuple):
    step: int
    text: str
    disk_was_full: bool = False


@dataclasses.dataclass
class AgentReport:
    key: str  # the same on every seed
    label: str  # the class, with any arguments that aren't its defaults
    origin: Origin
    in_our_loop: bool
    steps: list[int]  # in which it was made, and in which it played
    games: list[Game] = dataclasses.field(default_factory=list)
    habits: set[str] = dataclasses.field(default_factory=set)
    crash: str = ""


@dataclasses.dataclass
class Report:
    agents: dict[str, AgentReport] = dataclasses.field(default_factory=dict)
    classes: list[Origin] = dataclasses.field(default_factory=list)  # as the file leaves them, in its order
    frozen: dict[str, str] = dataclasses.field(default_factory=dict)
    failures: list[Failure] = dataclasses.field(default_factory=list)
    seconds: dict[int, float] = dataclasses.field(default_factory=dict)  # of each step that ended
    untried_agents: int = 0
    step: int = -1
    playing: str | None = None  # the agent that began the latest game, until that step ends
    finished: bool = False
    stopped: str = ""  # why its process ended before it had finished
    stalled: bool = False

    def hear(self, line: bytes) -> None:
        match json.loads(line):
            case ["step", int(step)]:
                self.step, self.playing = step, None
            case ["took", float(seconds)]:
                self.seconds[self.step] = seconds
            case ["agent", str(key), str(label), list(origin), bool(in_our_loop), int(made_in)]:
                self.agents[key] = AgentReport(key, label, Origin(*origin), in_our_loop, [made_in])
            case ["playing", str(key)]:
                self.playing = key
                self.agents[key].steps.append(self.step)
            case ["game", str(key), str(actions), int(score), bool(answered)]:
                self.agents[key].games.append(Game(actions, score, answered))
            case ["habit", str(key), str(habit)]:
                self.agents[key].habits.add(habit)
            case ["crash", str(key), str(text)]:
                self.agents[key].crash = text
            case ["failure", str(text), bool(disk_was_full)]:
                self.failures.append(Failure(self.step, text, disk_was_full))
            case ["class", list(origin)]:
                self.classes.append(Origin(*origin))
            case ["frozen", str(name), str(content)]:
                self.frozen[name] = content
            case ["untried"]:
                self.untried_agents += 1
            case ["finished"]:
                self.finished = True


class Reporter:
    """The sending end of a `Report`."""

    def __init__(self, descriptor: int) -> None:
        self._file, self._process, self._last_sent = os.fdopen(descriptor, "wb"), os.getpid(), 0.0

    def send(self, *event: object) -> None:
        if os.getpid() == self._process:  # and not one that the program forked
            self._file.write(json.dumps(event).encode() + b"\n")
            self._file.flush()
        self._last_sent = time.monotonic()

    def show_life(self) -> None:
        if time.monotonic() - self._last_sent > _HEARTBEAT_SECONDS:
            self.send("alive")
