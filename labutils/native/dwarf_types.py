"""Reading one type from the compiler's debugging information."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from labutils.native.c_types import POINTER, CType, dtype_of

Entry = Any  # pyelftools' DIE
_POINTERS = ("pointer_type", "reference_type", "rvalue_reference_type")
_ALIASES = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")
_STRUCTS = ("structure_type", "class_type", "union_type")
_BOOLEAN, _COMPLEX, _FLOAT, _SIGNED, _SIGNED_CHAR = 2, 3, 4, 5, 6  # DW_ATE_*
_FLOATS = {2: "float16", 4: "float32", 8: "float64", 16: "longdouble"}
_COMPLEXES = {8: "complex64", 16: "complex128", 32: "clongdouble"}
_OTHER_FLOATS = ("__float128", "_Float128", "__bf16")
_DEEPEST_POINTER = 3


class Unsupported(Exception):
    """NumPy has nothing like this type. The message says what it is."""


@dataclass(frozen=True)
class Type:
    """A number or struct, an array of them, or a pointer to `target`. None is a variable length."""

    base: CType
    is_const: bool = False
    shape: list[int | None] = field(default_factory=list)
    target: "Type | None" = None
    is_vector: bool = False


def tag_of(entry: Entry) -> str:
    return str(entry.tag).removeprefix("DW_TAG_")


def attribute(entry: Entry, name: str, default: Any = None) -> Any:
    """An attribute of this entry, or of the declaration that it completes."""
    holder = _holder(entry, name)
    value = holder.attributes[f"DW_AT_{name}"].value if holder else default
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _holder(entry: Entry, name: str) -> Entry | None:
    if f"DW_AT_{name}" in entry.attributes:
        return entry
    for link in ("DW_AT_specification", "DW_AT_abstract_origin"):
        if link in entry.attributes:
            return _holder(entry.get_DIE_from_attribute(link), name)
    return None


def type_of(entry: Entry, depth: int = 0) -> Type:
    """The type of a variable, member or parameter, or what a function returns."""
    if not (holder := _holder(entry, "type")):
        return Type("void")
    entry = holder.get_DIE_from_attribute("DW_AT_type")
    tag = tag_of(entry)
    if tag in _ALIASES:
        inner = type_of(entry, depth)
        return replace(inner, is_const=inner.is_const or tag == "const_type")
    if tag in _POINTERS:
        target = type_of(entry, depth + 1) if depth < _DEEPEST_POINTER else Type("void")
        return Type(POINTER, target=target)
    if tag == "array_type":
        inner, is_vector = type_of(entry, depth), bool(attribute(entry, "GNU_vector"))
        shape = [*map(_length, entry.iter_children()), *inner.shape]
        return replace(inner, shape=shape, is_vector=is_vector or inner.is_vector)
    if tag == "enumeration_type":
        return Type(f"int{8 * attribute(entry, 'byte_size')}")
    if tag == "base_type":
        return Type(_number(entry))
    if tag in _STRUCTS:
        return Type(_struct(entry, depth))
    raise Unsupported("a function" if tag == "subroutine_type" else f"a {tag.replace('_', ' ')}")


def _length(subrange: Entry) -> int | None:
    for name, extra in (("DW_AT_count", 0), ("DW_AT_upper_bound", 1)):
        bound = subrange.attributes.get(name)
        if bound and "data" in bound.form:  # not a reference or an expression
            return int(bound.value) + extra
    return None


def _number(entry: Entry) -> str:
    name, size, encoding = (attribute(entry, key) for key in ("name", "byte_size", "encoding"))
    if encoding == _BOOLEAN:
        return "bool"
    if encoding in (_FLOAT, _COMPLEX):
        kinds = _FLOATS if encoding == _FLOAT else _COMPLEXES
        if size in kinds and not name.endswith(_OTHER_FLOATS):
            return kinds[size]
    elif size <= 8 and "Decimal" not in name:
        # Whether `char` has a sign depends on the processor, and a notebook should not.
        is_signed = encoding in (_SIGNED, _SIGNED_CHAR) or name == "char"
        return f"{'' if is_signed else 'u'}int{8 * size}"
    raise Unsupported(f"`{name}`")


def _struct(entry: Entry, depth: int) -> CType:
    name, size = attribute(entry, "name", "struct"), attribute(entry, "byte_size")
    if _is_of_standard_library(entry):
        if name.startswith("complex<") and size in _COMPLEXES:
            return _COMPLEXES[size]
        raise Unsupported(f"`std::{name.partition('<')[0]}`")
    children = list(entry.iter_children())
    is_class = any(
        tag_of(child) == "inheritance"
        or attribute(child, "artificial")
        and tag_of(child) == "member"
        for child in children
    )
    if size is None or is_class or name == "_IO_FILE":
        raise Unsupported(f"`{name}`, which is not plain data")
    struct: dict[str, Any] = {"names": [], "formats": [], "offsets": [], "itemsize": size}
    struct["pointers"] = {}
    for child in children:
        # Bit fields stay bytes without a name.
        if tag_of(child) == "member" and not any(
            attribute(child, a) for a in ("bit_size", "declaration")
        ):
            _add_member(struct, child, depth)
    has_methods = any(tag_of(child) == "subprogram" for child in children)
    struct["by_value"] = not has_methods and _has_natural_layout(struct)
    return struct


def _add_member(struct: dict[str, Any], entry: Entry, depth: int) -> None:
    try:
        member = type_of(entry, depth)
    except Unsupported:
        if not _is_pointer(entry):
            raise
        member = Type(POINTER, target=Type("void"))
    if None in member.shape or not math.prod(member.shape):  # type: ignore[arg-type]
        return  # a flexible array takes no room
    name, offset = attribute(entry, "name"), attribute(entry, "data_member_location", 0)
    if name is None and isinstance(inner := member.base, dict):  # its members count as our own
        struct["names"] += inner["names"]
        struct["formats"] += inner["formats"]
        struct["offsets"] += [offset + further for further in inner["offsets"]]
        struct["pointers"] |= inner["pointers"]
        return
    struct["names"].append(name)
    struct["formats"].append([member.base, member.shape] if member.shape else member.base)
    struct["offsets"].append(offset)
    if member.target:
        struct["pointers"][name] = pointer_fields(member.target)


def pointer_fields(target: Type) -> dict[str, Any]:
    """A pointer to `target`, as the fields of a `Parameter`."""
    is_row_table = target.target is not None and target.target.base != "void"
    element = target.target or target
    if element.target:
        return {"dtype": "void", "is_array": True, "is_const": False}
    rows = [] if element.is_vector or is_row_table else element.shape
    return {
        "dtype": element.base,
        "is_array": True,
        "is_const": element.is_const and (is_row_table or not target.target),
        "row_shape": [length or "" for length in rows],
        "is_row_table": is_row_table,
    }


def _is_pointer(entry: Entry) -> bool:
    inner = entry.get_DIE_from_attribute("DW_AT_type")
    return _is_pointer(inner) if tag_of(inner) in _ALIASES else tag_of(inner) in _POINTERS


def _is_of_standard_library(entry: Entry) -> bool:
    parent = entry.get_parent()
    if parent is None:
        return False
    return attribute(parent, "name") == "std" or _is_of_standard_library(parent)


def _has_natural_layout(struct: dict[str, Any]) -> bool:
    """Whether declaring its members in order gives the same struct again."""
    end = widest = 0
    for member, offset in zip(struct["formats"], struct["offsets"], strict=True):
        base = member[0] if isinstance(member, list) else member
        if isinstance(base, dict) and not base["by_value"]:
            return False
        alignment = _alignment(base)
        if offset != end + -end % alignment:
            return False
        end, widest = offset + dtype_of(member).itemsize, max(widest, alignment)
    return bool(widest) and struct["itemsize"] == end + -end % widest


def _alignment(c_type: Any) -> int:
    if isinstance(c_type, dict):
        return max(map(_alignment, c_type["formats"]))
    return _alignment(c_type[0]) if isinstance(c_type, list) else dtype_of(c_type).alignment
