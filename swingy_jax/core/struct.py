"""Frozen dataclasses that are pytrees, and pytrees as arrays with names."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np

_NO_DEFAULT: Any = dataclasses.MISSING


def static(default: Any = _NO_DEFAULT) -> Any:
    """A field that shapes the program, such as a size. It stays a Python value, and each value compiles anew."""
    return dataclasses.field(
        default=tuple(default) if isinstance(default, list) else default, metadata={"static": True}
    )


def constant(default: Any = _NO_DEFAULT) -> Any:
    """A traced field of a state that `init` sets and nothing changes. It is made again, and never saved."""
    return dataclasses.field(default=default, metadata={"constant": True})


@dataclasses.dataclass(frozen=True)
class _ConstantKey:
    name: str

    def __str__(self) -> str:
        return f".{self.name}"


class _Fixed:
    """A static value, as JAX needs it: hashable. One that isn't stands for itself alone."""

    def __init__(self, value: Any) -> None:
        self.value = value
        try:
            self.key = hash(value), type(value), value
        except TypeError:
            self.key = id(value), type(value), None

    def __hash__(self) -> int:
        return self.key[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Fixed) and self.key == other.key


def is_static(field: dataclasses.Field[Any], value: Any) -> bool:
    """Words, switches and plain functions can't be traced, so they are static without being declared so."""
    if field.metadata.get("static") or isinstance(field.default, bool | str) or isinstance(value, str):
        return True
    return callable(value) and jax.tree_util.all_leaves([value])


@dataclass_transform(frozen_default=True)
class Struct:
    """A subclass is a frozen dataclass, and a pytree of the fields that aren't `static`."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclasses.dataclass(frozen=True, eq=False)(cls)
        fields = dataclasses.fields(cls)  # type: ignore[arg-type]

        def flatten(self: Struct) -> tuple[list[Any], Any]:
            children, fixed = [], []
            for field in fields:
                if is_static(field, value := getattr(self, field.name)):
                    fixed.append((field.name, _Fixed(value)))
                else:
                    key = _ConstantKey if field.metadata.get("constant") else jax.tree_util.GetAttrKey
                    children.append((key(field.name), value))
            return children, (tuple(key.name for key, _ in children), tuple(fixed))

        def unflatten(layout: Any, children: Any) -> Struct:
            self = object.__new__(cls)  # JAX passes placeholders, which a __post_init__ would refuse
            vars(self).update(zip(layout[0], children, strict=True), **{name: fixed.value for name, fixed in layout[1]})
            return self

        jax.tree_util.register_pytree_with_keys(cls, flatten, unflatten)

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]


@jax.tree_util.register_pytree_node_class
class Scalars(tuple[Any, ...]):
    """A short vector, kept as separate numbers. By name, it is one array.

    Under `vmap` each is then a vector over the runs, which a CPU's instructions fit. A short last axis fits none.
    """

    def tree_flatten(self) -> tuple[tuple[Any, ...], None]:
        return tuple(self), None

    @classmethod
    def tree_unflatten(cls, _: None, numbers: Any) -> Scalars:
        return cls(numbers)


def _is_scalars(node: Any) -> bool:
    return isinstance(node, Scalars)


def _as_array(leaf: Any) -> Any:
    if not _is_scalars(leaf):
        return jax.random.key_data(leaf) if _is_key(leaf) else leaf
    if isinstance(leaf[0], jax.ShapeDtypeStruct):
        return jax.ShapeDtypeStruct((len(leaf),), leaf[0].dtype)
    return jnp.stack(leaf, axis=-1)


def _name(path: tuple[Any, ...]) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="/")


def _is_key(leaf: Any) -> bool:
    return hasattr(leaf, "dtype") and jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def named_arrays(tree: Any) -> dict[str, Any]:
    """The leaves by their paths, such as "model/weights", without the constants. A random key is its numbers."""
    return {
        _name(path): _as_array(leaf)
        for path, leaf in jax.tree.leaves_with_path(tree, _is_scalars)
        if not any(isinstance(key, _ConstantKey) for key in path)
    }


def with_arrays(tree: Any, arrays: Mapping[str, Any]) -> Any:
    """`tree`, with the leaves that `arrays` names taken from there."""

    def choose(path: tuple[Any, ...], leaf: Any) -> Any:
        if (array := arrays.get(_name(path))) is None:
            return leaf
        if _is_scalars(leaf):
            return Scalars(jnp.unstack(array))
        return jax.random.wrap_key_data(array, impl=jax.random.key_impl(leaf)) if _is_key(leaf) else array

    return jax.tree.map_with_path(choose, tree, is_leaf=_is_scalars)


def as_saved(array: np.ndarray, dtype: Any) -> np.ndarray:
    """An array from a file, in its own type. NumPy saves those that it doesn't know, such as bfloat16, as bytes."""
    return array.view(dtype) if array.dtype.kind == "V" else array.astype(dtype, copy=False)


def bytes_of(tree: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def holds_scalars(tree: Any) -> bool:
    return any(map(_is_scalars, jax.tree.leaves(tree, _is_scalars)))
