"""A tool's JSON schema, rewritten so that all of it reaches a model.

Backends pass on only some keywords: Ollama keeps types, descriptions, enums, `anyOf` and nesting. So
references are written out, `const` becomes an enum, and the rest is repeated in the description.
"""

import json
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]

MAX_DEPTH = 100  # of schemas within schemas, which stays clear of the limit on recursion
MAX_REPEATS = 2  # of a reference within itself
MAX_NODES = 2000  # references that each repeat the next would otherwise grow without bound

_REPEATED_IN_DESCRIPTION = (
    *("default", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "pattern", "format", "minItems", "maxItems"),
)
_DROPPED_KEYWORDS = {
    "$defs",
    "definitions",
    "$schema",
    "$id",
    "id",
    "$anchor",
    "$ref",
    "allOf",
    "discriminator",
}


def self_contained(schema: Schema) -> Schema:
    """A tool's schema, expanded. It is always that of an object with properties."""
    return {"type": "object", "properties": {}} | expanded(schema)


def expanded(schema: Schema) -> Schema:
    """The same schema in today's draft, with no references, `oneOf`, `allOf` or `const` in its parts."""
    nodes = 0

    def expand(node: Any, depth: int, within: tuple[int, ...]) -> Schema:
        nonlocal nodes
        nodes += 1
        if not isinstance(node, dict) or depth > MAX_DEPTH or nodes > MAX_NODES:
            return {}
        if within.count(id(node)) >= MAX_REPEATS:
            return {"type": node["type"]} if node.get("type") == "object" else {}

        def inner(part: Any) -> Schema:
            return expand(part, depth + 1, (*within, id(node)))

        parts = [_target(schema, node["$ref"])] if "$ref" in node else []
        result: Schema = {}
        for part in [*parts, *_listed(node.get("allOf"))]:
            result = _merged(result, inner(part))
        own = _modernised({key: value for key, value in node.items() if key not in _DROPPED_KEYWORDS})
        if "const" in own:
            own["enum"] = [own.pop("const")]
        if choices := _listed(own.pop("oneOf", None)) + _listed(own.pop("anyOf", None)):
            own["anyOf"] = [inner(choice) for choice in choices]
        if "properties" in own:
            own["properties"] = {name: inner(value) for name, value in own["properties"].items()}
        if "prefixItems" in own:
            own["prefixItems"] = [inner(item) for item in _listed(own["prefixItems"])]
        if "items" in own or "array" in types_of({"type": own.get("type")}):
            # OpenAI refuses an array without.
            own["items"] = inner(own.get("items")) or result.get("items", {})
        if isinstance(own.get("additionalProperties"), dict):
            own["additionalProperties"] = inner(own["additionalProperties"])
        return _merged(result, own)

    return expand(schema, 0, ())


def for_model(schema: Schema) -> Schema:
    """A self-contained schema, with optional values as plain types and bounds spelt out."""
    choices = [choice for choice in schema.get("anyOf", []) if choice.get("type") != "null"]
    if len(choices) == 1:
        return for_model(choices[0] | {key: value for key, value in schema.items() if key != "anyOf"})
    result = {key: value for key, value in schema.items() if value is not None and key != "title"}
    if choices:
        result["anyOf"] = [for_model(choice) for choice in choices]
    if "properties" in result:
        result["properties"] = {name: for_model(value) for name, value in result["properties"].items()}
    facts = [f"{key} {json.dumps(result[key])}" for key in _REPEATED_IN_DESCRIPTION if key in result]
    if places := result.pop("prefixItems", None):  # few backends know tuples
        facts.append(f"in the order {type_name(schema)}")
        kinds = [*places, *filter(None, [result.get("items")])]
        result["items"] = {"anyOf": [kind for i, kind in enumerate(kinds) if kind not in kinds[:i]]}
    if "items" in result:
        result["items"] = for_model(result["items"])
    if facts:
        result["description"] = f"{result.get('description', '')} ({', '.join(facts)})".lstrip()
    return result


def types_of(schema: Schema) -> list[str]:
    """The JSON types that a self-contained schema admits; empty if it does not say."""
    declared = schema.get("type", [])
    own = [kind for kind in _listed(declared) or [declared] if isinstance(kind, str)]
    return own + [kind for choice in schema.get("anyOf", []) for kind in types_of(choice)]


def signature(name: str, schema: Schema) -> str:
    """`search(query: string, mode?: "a"|"b")`: a self-contained schema in few tokens."""
    required = schema.get("required", [])
    parameters = (
        f"{key}{'' if key in required else '?'}: {type_name(value)}"
        for key, value in schema["properties"].items()
    )
    return f"{name}({', '.join(parameters)})"


def type_name(schema: Schema) -> str:
    if isinstance(schema.get("enum"), list):
        return "|".join(json.dumps(value) for value in schema["enum"] if value is not None)
    if "anyOf" in schema:
        return "|".join(type_name(choice) for choice in schema["anyOf"] if choice.get("type") != "null")
    if schema.get("properties"):
        return "{" + signature("", schema)[1:-1] + "}"
    if schema.get("prefixItems"):
        return f"[{', '.join(map(type_name, schema['prefixItems']))}]"
    if schema.get("items"):
        return f"[{type_name(schema['items'])}]"
    return "|".join(kind for kind in types_of(schema) if kind != "null") or "any"


def _modernised(node: Schema) -> Schema:
    """One schema's own keywords, without the forms of older drafts and the slips of generators."""
    if isinstance(node.get("items"), list):
        node["prefixItems"], node["items"] = node["items"], node.pop("additionalItems", {})
    for exclusive, bound in ("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum"):
        if isinstance(node.get(exclusive), bool) and node.pop(exclusive) and bound in node:
            node[exclusive] = node.pop(bound)
    if not isinstance(properties := node.get("properties", {}), dict):  # PHP and Lua write {} as []
        properties = node["properties"] = {}
    flagged = [
        name for name, part in properties.items() if isinstance(part, dict) and part.get("required") is True
    ]
    named = [name for name in _listed(node.pop("required", None)) if isinstance(name, str)]
    return node | ({"required": list(dict.fromkeys(named + flagged))} if named or flagged else {})


def _target(root: Schema, reference: Any) -> Any:
    """What a local reference points at. One to another document is not fetched: it admits anything."""
    document, _, pointer = str(reference).partition("#")
    if document and document not in (str(root.get(key)).rstrip("#") for key in ("$id", "id")):
        return _named(root, reference)
    if pointer and not unquote(pointer).startswith("/"):
        return _named(root, f"#{pointer}")
    node: Any = root
    for step in unquote(pointer).split("/")[1:]:
        if isinstance(node, list):
            node = node[int(step)] if step.isdecimal() and len(step) < 9 and int(step) < len(node) else None
        else:
            node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
    return node


def _named(root: Schema, name: Any) -> Schema | None:
    """The definition that has this id or anchor."""
    sections = (root.get(key) for key in ("$defs", "definitions"))
    parts = (part for section in sections if isinstance(section, dict) for part in section.values())
    for part in parts:
        if isinstance(part, dict) and name in (part.get("$id"), part.get("id"), f"#{part.get('$anchor')}"):
            return part
    return None


def _merged(first: Schema, second: Schema) -> Schema:
    merged = first | second
    if "properties" in first and "properties" in second:
        merged["properties"] = first["properties"] | second["properties"]
    if "required" in first and "required" in second:
        merged["required"] = list(dict.fromkeys(first["required"] + second["required"]))
    return merged


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
