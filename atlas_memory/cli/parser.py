"""The verbs and options of the `atlas` command.

argparse, because Typer's import alone would take a fifth of an index run that has nothing to do.
"""

from argparse import REMAINDER, SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from typing import get_args

from atlas_memory.model import Direction, EntityType, NoteSource, RelationType, SearchMode
from atlas_memory.server.options import add_options

_ENTITY = "an id, or a unique name such as Flask.wsgi_app"
_NOTE_ACTIONS = {"list", "add", "edit", "confirm", "move", "pin", "unpin", "archive", "restore", "purge"}
_NOTE_ACTIONS |= {"export", "import"}


def parse(argv: Sequence[str]) -> Namespace:
    match argv:
        case ["notes", *rest] if (_NOTE_ACTIONS | {"-h", "--help"}).isdisjoint(rest):
            argv = ["notes", "list", *rest]
    return _parser().parse_args(argv)


def _parser() -> ArgumentParser:
    parser = ArgumentParser("atlas", description="A graph of your Python code, and notes that follow it.")
    parser.set_defaults(project=None, package=None, json=False)
    verb = _verbs(parser, "verb")

    index = verb("index", "Bring the index up to date.")
    index.add_argument("path", nargs="?", metavar="PATH", help="the project, as with --project")
    index.add_argument("--embed", action="store_true", help="also compute the vectors for semantic search")

    search = verb("search", "Find code by name, words or meaning, or lines by text or pattern.")
    search.add_argument("query", nargs="*", metavar="QUERY", help="none lists all")
    search.add_argument("--type", choices=get_args(EntityType))
    search.add_argument("--mode", choices=get_args(SearchMode), default="keyword")
    search.add_argument("--source", action="store_true", help="show the code too")
    _path(search)
    _paging(search, 10)

    relations = verb("relations", "List the calls, imports and inheritance around an entity.")
    relations.add_argument("entity", metavar="ENTITY", help=_ENTITY)
    relations.add_argument("--direction", choices=get_args(Direction), default="both")
    relations.add_argument("--type", choices=get_args(RelationType))
    relations.add_argument("--depth", type=int, default=1, metavar="N", help="how many steps to follow")
    _paging(relations, None)

    for listing in (search, relations):
        listing.add_argument("--format", choices=["text"], help="the compact lines that a model gets")

    verb("overview", "Say what this project is: its parts, entry points, central code and notes.")

    impact = verb("impact", "Show what a change reaches, and which tests to run.")
    impact.add_argument(
        "targets",
        nargs="*",
        metavar="TARGET",
        help="entities or git ranges; by default the uncommitted changes",
    )
    impact.add_argument("--pytest", action="store_true", help="print only the tests, as pytest takes them")

    unused = verb("unused", "List the functions and classes that nothing reaches.")
    _path(unused)
    _paging(unused, None)

    _notes(verb("notes", "List, write and look after notes."))

    trace = verb("trace", "Run a command, and add the calls that it makes to the graph.")
    trace.add_argument("command", nargs=REMAINDER, metavar="-- COMMAND")

    export = verb("export", "Write the graph to a file.")
    _output_file(export)
    export.add_argument("--format", choices=("graphml", "json", "html"), help="by default, the file's suffix")

    forget = verb("forget", "Archive expired notes, and hold memory to its budget.")
    forget.add_argument("--dry-run", action="store_true", help="only say what would be forgotten")

    verb("status", "Show what is indexed and skipped, what is remembered, and where code is sent.")

    add_options(verb("serve", "Serve the five tools over MCP.", json=False))
    return parser


def _notes(parser: ArgumentParser) -> None:
    action = _verbs(parser, "action")

    listing = action("list", "List notes, newest first. The word `list` may be left out.")
    listing.add_argument("entity", nargs="?", metavar="ENTITY", help=_ENTITY)
    listing.add_argument("--search", default="", metavar="WORDS", help="only those with all these words")
    listing.add_argument("--archived", action="store_true", help="the archived notes instead")
    listing.add_argument("--stale", action="store_true", help="only those whose code has changed or gone")
    _paging(listing, None)

    add = action("add", "Save a note.")
    add.add_argument("entity", metavar="ENTITY", help=_ENTITY)
    add.add_argument("text", nargs="+", metavar="TEXT")
    add.add_argument("--source", choices=get_args(NoteSource), default="user")

    edit = action("edit", "Replace a note's text, which also clears `stale`.")
    edit.add_argument("id", metavar="ID")
    edit.add_argument("text", nargs="+", metavar="TEXT")

    move = action("move", "Put a note on another entity.")
    move.add_argument("id", metavar="ID")
    move.add_argument("entity", metavar="ENTITY", help=_ENTITY)

    for name, summary in (
        ("confirm", "Say that stale notes still hold."),
        ("pin", "Keep notes from being forgotten."),
        ("unpin", "Let notes be forgotten."),
        ("archive", "Put notes away."),
    ):
        action(name, summary).add_argument("ids", nargs="+", metavar="ID")

    for name, summary in (
        ("restore", "Bring archived notes back."),
        ("purge", "Delete archived notes for good."),
    ):
        archived = action(name, summary)
        archived.add_argument("ids", nargs="*", metavar="ID")
        archived.add_argument("--all", action="store_true", help="every archived note")

    _output_file(action("export", "Write all notes as JSON lines."))
    action("import", "Merge in the notes of an export.").add_argument("file", metavar="FILE")


def _verbs(parser: ArgumentParser, name: str) -> Callable[..., ArgumentParser]:
    """A function that adds a verb, with the options that all verbs have."""
    verbs = parser.add_subparsers(dest=name, metavar=name.upper(), required=True)

    def add(verb: str, summary: str, *, json: bool = True) -> ArgumentParser:
        # With no default of their own, they may stand before or after an action of `notes`.
        child = verbs.add_parser(verb, help=summary, description=summary)
        child.add_argument(
            "--project", default=SUPPRESS, metavar="PATH", help="by default, the one around you"
        )
        child.add_argument("--package", default=SUPPRESS, metavar="NAME", help="an installed library instead")
        if json:
            child.add_argument("--json", action="store_true", default=SUPPRESS, help="answer in JSON")
        return child

    return add


def _output_file(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--force", action="store_true", help="replace the file, whatever it holds")


def _path(parser: ArgumentParser) -> None:
    parser.add_argument("--path", dest="within", metavar="PATH", help="only this file, folder or glob")


def _paging(parser: ArgumentParser, limit: int | None) -> None:
    parser.add_argument("--limit", type=int, default=limit, metavar="N", help=f"{limit or 'all'} by default")
    parser.add_argument("--offset", type=int, default=0, metavar="N", help="how many to pass over")
