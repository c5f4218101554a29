"""A tool's JSON schema, rewritten so that all of it reaches a model.

Backends pass on only some keywords: Ollama keeps types, descriptions, enums, `anyOf` and nesting. So
references are written out, `const` becomes an enum, and the rest is repeated in the description.
"""

import json
from typing import Any

Schema = dict[str, Any]

MAX_DEPTH = 8
MAX_NODES = 2000  # references that each repeat the next would otherwise grow without bound

_SAID_IN_WORDS = (
    *("default", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "pattern", "format", "minItems", "maxItems"),
)
_OF_NO_USE = {"$defs", "definitions", "$schema", "$id", "$ref", "discriminator"}


def self_contained(schema: Schema) -> Schema:
    """The same schema with no references, `oneOf`, `allOf` or `const` in its properties and items."""
    nodes = 0

    def expand(node: Any, depth: int) -> Schema:
        nonlocal nodes
        nodes += 1
        if not isinstance(node, dict) or depth > MAX_DEPTH or nodes > MAX_NODES:
            return {}
        parts = [_target(schema, node["$ref"])] if "$ref" in node else []
        result: Schema = {}
        for part in [*parts, *_listed(node.get("allOf"))]:
            result = _merged(result, expand(part, depth + 1))
        own = {key: value for key, value in node.items() if key not in _OF_NO_USE and key != "allOf"}
        if "const" in own:
            own["enum"] = [own.pop("const")]
        if choices := _listed(own.pop("oneOf", None)) + _listed(own.pop("anyOf", None)):
            own["anyOf"] = [expand(choice, depth + 1) for choice in choices]
        if isinstance(properties := own.pop("properties", None), dict):
            own["properties"] = {name: expand(value, depth + 1) for name, value in properties.items()}
        if "required" in own:
            own["required"] = [name for name in _listed(own["required"]) if isinstance(name, str)]
        if "items" in own or own.get("type") == "array":
            own["items"] = expand(own.get("items"), depth + 1)  # OpenAI refuses an array without
        if isinstance(own.get("additionalProperties"), dict):
            own["additionalProperties"] = expand(own["additionalProperties"], depth + 1)
        return _merged(result, own)

    return {"type": "object", "properties": {}} | expand(schema, 0)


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
    if "items" in result:
        result["items"] = for_model(result["items"])
    if facts := [f"{key} {json.dumps(result[key])}" for key in _SAID_IN_WORDS if key in result]:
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
    if schema.get("items"):
        return f"[{type_name(schema['items'])}]"
    return "|".join(kind for kind in types_of(schema) if kind != "null") or "any"


def _target(root: Schema, reference: Any) -> Any:
    """What a local reference points at. One to another document is not fetched: it admits anything."""
    start, *steps = str(reference).split("/")
    node: Any = root if start == "#" else None
    for step in steps:
        node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
    return node


def _merged(first: Schema, second: Schema) -> Schema:
    merged = first | second
    if "properties" in first and "properties" in second:
        merged["properties"] = first["properties"] | second["properties"]
    if "required" in first and "required" in second:
        merged["required"] = list(dict.fromkeys(first["required"] + second["required"]))
    return merged


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
