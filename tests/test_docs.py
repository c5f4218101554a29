"""The manual is true: its examples run on Flask, its links lead somewhere, and its tables equal the code."""

import inspect
import re
import shutil
from collections import defaultdict
from pathlib import Path
from typing import get_args

import pytest

from atlas_memory import Atlas
from atlas_memory import config as atlas_config
from atlas_memory.cli import parser as atlas_parser
from atlas_memory.model import EntityType, RelationType, SearchMode
from atlas_memory.sandbox.mem import FUNCTIONS
from atlas_memory.server.definitions import TOOLS
from dirt_kernel import MCPClient, Workbench
from dirt_kernel.chat.conversation.events import ConversationChanged, Event
from dirt_kernel.chat.settings import ChatSettings
from dirt_kernel.cli import _command
from dirt_kernel.config.values import CHECKS
from dirt_kernel.notebook.atlas_magic import AtlasMagic
from dirt_kernel.notebook.mcp_magic import McpMagic
from dirt_kernel.notebook.verbs import Magic
from dirt_kernel.rest.app import create_app
from tests.support import needs
from tests.support.kernel import Kernel

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MOST_BYTES = 125_000
OPTION = re.compile(r"--[a-z][\w-]*")
VARIABLE = re.compile(r"\b(?:DIRT|ATLAS|OLLAMA|OPENAI|EMBEDDING|FORGETTING|CHROMA|MCP)_[A-Z_]*[A-Z]\b")


def read(page):
    return (ROOT / "docs" / f"{page}.md").read_text("utf-8")


def rows(page, heading):
    """The first table under a heading: for each row, the code spans of each cell."""
    below = re.split(rf"(?m)^#+ {re.escape(heading)}\n", read(page))[1]
    lines = re.search(r"(?m)(^\|.*\n)+", below)[0].splitlines()[2:]
    return [[re.findall(r"`([^`]+)`", cell) for cell in re.split(r"(?<!\\)\|", line)[1:]] for line in lines]


def names(page, heading, prefix=""):
    """The name at the start of each span in a table's first column, but for placeholders in capitals."""
    spans = (span.removeprefix(prefix) for row in rows(page, heading) for span in row[0])
    return {found[0] for span in spans if (found := re.match(r"[a-z][\w-]*", span))}


def examples(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, project, flask_project):
    if any(re.search(r"%%atlas js|exec_code\(", example) for example in examples(page)):
        needs.program("node")
    shutil.copytree(flask_project / "flask", project / "flask")
    with Kernel(project, EMBEDDING_PROVIDER="none") as kernel:
        for example in examples(page):
            cell = kernel.attempt(example)
            assert cell.error is None, example


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_manual_is_short():
    assert sum(len(page.read_text("utf-8").encode()) for page in PAGES) <= MOST_BYTES


@pytest.mark.parametrize("kind", [McpMagic, AtlasMagic])
def test_the_magics_tables_have_every_verb_with_its_options(kind):
    magic = object.__new__(kind)
    Magic.__init__(magic)  # which finds the verbs, and needs no shell
    documented, owner, verb = defaultdict(set), None, None
    for cell in re.findall(r"(?m)^\| (`(?:%%?(?:mcp|atlas)|--).*?) \|", read("magics")):
        for span in re.findall(r"`([^`]+)`", cell):
            # A span with no magic goes on from the last one, and a span with no verb gives more options.
            found = re.match(r"(?:%%?(mcp|atlas) ?)?([a-z][\w-]*)?", span)
            owner, verb = found[1] or owner, found[2] or (magic.default_verb if found[1] else verb)
            if owner == magic.name:
                documented[verb].update(OPTION.findall(span))
    paging = {"--limit", "--offset"}  # which one sentence gives for all
    assert paging <= set(OPTION.findall(read("magics")))
    actual = {name: set(verb.options) - paging for name, verb in magic.verbs.items()}
    assert {name: options - paging for name, options in documented.items()} == actual


def test_the_dirt_table_has_every_verb():
    assert names("cli", "The `dirt` command") == set(_command().commands)


def test_the_atlas_tables_have_every_verb():
    def verbs(parser):
        return next(action.choices for action in parser._actions if isinstance(action.choices, dict))

    commands = verbs(atlas_parser._parser())
    assert names("atlas", "The `atlas` command", "atlas ") == set(commands)
    assert names("notes", "Notes") == set(verbs(commands["notes"]))


def test_the_rest_table_has_every_route(project):
    documented, method, path = set(), "", ""
    for span in (span for row in rows("rest", "Routes") for span in row[0]):
        *given, route = span.split()
        method, path = "".join(given) or method, route.replace("…", path.rpartition("/")[0])
        documented.add(f"{method} {path}")
    with Workbench(project=project) as bench:
        paths = create_app(bench).openapi()["paths"]
    actual = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert documented == actual | {"POST /tools/SERVER/TOOL"}


def test_the_tools_table_has_every_parameter_with_its_default():
    documented = {
        row[0][0]: {span.replace('"', "") for span in row[1]} for row in rows("atlas", "The five tools")
    }
    assert documented == {
        name: {
            f"{key}={str(schema['default']).lower()}" if "default" in schema else key
            for key, schema in tool.schema["properties"].items()
        }
        for name, tool in TOOLS.items()
    }


@pytest.mark.parametrize(
    ("page", "heading", "prefix", "actual"),
    [
        ("config", "Settings", "", CHECKS),
        ("chat", "Settings", "", ChatSettings.class_trait_names(config=True)),
        ("exec-code", "Calls", "mem.", [*FUNCTIONS, "console"]),
        ("atlas", "Entities and relations", "", get_args(EntityType)),
        ("call-graph", "Relations", "", get_args(RelationType)),
        ("search", "Modes", "", get_args(SearchMode)),
        (
            "rest",
            "Events",
            "",
            [kind.type for kind in Event.__subclasses__() if kind is not ConversationChanged],
        ),
        (
            "python",
            "Answers",
            "",
            [name for name in [*inspect.signature(Workbench.ask).parameters][2:] if name[0] != "_"],
        ),
        ("switching", "Python", "", [name for name in vars(MCPClient) if not name.startswith("_")]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_table_lists_what_the_code_has(page, heading, prefix, actual):
    assert names(page, heading, prefix) == set(actual)


def test_the_documented_members_exist(project):
    assert names("python", "Workbench") <= set(dir(Workbench))
    with Atlas(project) as atlas:
        assert names("atlas", "Python") <= set(dir(atlas))


def test_the_manual_has_every_environment_variable_and_no_other():
    files = (file for package in ("dirt_kernel", "atlas_memory") for file in (ROOT / package).rglob("*.py"))
    source = "\n".join(file.read_text("utf-8") for file in files)
    manual = "\n".join(page.read_text("utf-8") for page in PAGES)
    of_atlas = {
        name.upper() for name in re.findall(r'source\.get\(\s*"(\w+)"', inspect.getsource(atlas_config))
    }
    quoted = {name for name in re.findall(r'"(\w+)"', source) if VARIABLE.fullmatch(name)}
    internal = {"DIRT_SUPERVISED", "DIRT_BATCH_LINE", "ATLAS_SERVER"}  # the last is a constant in `__all__`
    assert (of_atlas | quoted) - set(re.findall(r"\w+", manual)) == internal

    # The first is made from a server's name, and Chroma and Ollama read the others.
    indirect = {
        "MCP_SERVER_B_C_COMMAND",
        "CHROMA_AUTH_TOKEN_TRANSPORT_HEADER",
        "CHROMA_SERVER_SSL_VERIFY",
        "OLLAMA_MODELS",
    }
    assert set(VARIABLE.findall(manual)) - of_atlas - set(VARIABLE.findall(source)) <= indirect
