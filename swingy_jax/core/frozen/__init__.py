"""Taking a user's object by value, with all of the user's code and globals that it uses.

The result goes only to copies and to our own worker processes. It is a pickle, so it is never stored.
"""

import functools
import linecache
import marshal
import sys
import types
import warnings

from swingy_jax.core.errors import SwingyError, first_line
from swingy_jax.core.frozen.freezing import Contents, freeze, is_compiled
from swingy_jax.core.frozen.thawing import Copy, Uncopied, thaw

type _Source = tuple[int, float | None, list[str], str]  # an entry of linecache, whose time is None if there is no file


class Frozen:
    """An object as it is now. Users' functions, classes and modules are taken by value, and libraries' by name.

    It can be pickled. Its copies share nothing that can change, except things such as a clock or a connection, which
    can't be copied. In another process those become stand-ins, which raise an error only if they are used.
    """

    def __init__(self, value: object, name: str, shares_compiled: bool = True) -> None:
        contents = Contents(shares_compiled)
        try:
            with warnings.catch_warnings(action="ignore"):
                self._pickled = freeze(value, contents)
        except Exception as error:  # an object's own way of being pickled may raise anything
            raise SwingyError(f"{name} is played on a copy, and can't be copied: {first_line(error)}") from None
        self.name = name
        self.libraries = sorted(contents.libraries)
        """The modules that a copy imports."""
        self.has_stand_ins = contents.has_stand_ins
        self._shared = contents.shared
        self._sources = _sources_of([part for part in self._shared if isinstance(part, types.CodeType)])
        self._compiled: Frozen | None = None

    def __eq__(self, other: object) -> bool:
        """Whether nothing had changed between the two."""
        if not isinstance(other, Frozen):
            return NotImplemented
        return self._pickled == other._pickled and list(map(id, self._shared)) == list(map(id, other._shared))

    def __hash__(self) -> int:
        return hash(self._pickled)

    def copy(self, new_generators: bool = False, importable: bool = False) -> object:
        """With `new_generators`, each random generator is made anew with no seed, or all copies would explore alike.

        `importable` puts the copy's modules in `sys.modules`, and so is only for processes of our own.
        """
        if self._compiled is not None:
            compiled = self._compiled.copy()
            assert isinstance(compiled, dict)
            self._shared = [compiled.get(place, part) for place, part in enumerate(self._shared)]
            self._compiled = None
        linecache.cache.update(self._sources)
        copy = Copy(self._shared, new_generators)
        value = thaw(self._pickled, copy)
        if importable:
            sys.modules.update(copy.modules)
            sys.path += [folder for folder in copy.folders if folder not in sys.path]
        return value

    def __getstate__(self) -> dict[str, object]:
        return self._portable

    @functools.cached_property
    def _portable(self) -> dict[str, object]:
        """What was shared between copies, in forms that another process can load."""
        compiled = {place: part for place, part in enumerate(self._shared) if is_compiled(part)}
        shared = [part if isinstance(part, types.CodeType) else Uncopied.of(part) for part in self._shared]
        return vars(self) | {
            "_shared": [marshal.dumps(part) if isinstance(part, types.CodeType) else part for part in shared],
            "_compiled": Frozen(compiled, self.name, shares_compiled=False) if compiled else self._compiled,
        }

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._shared = [marshal.loads(part) if isinstance(part, bytes) else part for part in self._shared]


def _sources_of(codes: list[types.CodeType]) -> dict[str, _Source]:
    """Errors quote the user's line, and another process can look up only those that are in files."""
    entries = {code.co_filename: linecache.cache.get(code.co_filename, ()) for code in codes}
    return {name: entry for name, entry in entries.items() if len(entry) == 4 and entry[1] is None}
