"""A gas case in its JSON form, which docs/gas.md describes, as a message.

Only the form is checked here. Whether the values make sense is for the daemon to say.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

from theo import _enums
from theo.v1 import gas_case_pb2 as pb

Case = Mapping[str, Any] | str | os.PathLike[str]

_VERSION = 1
# The keys of a case that are no fields of GasCase.
_FILE_KEYS = ("version", "description", "fields")
# Elsewhere, absence has a meaning.
_REQUIRED = {
    "GasCase": ("grid", "background", "end_time"),
    "GasGrid": ("cells", "size"),
    "GasState": ("density", "pressure"),
    "GasEdge": ("type",),
    "Box": ("low", "high"),
    "Sphere": ("center", "radius"),
    "Cylinder": ("start", "end", "radius"),
    "GasReaction": ("rate",),
}
_MAX_COUNTS = {FieldDescriptor.TYPE_UINT32: 2**32 - 1, FieldDescriptor.TYPE_UINT64: 2**53}
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def read_case(case: Case) -> tuple[pb.GasCase, dict[str, Any]]:
    """Also returns its whole fields, each an array or the Path of a .npy file."""
    if isinstance(case, Mapping):
        return _convert({"version": _VERSION, **case}, Path())
    path = Path(case)
    try:
        return _convert(_parse(path.read_bytes()), path.parent)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _parse(data: bytes) -> Any:
    # Comments give way to as many line ends, so that an error names the right line.
    text = data.decode(json.detect_encoding(data))
    text = _STRING_OR_COMMENT.sub(lambda m: m[1] or " " + "\n" * m[0].count("\n"), text)
    return json.loads(text, object_pairs_hook=_without_duplicates)


def _without_duplicates(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"{key}: is given twice")
        members[key] = value
    return members


def _convert(case: Any, folder: Path) -> tuple[pb.GasCase, dict[str, Any]]:
    _expect(isinstance(case, Mapping), "the case", "an object", case)
    _expect(case.get("version") == _VERSION, "version", str(_VERSION), case.get("version"))
    message = pb.GasCase()
    _fill(message, {key: case[key] for key in case if key not in _FILE_KEYS}, "")
    fields = case.get("fields", {})
    _expect(isinstance(fields, Mapping), "fields", "an object", fields)
    return message, {
        name: folder / value if isinstance(value, str | os.PathLike) else value
        for name, value in fields.items()
    }


def _fill(message: Any, value: Any, path: str) -> None:
    message.SetInParent()
    if isinstance(message, pb.Vector3 | pb.Index3):
        _expect(_is_list(value) and len(value) == 3, path, "[x, y, z]", value)
        value = dict(zip("xyz", value, strict=True))
    elif isinstance(message, pb.GasEdge) and isinstance(value, str):
        value = {"type": value}
    _expect(isinstance(value, Mapping), path, "an object", value)

    prefix = f"{path}." if path else ""
    known = message.DESCRIPTOR.fields_by_name
    for key, member in value.items():
        if key not in known:
            raise ValueError(f"{prefix}{key}: is not a field; the fields here are {list(known)}")
        _fill_field(message, known[key], member, prefix + key)
    for key in _REQUIRED.get(message.DESCRIPTOR.name, ()):
        if key not in value:
            raise ValueError(f"{prefix}{key}: is missing")
    if isinstance(message, pb.GasRegion):
        shapes = [shape.name for shape in message.DESCRIPTOR.oneofs_by_name["shape"].fields]
        if sum(shape in value for shape in shapes) != 1:
            raise ValueError(f"{path}: needs exactly one of {shapes}")


def _fill_field(message: Any, field: FieldDescriptor, value: Any, path: str) -> None:
    if field.message_type:
        member = getattr(message, field.name)
        if hasattr(member, "add"):
            _expect(_is_list(value), path, "a list", value)
            for index, item in enumerate(value):
                _fill(member.add(), item, f"{path}[{index}]")
        else:
            _fill(member, value, path)
    elif field.enum_type:
        _expect(isinstance(value, str), path, "a word", value)
        code = _enums.code(EnumTypeWrapper(field.enum_type), path, value)
        setattr(message, field.name, code)
    else:
        _expect(isinstance(value, Real) and not isinstance(value, bool), path, "a number", value)
        if most := _MAX_COUNTS.get(field.type):
            whole = 0 <= value <= most and value == int(value)
            _expect(whole, path, f"a whole number from 0 to {most}", value)
        setattr(message, field.name, int(value) if most else float(value))


def _is_list(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 1
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _expect(holds: bool, path: str, what: str, found: object) -> None:
    if not holds:
        raise ValueError(f"{path}: expected {what}, found {found!r:.60}")
