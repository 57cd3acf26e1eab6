"""Many games as a native Gymnasium vector environment, on the JAX game."""

import contextlib
from collections import deque
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from swingy_jax.core.errors import SwingyError, unknown, whole_number
from swingy_jax.envs.swingy.packing import unpack
from swingy_jax.envs.swingy.python_game import PythonGame
from swingy_jax.envs.swingy.rules import Game, Rules, outcome
from swingy_jax.gym.batch import Games, Results, compiled
from swingy_jax.gym.env import spaces
from swingy_jax.gym.screen import METADATA, Screen
from swingy_jax.policies.rollout import MAX_GAMES, MAX_TICKS

_TICKS_ON_SCREEN = 8
Infos = dict[str, Any]


class SwingyMonkeyVectorEnv(VectorEnv):
    """Behaves as Gymnasium's `SyncVectorEnv` does around single games. Other keyword arguments change the `Rules`."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **rules: Any,
    ) -> None:
        self.render_mode, self._screen = render_mode, Screen(render_mode)
        self.num_envs, self.rules = whole_number("num_envs", num_envs, 1, MAX_GAMES), Rules.of(rules)
        self.autoreset_mode = _mode(autoreset_mode)
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        limit = MAX_TICKS if max_episode_steps in (None, -1) else max_episode_steps
        limit = whole_number("max_episode_steps (or −1 for none)", limit, 1, MAX_TICKS)
        self.single_observation_space, self.single_action_space = spaces()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._reset, self._step = compiled(self.rules, limit, self.autoreset_mode)
        self._games: Any = None
        self._past: deque[tuple[Any, np.ndarray]] = deque(maxlen=_TICKS_ON_SCREEN if render_mode else 0)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, Infos]:
        """Game i gets `seed + i`, or its entry in a list. `options["reset_mask"]` chooses the games to reset."""
        mask, (seeded, seeds) = self._mask(options or {}), self._seeds(seed)
        if isinstance(seed, Integral):
            super().reset(seed=int(seed))
        if self._games is None:
            if not mask.all():
                raise SwingyError("reset all the games once before using reset_mask")
            seeds = np.where(seeded, seeds, self.np_random.integers(2**64, size=self.num_envs, dtype=np.uint64))
            self._games, seeded = np.zeros((len(Games._fields), self.num_envs), np.int32), mask
        words = seeds.astype(np.uint32), (seeds >> 32).astype(np.uint32)
        self._games, observations = self._reset(self._games, mask, seeded, *words)
        if self.render_mode == "human":
            self.render()
        return np.array(observations), {}

    def _mask(self, options: dict[str, Any]) -> np.ndarray:
        if strangers := options.keys() - {"reset_mask"}:
            raise SwingyError(unknown("option", strangers.pop(), ["reset_mask"]))
        mask = np.array(options.get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise SwingyError(f"reset_mask must be {self.num_envs} booleans, not {mask.dtype} of shape {mask.shape}")
        return mask

    def _seeds(self, seed: Any) -> tuple[np.ndarray, np.ndarray]:
        """Which games have a seed, and its last 64 bits."""
        if seed is None or (isinstance(seed, Integral) and int(seed) >= 0):
            first = np.uint64(int(seed or 0) % 2**64)
            return np.full(self.num_envs, seed is not None), first + np.arange(self.num_envs, dtype=np.uint64)
        with contextlib.suppress(TypeError):
            if len(seed) == self.num_envs and all(one is None or (one >= 0 and one % 1 == 0) for one in seed):
                given = np.array([one is not None for one in seed])
                return given, np.array([int(one or 0) % 2**64 for one in seed], np.uint64)
        raise SwingyError(f"seed must be a whole number from 0 up, or a list of {self.num_envs}, not {seed!r:.60}")

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Infos]:
        if self._games is None:
            raise SwingyError("call reset before step")
        if np.shape(actions) != (self.num_envs,):
            raise SwingyError(f"expected {self.num_envs} actions, not shape {np.shape(actions)}")
        if self.autoreset_mode == AutoresetMode.DISABLED and (over := Games(*np.asarray(self._games)).ticks < 0).any():
            raise SwingyError(f"game {over.argmax()} is over; call reset(options={{'reset_mask': ended}}) before step")
        actions = np.array(actions, bool)
        self._past.append((self._games, actions))
        self._games, observations, small, final = self._step(self._games, actions)
        words, small = np.asarray(self._games)[-2:].copy(), np.array(small)
        flags = small.view(bool)
        results = Results(words[0].view(np.float32), words[1], small[0], small[1], flags[2], flags[3], flags[4])
        infos = _infos(results, results.played) if final is None else _same_step_infos(results, np.asarray(final))
        if self.render_mode == "human":
            self.render()
        return np.array(observations), results.reward, results.terminated, results.truncated, infos

    def render(self) -> tuple[np.ndarray | None, ...] | None:
        """Each game's picture. A window shows the first game."""
        if self.render_mode is None:
            return None
        if self._games is None:
            raise SwingyError("call reset before render")
        if self.render_mode == "human":
            self._screen.render(self._on_screen(0))
            return None
        return tuple(self._screen.render(self._on_screen(number)) for number in range(self.num_envs))

    def _on_screen(self, number: int) -> PythonGame:
        """One game, with enough of its past to draw."""

        def game_in(stacked: Any) -> tuple[Game, int]:
            games = Games(*np.asarray(stacked)[:, number].tolist())
            return unpack(games.packed), abs(games.ticks)

        playing = PythonGame(self.rules, np.random.default_rng(0))
        playing.game, playing.ticks = game_in(self._games)
        playing.cause = outcome(self.rules, playing.game)[1]
        for stacked, actions in list(self._past)[max(len(self._past) - playing.ticks, 0) :]:
            playing.past.append((game_in(stacked)[0], bool(actions[number])))
        return playing

    def close_extras(self, **options: Any) -> None:
        self._screen.close()


def _mode(mode: AutoresetMode | str) -> AutoresetMode:
    known = {member.value.lower(): member for member in AutoresetMode}
    spelling = str(getattr(mode, "value", mode)).lower().replace("_", "").replace("-", "")
    if spelling not in known:
        raise SwingyError(unknown("autoreset_mode", mode, (member.value for member in AutoresetMode)))
    return known[spelling]


def _infos(results: Results, present: np.ndarray) -> Infos:
    """Gymnasium pairs each key with a mask, `_key`, of the games that have it."""
    infos = {"score": results.score, "gravity": results.gravity, "cause": results.cause}
    return infos | {"_score": present, "_gravity": present.copy(), "_cause": present.copy()}


def _same_step_infos(results: Results, final: np.ndarray) -> Infos:
    ended = results.terminated | results.truncated
    infos, last = (_infos(Results(*(row * mask for row in results)), mask) for mask in (~ended, ended))
    if ended.any():
        observations = np.full(len(ended), None)
        observations[ended] = np.fromiter(final[ended], object)
        infos |= {"final_obs": observations, "final_info": last}
        infos |= {"_final_obs": ended.copy(), "_final_info": ended.copy()}
    return infos
