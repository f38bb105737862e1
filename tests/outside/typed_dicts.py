"""Checks JSON against a TypedDict, all the way down. The vendors' SDKs declare their requests so, and check nothing.

pydantic would pass unknown keys, and would look into an `Iterable` only when it is read.
"""

import collections.abc
import functools
import os
import types
import typing
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from typing_extensions import NotRequired, Required, TypeAliasType, get_type_hints, is_typeddict  # noqa: UP035

LISTS = (list, collections.abc.Iterable, collections.abc.Sequence)
MAPS = (dict, collections.abc.Mapping)
FILES = (typing.IO, os.PathLike)
SCALARS: dict[object, tuple[type, ...]] = {
    str: (str,),
    bool: (bool,),
    int: (int,),
    float: (int, float),
    types.NoneType: (types.NoneType,),
}


@dataclass(frozen=True)
class Fault:
    path: str
    problem: str


@functools.cache
def fields(kind: type) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def faults(value: object, kind: Any, path: str = "") -> list[Fault]:
    origin = get_origin(kind)
    args = get_args(kind)
    wrong = [Fault(path, f"{value!r:.60} is no {kind!s:.120}")]
    if isinstance(kind, TypeAliasType):
        return faults(value, kind.__value__, path)
    if origin in (Required, NotRequired, typing.Annotated):
        return faults(value, args[0], path)
    if kind in (object, Any):
        return []
    if origin in (typing.Union, types.UnionType):
        return min((faults(value, option, path) for option in args), key=distance)
    if origin is Literal:
        return [] if any(type(value) is type(option) and value == option for option in args) else wrong
    if kind in SCALARS:
        return [] if type(value) in SCALARS[kind] else wrong
    if origin in LISTS or getattr(origin, "__name__", "") == "SequenceNotStr":
        if not isinstance(value, list):
            return wrong
        return [fault for index, item in enumerate(value) for fault in faults(item, args[0], f"{path}[{index}]")]
    if origin in MAPS:
        if not isinstance(value, dict):
            return wrong
        return [fault for key, item in value.items() for fault in faults(item, args[1], f"{path}.{key}")]
    if is_typeddict(kind):
        return record_faults(value, kind, path) if isinstance(value, dict) else wrong
    # Unions also offer classes that stand for something in Python alone: a reply's model, or a file.
    if (origin or kind) in FILES or (isinstance(kind, type) and issubclass(kind, BaseModel)):
        return wrong
    raise TypeError(f"{path}: {kind} is a type that this check does not know")


def record_faults(value: dict[str, object], kind: Any, path: str) -> list[Fault]:
    declared = fields(kind)
    if "type" in value and "type" in declared and faults(value["type"], declared["type"]):
        return [Fault(path, f"the type {value['type']!r} is unknown here")]
    found = []
    for key, hint in declared.items():
        if key not in value and get_origin(hint) is Required:
            found.append(Fault(f"{path}.{key}", f"{kind.__name__} requires it"))
    for key, item in value.items():
        if key in declared:
            found += faults(item, declared[key], f"{path}.{key}")
        else:
            found.append(Fault(f"{path}.{key}", f"{kind.__name__} has no such key"))
    return found


def distance(found: list[Fault]) -> tuple[int, int]:
    """Of a union's options, the one that was meant has its faults deepest, and has the fewest."""
    if not found:
        return (-1_000_000, 0)
    return (-min(fault.path.count(".") + fault.path.count("[") for fault in found), len(found))
