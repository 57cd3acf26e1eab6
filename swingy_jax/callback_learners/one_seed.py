"""Training one seed of a learner in plain Python, as the course's own loop does. Nothing here imports JAX."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.core.user_code import Frozen, UserCodeError, blaming, label_of, seeded
from swingy_jax.envs.swingy.callbacks import CallbackGame, Callbacks
from swingy_jax.envs.swingy.game_rng import SeededRng
from swingy_jax.envs.swingy.rules import Rules

DEFAULT_MAX_TREES = 1000
"""A good learner hardly ever dies at gravity 4, so its games need a cap."""


def _constructor_arguments(learner: type) -> list[str]:
    """Where a constructor takes **kwargs, these include its bases' arguments and any name that it spells out."""
    names: list[str] = []
    for base in learner.__mro__:
        if inspect.isfunction(constructor := vars(base).get("__init__")):
            spec = inspect.getfullargspec(constructor)
            names += [*spec.args[1:], *spec.kwonlyargs]
            if not spec.varkw:
                break
            names += [text for text in constructor.__code__.co_consts if isinstance(text, str) and text.isidentifier()]
    return names


def build(learner: Any, settings: Mapping[str, Any], when: str = "") -> Any:
    """A setting is a constructor argument if there is one, and otherwise an attribute set after construction."""
    name, arguments = label_of(learner), []
    if isinstance(learner, type):
        arguments = _constructor_arguments(learner)
        with blaming(f"{name}()", when):
            learner = learner(**{key: value for key, value in settings.items() if key in arguments})
    for key in (key for key in settings if key not in arguments):
        if not hasattr(learner, key):
            attributes = [own for own in dir(learner) if own[0] != "_" and not callable(getattr(learner, own, None))]
            known = [f"learner.{own}" for own in dict.fromkeys([*arguments, *attributes])]
            problem = unknown("setting", f"learner.{key}", known) if known else f"unknown setting 'learner.{key}'"
            raise SwingyError(f"{problem} (it must be an argument or an attribute of {name})")
        with blaming(f"setting {name}.{key}", when):
            setattr(learner, key, settings[key])
    return learner


def train_seed(
    frozen: Frozen,
    seed: int,
    rules: Rules,
    games: Iterable[int],
    after_game: Callable[[CallbackGame], Any] = lambda game: None,
    game_class: type[CallbackGame] = CallbackGame,
) -> Any:
    """A new learner after the numbered `games`. `frozen` holds a class or an object, and its settings."""
    with seeded(seed):
        with blaming("copying the learner"):
            template, settings = frozen.copy()
        learner = build(template, settings, f"seed {seed}")
        for number in games:
            game = game_class(rules, SeededRng(seed, number))
            try:
                callbacks = Callbacks.of(learner)
                game.play(callbacks)
                callbacks.reset()
            except (Exception, SystemExit) as error:
                raise UserCodeError.of(error, label_of(learner), f"seed {seed}, game {number}") from None
            after_game(game)
    return learner
