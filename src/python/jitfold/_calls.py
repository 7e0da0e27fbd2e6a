"""The one way from every public function to a library, and the keywords that shape a spec."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

from ._layout import MOST_GROUPS
from ._library import library_of
from ._options import Changes, SortedKeys, sort_options
from ._specs import FIELDS, Spec, make_spec
from ._types import Array, is_integer, type_of

UNNAMED_INPUTS = ("x", "y", "z")
MAX: Spec = (("op", "max"),)


def with_groups(options: Mapping[str, Any]) -> Mapping[str, Any]:
    keys = options.get("keys")
    if keys is None or options.get("groups") is not None or isinstance(keys, SortedKeys):
        return options
    return {**options, "groups": count_groups(keys)}


def count_groups(keys: Array) -> int:
    greatest = call(MAX, (keys,), {})
    count = max(int(greatest), 0) + 1 if is_integer(type_of(greatest.dtype)) else 1
    if count > MOST_GROUPS:
        raise ValueError(f"the greatest key is {count - 1}, but must be under 2^32 - 1")
    return count


def call(
    spec: Spec,
    inputs: tuple[Array, ...],
    options: Mapping[str, Any],
    scans: bool = False,
    more: Changes = (),
) -> Any:
    if not options and not scans:
        return library_of(inputs).call(spec, inputs, more, {})
    arrays, changes, extras = sort_options(inputs, with_groups(options), scans)
    return library_of(arrays).call(spec, arrays, changes + more, extras)


def _declare(name: str, value: Any) -> str:
    """A param has the type of its value, unless its name is a declaration."""
    if " " in name:
        return name
    if isinstance(value, (list, tuple)):
        kind = "i64" if all([isinstance(each, Integral) for each in value]) else "f64"
        return f"{kind} {name}[{len(value)}]"
    if not hasattr(value, "dtype"):
        return f"{type_of(type(value))} {name}"
    return (
        f"const {type_of(value.dtype)} *{name}" if value.ndim else f"{type_of(value.dtype)} {name}"
    )


def _declared_name(declaration: str) -> str:
    return declaration.partition("[")[0].replace("*", " ").split()[-1]


def call_with_fields(
    inputs: tuple[Array, ...],
    keywords: dict[str, Any],
    scans: bool = False,
    more: Changes = (),
    out_type: str | None = None,
) -> Any:
    """Takes the spec's fields from among the keywords.

    `out` and `where` are fields if they are text, and otherwise an array to write and a mask.
    `params` are values, and are declared here.
    """
    fields = {name: keywords[name] for name in FIELDS if keywords.get(name) is not None}
    options = {name: value for name, value in keywords.items() if name not in FIELDS}
    if not isinstance(fields.get("out", ""), str):
        options["out"] = fields.pop("out")
    if "params" in fields:
        values = fields["params"]
        if not isinstance(values, dict):
            raise TypeError("params is a dict of values here, such as {'f32 rate': 0.1}")
        fields["params"] = ", ".join([_declare(name, value) for name, value in values.items()])
        options["params"] = {_declared_name(name): value for name, value in values.items()}
    if not isinstance(fields.get("where", ""), str):
        if type_of(getattr(fields["where"], "dtype", bool)) != "bool":
            raise TypeError(f"where is a mask of bools or a snippet, not {fields['where'].dtype}")
        declared = [fields["inputs"]] if "inputs" in fields else list(UNNAMED_INPUTS[: len(inputs)])
        inputs += (fields["where"],)
        fields["inputs"] = ", ".join([*declared, "bool is_kept"])
        fields["where"] = "is_kept"
    return call(make_spec({"out": out_type, **fields}), inputs, options, scans, more)
