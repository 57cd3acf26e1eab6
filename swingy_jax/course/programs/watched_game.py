"""The `SwingyMonkey` that a student's program gets: an agent's k-th game is game k of the seed, and is reported."""

import sys
from collections.abc import Callable
from typing import Any, ClassVar

from swingy_jax.course.programs.agents import Agent, Agents
from swingy_jax.envs.swingy.callbacks import CallbackGame, State
from swingy_jax.envs.swingy.game_rng import SeededRng
from swingy_jax.envs.swingy.rules import SCREEN_HEIGHT, SCREEN_WIDTH, TREE_SPEED, Rules

READS_GRAVITY, SETS_GRAVITY, LEAVES_GAMES = "reads gravity", "sets gravity", "leaves games"
_SWING, _JUMP = b"01"
_HURRIED_HEIGHT = 5  # from which a monkey falls in three or four ticks, enough for a learner to tell the gravity


class SwingyMonkey:
    """It takes whatever the course's class or ours takes, and has no window, sound or pause."""

    screen_width, screen_height, horz_speed = SCREEN_WIDTH, SCREEN_HEIGHT, TREE_SPEED
    impulse, tree_gap = Rules.jump_mean, Rules.gap
    tree_reward, tree_penalty, edge_penalty = Rules.reward_tree, Rules.reward_trunk, Rules.reward_edge

    _agents: ClassVar[Agents]
    _rules: ClassVar[Rules]
    _unfinished: ClassVar[dict[str, SwingyMonkey]] = {}  # by the agent's key

    def __init__(
        self,
        sound: bool = True,
        text: str | None = None,
        action_callback: Callable[[State], object] | None = None,
        reward_callback: Callable[[float], object] | None = None,
        tick_length: float = 100,
        *more: object,
        **options: object,
    ) -> None:
        self.sound, self.text, self.tick_length = sound, text, tick_length
        self.action_fn, self.reward_fn = action_callback, reward_callback
        self._game: CallbackGame | None = None
        # This is known from the first tick, since a program may make games that it never plays.
        self._agent: Agent | None = None
        self._number, self._actions, self._habits = -1, bytearray(), set[str]()
        self._has_begun = self._is_hurried = self._answered = False
        if (pygame := sys.modules.get("pygame")) and not pygame.display.get_init():
            pygame.display.init()  # as the course's class does, so that a loop may ask for events

    def _dealt(self) -> CallbackGame:
        if not self._has_begun:
            self._deal(self._agents.next_game_of(self._agents.subject_of(self.action_fn, self.reward_fn)))
        assert self._game
        return self._game

    def _deal(self, number: int) -> None:
        if number != self._number:
            self._number, self._game = number, CallbackGame(self._rules, SeededRng(self._agents.order.seed, number))

    def _begin(self) -> None:
        self._has_begun = True
        if self.action_fn is None:  # a game for a person, in which no key is pressed
            self._deal(0)
            return
        self._agent = agent = self._agents.agent_of(self._agents.subject_of(self.action_fn, self.reward_fn))
        if left := self._unfinished.get(agent.key):
            left._leave()
        self._deal(agent.games_begun)
        self._is_hurried = self._agents.begin_game(agent)
        if self._is_hurried:
            self._dealt().game = self._dealt().game._replace(bot=_HURRIED_HEIGHT)
        self._unfinished[agent.key] = self
        for habit in self._habits:
            self._agents.note_habit(agent, habit)

    def _note(self, habit: str) -> None:
        if self._agent:
            self._agents.note_habit(self._agent, habit)
        self._habits.add(habit)

    def _end(self) -> None:
        if self._agent and self._unfinished.get(self._agent.key) is self:
            del self._unfinished[self._agent.key]
            self._agents.end_game(self._agent, self._actions, int(self.score), self._answered)

    def _leave(self) -> None:
        self._note(LEAVES_GAMES)
        self._end()

    @property
    def score(self) -> int:
        return self._dealt().game.score

    @property
    def vel(self) -> int:
        return self._dealt().game.vel

    @property
    def iter(self) -> int:
        return self._dealt().ticks

    @property
    def gravity(self) -> int:
        self._note(READS_GRAVITY)
        return self._dealt().game.gravity

    @gravity.setter
    def gravity(self, gravity: int) -> None:
        self._note(SETS_GRAVITY)

    def get_state(self) -> State:
        return self._dealt().state()

    def _act(self, state: State) -> bool:
        answer = self.action_fn(state) if self.action_fn else None
        jump = bool(answer) and not self._is_hurried
        assert self._game
        if not self._game.over:
            self._answered |= answer is not None
            self._actions.append(_JUMP if jump else _SWING)
        return jump

    def _reward_negated(self, reward: float) -> None:
        if self.reward_fn:
            self.reward_fn(0.0 - reward)

    def game_loop(self) -> bool:
        if not self._has_begun:
            self._begin()
        game, agents = self._game, self._agents
        assert game
        if game.over:
            return False
        agents.reporter.show_life()
        agents.births.in_game = True
        try:
            game.tick(self._act, self._reward_negated if agents.order.negate_rewards else self.reward_fn)
        finally:
            agents.births.in_game = False
        if game.over:
            self._end()
        return not game.over


def report_games_to(agents: Agents) -> None:
    SwingyMonkey._agents, SwingyMonkey._rules = agents, Rules(max_trees=agents.order.max_trees)


def end_unfinished_games() -> None:
    """A game that its loop has left counts as it stands."""
    for game in list(SwingyMonkey._unfinished.values()):
        game._leave()


def forget_unfinished_game(agent: Agent) -> None:
    SwingyMonkey._unfinished.pop(agent.key, None)


def play(learner: Any, games: int) -> None:
    """Our own loop, which is the course's."""
    for _ in range(games):
        game = SwingyMonkey(False, "", learner.action_callback, getattr(learner, "reward_callback", None))
        while game.game_loop():
            pass
        if hasattr(learner, "reset"):
            learner.reset()
