"""Which settings a learner in plain Python takes, and whether each would have an effect. It is built and watched."""

import contextlib
import functools
import inspect
from collections.abc import Collection
from numbers import Real

from swingy_jax.callback_learners.construction import (
    LearnerSettings,
    arguments_among,
    constructor_arguments,
    thawed,
    trial,
)
from swingy_jax.callback_learners.workers import run_in_worker
from swingy_jax.core.errors import SwingyError, unknown
from swingy_jax.core.frozen import Frozen
from swingy_jax.core.frozen.thawing import UncopiedError
from swingy_jax.core.seeding import seeded
from swingy_jax.core.user_code import label_of
from swingy_jax.envs.swingy.callbacks import CallbackGame, Callbacks
from swingy_jax.envs.swingy.game_rng import SeededRng
from swingy_jax.envs.swingy.rules import Rules

_ABSENT = object()


def settable_names(learner: object) -> list[str]:
    """What `learner.NAME` can set: the constructor's arguments, then the attributes. It is built in a worker."""
    return list(_settable_names(Frozen((learner, {}), label_of(learner))))


@functools.lru_cache(maxsize=8)
def _settable_names(frozen: Frozen) -> list[str]:
    return run_in_worker(_names, frozen, libraries=frozen.libraries, quiet=True)


def _names(frozen: Frozen) -> list[str]:
    names = list(constructor_arguments(thawed(frozen)[0]))
    with contextlib.suppress(SwingyError):  # it needs arguments, or fails, which `check` will report
        names += _attributes_of(trial(frozen, {}, ()))
    return list(dict.fromkeys(names))


def _attributes_of(learner: object) -> list[str]:
    public = [name for name in dir(learner) if not name.startswith("_")]
    return [name for name in public if not callable(inspect.getattr_static(learner, name, None))]


def check(frozen: Frozen) -> None:
    """In a worker: refuse a learner that can't be built or copied, and any setting that it would not use."""
    learner, settings = thawed(frozen)
    parameters, arguments = constructor_arguments(learner), arguments_among(frozen)
    for name in arguments & parameters.keys():
        _check_kind(name, settings[name], parameters[name].default)
    unset = trial(frozen, {name: settings[name] for name in arguments}, arguments)
    for name in (name for name in settings if name not in arguments):
        if not hasattr(unset, name):
            known = [f"learner.{other}" for other in dict.fromkeys([*parameters, *_attributes_of(unset)])]
            raise SwingyError(_why_unknown(name, known, frozen.name))
        _check_kind(name, settings[name], getattr(unset, name))
        if not isinstance(learner, type):
            _check_not_too_late(frozen, name, getattr(unset, name))
    _check_copies(trial(frozen, settings, arguments), frozen.name)
    for name in settings:
        _check_not_overwritten(frozen, settings, arguments, name)


def _why_unknown(name: str, known: list[str], learner: str) -> str:
    setting = f"learner.{name}"
    if setting in known:
        return f"{setting} has no effect here: {learner}'s constructor takes it in its **kwargs, and ignores it"
    problem = unknown("setting", setting, known) if known else f"unknown setting {setting!r}"
    return f"{problem} (it must be an argument or an attribute of {learner})"


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _check_kind(name: str, value: object, default: object) -> None:
    if _is_number(default) and isinstance(value, str | list | tuple):
        raise SwingyError(f"learner.{name} must be a number, as its default {default} is, not {value!r:.60}")


def _another(value: object) -> object:
    """A value of the same kind that is far from `value`, if there is an obvious one."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return 2 * abs(value) + 1
    if isinstance(value, float):
        return 0.7 if value < 0.4 else 0.2
    return f"{value}?" if isinstance(value, str) else _ABSENT


def _others_that_differ(one: object, other: object, name: str) -> list[str]:
    """The attributes besides `name` in which two learners differ."""
    first, second = (getattr(learner, "__dict__", {}) for learner in (one, other))
    keys = [key for key in first if key != name and not callable(first[key])]
    return [key for key in keys if Frozen(first[key], key) != Frozen(second.get(key), key)]


def _check_not_too_late(frozen: Frozen, name: str, value: object) -> None:
    """An object's constructor has run already, so a setting can't reach what it worked out from the attribute."""
    if (changed := _another(value)) is _ABSENT:
        return
    its_class = Frozen((type(thawed(frozen)[0]), {}), frozen.name)
    try:
        derived = _others_that_differ(trial(its_class, {}, ()), trial(its_class, {name: changed}, ()), name)
    except SwingyError:  # its constructor needs arguments, so only a plain copy of the value can be seen
        attributes = getattr(thawed(frozen)[0], "__dict__", {})
        derived = [key for key in attributes if key != name and name in key and attributes[key] is attributes.get(name)]
    if derived:
        raise SwingyError(
            f"learner.{name} comes too late for this {frozen.name}, whose constructor has made {derived[0]} from it; "
            "give the class instead of an object"
        )


def _rehearse(learner: object) -> None:
    """One short game and a reset. The monkey never jumps, so every learner is shown the same."""
    action, reward, reset = Callbacks.of(learner)

    def ask_and_swing(state: dict[str, object]) -> bool:
        action(state)
        return False

    with seeded(0):
        CallbackGame(Rules(gravities=(1,)), SeededRng(0)).play(Callbacks(ask_and_swing, reward, reset))
        reset()


def _check_not_overwritten(frozen: Frozen, settings: LearnerSettings, arguments: Collection[str], name: str) -> None:
    """Two learners that differ only in this attribute must still differ in it after a game."""
    if (changed := _another(settings[name])) is _ABSENT:
        return
    try:
        pair = [trial(frozen, settings | {name: value}, arguments) for value in (settings[name], changed)]
        if [getattr(learner, name, _ABSENT) for learner in pair] != [settings[name], changed]:
            return
        if _others_that_differ(pair[0], pair[1], name):  # it lives on in them
            return
        for learner in pair:
            _rehearse(learner)
        is_overwritten = bool(getattr(pair[0], name) == getattr(pair[1], name))
    except Exception, SystemExit:  # the other value may be no good, and training reports a learner's own mistakes
        return
    if is_overwritten:
        raise SwingyError(
            f"learner.{name} would not hold: by the end of the first game, {frozen.name} has overwritten it with "
            f"{getattr(pair[0], name)!r:.40}, whatever it was set to"
        )


def _check_copies(learner: object, name: str) -> None:
    """It will be judged on copies, which is better found to fail before its training than after."""
    frozen = Frozen(learner, name)
    if frozen.has_stand_ins:
        try:
            _rehearse(frozen.copy())
        except UncopiedError as error:
            raise SwingyError(f"{name} can't be used: {error}") from None
        except Exception, SystemExit:
            return
