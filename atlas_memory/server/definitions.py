"""The five tools' descriptions and schemas, and the reading of a model's arguments.

Every word here is paid for in each request to a model. The schemas are flat, with one type for each
parameter, because small models and their hosts mishandle `anyOf` and `$ref`.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal, NamedTuple, get_args

from atlas_memory.errors import SettingsError
from atlas_memory.model import Direction, EntityType, NoteSource, RelationType, SearchMode
from atlas_memory.model.kinds import Format

Schema = dict[str, Any]

INSTRUCTIONS = """\
Atlas knows this project's code, configs, docs and jobs. Use it before grep or reading files.
A search takes a name, a topic or a whole bug report; file.py:10-40 with include_source gives those lines.
In text answers, an id is file::name. Notes on the whole project go on the entity "."."""

ToolMode = Literal[SearchMode, "overview", "impact", "unused"]


class Definition(NamedTuple):
    description: str
    required: dict[str, Schema]
    optional: dict[str, Schema]
    read_only: bool

    @property
    def schema(self) -> Schema:
        return {
            "type": "object",
            "properties": self.required | self.optional,
            "required": list(self.required),
        }


def _text(description: str) -> Schema:
    return {"type": "string", "description": description}


def _choice(choices: object, **more: str) -> Schema:
    return {"type": "string", "enum": list(get_args(choices)), **more}


def _number(default: int) -> Schema:
    return {"type": "integer", "default": default}


_FLAG = {"type": "boolean", "default": False}
_FORMAT = {"format": _choice(Format)}
_ENTITY = {"entity_id": _text("An id, or a name such as Class.method")}

TOOLS = {
    "search_entities": Definition(
        "Find functions, classes and files by name or topic. Gives the file and line where each is defined.",
        {"query": _text("A name or a few words. Empty lists all")},
        {
            "entity_type": _choice(EntityType),
            "mode": _choice(
                ToolMode,
                default="keyword",
                description="text, regex: like grep. overview: of the project. unused: dead code. "
                "impact: what changing the query (names, a git range, or empty for uncommitted edits) "
                "reaches, and the tests to run",
            ),
            "path": _text("A file, folder or glob"),
            "limit": _number(10),
            "offset": _number(0),
            "include_source": _FLAG,
            "include_relations": _FLAG,
            **_FORMAT,
        },
        read_only=True,
    ),
    "get_relations": Definition(
        "List who calls a function and what it calls. Also imports, bases and subclasses. "
        "The type uses: who reads or names it. writes: what makes a data file.",
        _ENTITY,
        {
            "direction": _choice(
                Direction, default="both", description="in: its callers. out: what it calls"
            ),
            "relation_type": _choice(RelationType),
            "limit": _number(20),
            "offset": _number(0),
            "depth": _number(1),
            **_FORMAT,
        },
        read_only=True,
    ),
    "list_observations": Definition(
        "Read the notes saved on a function, class or file. stale means that its code has changed since.",
        _ENTITY,
        {"limit": _number(10), "offset": _number(0), **_FORMAT},
        read_only=True,
    ),
    "add_observation": Definition(
        "Save a note on a function, class or file, to remember it later.",
        _ENTITY | {"content": _text("The note")},
        {"source": _choice(NoteSource, default="agent")},
        read_only=False,
    ),
    "exec_code": Definition(
        "Run JavaScript to count or filter across the whole project. Use return. No await needed: "
        "mem.query(keyword,{type,limit:Infinity}) gives [{id,name,path}], '' all; mem.get(id); "
        "mem.relations(id,'in'|'out'|'both') gives [{from_id,to_id,type}]; mem.observations(id); "
        "mem.observe(id,text); mem.semantic(query,top_k).",
        {"code": _text("A function body")},
        {},
        read_only=False,
    ),
}

_NOTHING: tuple[object, ...] = (None, "", "null", "None", [], {})  # the ways in which models say it
_ANY = ("any", "all", "none")
_SYNONYMS = {"method": "function", "incoming": "in", "outgoing": "out"}
_TYPES = {"string": (str, "text"), "integer": (int, "a whole number"), "boolean": (bool, "true or false")}


def read_arguments(tool: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments, with their defaults. Choices and ranges are left for `Atlas` to check."""
    if tool not in TOOLS:
        raise SettingsError(f"There is no tool {tool!r:.80}. The tools are {', '.join(TOOLS)}.")
    _, required, optional, _ = TOOLS[tool]
    parameters = required | optional
    # Every tool takes a format, so that a client can add one to any call.
    given = {name: value for name, value in given.items() if name != "format" or name in parameters}
    if given.get("mode") in ("overview", "impact", "unused"):
        given["query"] = given.get("query") or ""
    for name, value in given.items():
        if name not in parameters and value not in _NOTHING:
            raise SettingsError(f"{tool} has no parameter {name!r:.80}. It takes {', '.join(parameters)}.")
    arguments = {}
    for name, schema in parameters.items():
        value = given.get(name)
        if name in optional and value in _NOTHING:
            arguments[name] = schema.get("default")
        elif value is None or (name, value) == ("entity_id", ""):
            raise SettingsError(f"{tool} needs {name}. {schema['description']}.")
        elif "enum" in schema and isinstance(value, str):
            choice = value.strip().lower()
            arguments[name] = schema.get("default") if choice in _ANY else _SYNONYMS.get(choice, choice)
        else:
            arguments[name] = _typed(name, value, schema["type"])
    return arguments


def _typed(name: str, value: object, type_name: str) -> object:
    """Small models quote numbers and booleans, and some clients send 5 as 5.0."""
    kind, meaning = _TYPES[type_name]
    if isinstance(value, str) and kind is not str:
        with suppress(ValueError, RecursionError):
            value = json.loads(value.lower())
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not kind:
        raise SettingsError(f"{name} must be {meaning}, not {value!r:.80}.")
    return value
