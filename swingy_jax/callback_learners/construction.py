"""Building a learner in plain Python with its settings. It changes the class, so it is for a worker's copy alone."""

import contextlib
import inspect
import io
from collections.abc import Collection, Iterator, Mapping
from typing import cast

from swingy_jax.core.errors import SwingyError
from swingy_jax.core.frozen import Frozen
from swingy_jax.core.seeding import seeded
from swingy_jax.core.signatures import parameters_of
from swingy_jax.core.user_code import blaming, blocks_of, label_of

type LearnerSettings = dict[str, object]

_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def thawed(frozen: Frozen) -> tuple[object, LearnerSettings]:
    """A new copy of the class or object, and of its settings."""
    with blaming("copying the learner"):
        return cast(tuple[object, LearnerSettings], frozen.copy(new_generators=True, importable=True))


def _constructors(learner: object) -> Iterator[dict[str, inspect.Parameter]]:
    """The parameters of the class's constructor and, for as long as one takes **kwargs, of the next base's."""
    for base in learner.__mro__ if isinstance(learner, type) else ():
        if inspect.isfunction(constructor := vars(base).get("__init__")):
            parameters = list(parameters_of(constructor).values())
            yield {parameter.name: parameter for parameter in parameters[1:] if parameter.kind in _BY_NAME}
            if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
                return


def constructor_arguments(learner: object) -> dict[str, inspect.Parameter]:
    """Those that the class's constructor names, or may pass on to a base's."""
    arguments: dict[str, inspect.Parameter] = {}
    for parameters in _constructors(learner):
        arguments = arguments | {name: parameter for name, parameter in parameters.items() if name not in arguments}
    return arguments


def names_for_kwargs(learner: object) -> list[str]:
    """What a constructor's **kwargs might be for: a base's arguments, and any name that the class's code mentions."""
    constructor = inspect.getattr_static(learner, "__init__")
    if not isinstance(learner, type) or not inspect.isfunction(constructor):
        return []
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters_of(constructor).values()):
        return []
    names = list(constructor_arguments(learner))
    methods = [method for base in learner.__mro__ for method in vars(base).values() if inspect.isfunction(method)]
    for block in (block for method in methods for block in blocks_of(method.__code__)):
        constants = [part for found in block.co_consts for part in (found if isinstance(found, tuple) else [found])]
        names += [text for text in [*constants, *block.co_names] if isinstance(text, str) and text.isidentifier()]
    return [name for name in dict.fromkeys(names) if name not in next(_constructors(learner))]


def trial(frozen: Frozen, settings: LearnerSettings, arguments: Collection[str]) -> object:
    """A learner that is built only to be looked at, in silence and always with the same draws."""
    with seeded(0), contextlib.redirect_stdout(io.StringIO()):
        learner, _ = thawed(frozen)
        return build(learner, cast(LearnerSettings, Frozen(settings, frozen.name).copy()), arguments)


def arguments_among(frozen: Frozen) -> set[str]:
    """The settings that go to the constructor. Whether its **kwargs take one is found by trying."""
    learner, settings = thawed(frozen)
    arguments = settings.keys() & next(_constructors(learner), {}).keys()
    doubtful = sorted(settings.keys() & names_for_kwargs(learner))

    def outcome(given: LearnerSettings, name: str) -> Frozen | str:
        """The attribute of that name, if there is one, and else the whole learner; or what went wrong."""
        try:
            built = trial(frozen, given, given)
            return Frozen(getattr(built, name, built), frozen.name)
        except SwingyError as error:
            return str(error)

    given = {name: settings[name] for name in arguments}
    for name in doubtful:
        if f"keyword argument {name!r}" not in str(outcome(given | {name: settings[name]}, name)):
            given[name] = settings[name]
    for name in given.keys() - arguments:
        without = outcome({other: value for other, value in given.items() if other != name}, name)
        # The value may happen to be the default, so something that can't be is tried too.
        if any(outcome(given | {name: value}, name) != without for value in (settings[name], "not a default")):
            arguments.add(name)
    return arguments


@contextlib.contextmanager
def _holding(kind: type, attributes: Mapping[str, object]) -> Iterator[set[str]]:
    """In here, an object's assignment to one of those attributes assigns our value. It yields the names assigned."""
    assigned: set[str] = set()
    assign_as_usual, defined_here = kind.__setattr__, "__setattr__" in vars(kind)

    def assign(self: object, name: str, value: object) -> None:
        assigned.add(name)
        assign_as_usual(self, name, attributes.get(name, value))  # type: ignore[call-arg, arg-type]

    kind.__setattr__ = assign  # type: ignore[method-assign, assignment]
    try:
        yield assigned
    finally:
        if defined_here:
            kind.__setattr__ = assign_as_usual  # type: ignore[method-assign]
        else:
            del kind.__setattr__


def _set_in_class(kind: type, attributes: Mapping[str, object]) -> set[str]:
    """Those that are constants of the class are set there, since its code may read `Learner.ALPHA`."""
    names = set()
    for base in kind.__mro__:
        for name in attributes.keys() & vars(base).keys():
            if not hasattr(vars(base)[name], "__get__"):
                setattr(base, name, attributes[name])
                names.add(name)
    return names


def build(learner: object, settings: LearnerSettings, arguments: Collection[str], when: str = "") -> object:
    """Settings that aren't `arguments` are attributes, which hold from the constructor's own assignment on."""
    name, attributes = label_of(learner), {key: value for key, value in settings.items() if key not in arguments}
    if isinstance(learner, type):
        kind = learner
        in_class = _set_in_class(kind, attributes)
        with blaming(f"{name}()", when), _holding(kind, attributes) as assigned:
            learner = kind(**{key: value for key, value in settings.items() if key in arguments})
        held = assigned | (in_class - getattr(learner, "__dict__", {}).keys())
        attributes = {key: value for key, value in attributes.items() if key not in held}
    elif shared := attributes.keys() - getattr(learner, "__dict__", {}).keys():
        in_class = _set_in_class(type(learner), {key: attributes[key] for key in shared})
        attributes = {key: value for key, value in attributes.items() if key not in in_class}
    for key, value in attributes.items():
        with blaming(f"setting {name}.{key}", when):
            setattr(learner, key, value)
    return learner
