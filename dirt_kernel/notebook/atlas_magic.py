"""The verbs of `%atlas`. They use Atlas in the kernel, on the same files as the built-in server."""

import ast
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display

from atlas_memory.config import CONFIG_FILE, find_project
from atlas_memory.errors import EntityLookupError, StorageError
from atlas_memory.model import (
    Direction,
    Entity,
    EntityType,
    Match,
    NoteSource,
    Observation,
    Relation,
    RelationType,
    SearchMode,
)
from dirt_kernel.config import ATLAS_SERVER, atlas_server
from dirt_kernel.errors import ArgumentError, DirtError
from dirt_kernel.notebook import atlas_views
from dirt_kernel.notebook.lines import words
from dirt_kernel.notebook.progress import ProgressBar
from dirt_kernel.notebook.references import name_of, unaliased
from dirt_kernel.notebook.verbs import Magic, Prose, Reference
from dirt_kernel.views import Listing, Message, Record, Table
from dirt_kernel.workbench import get_workbench

if TYPE_CHECKING:
    from atlas_memory import Atlas
    from atlas_memory.queries.graph import CodeGraph
    from dirt_kernel.notebook.widgets.explorer import Explorer

Target = tuple[Path, str | None]  # a project, and the installed package that stands in for its code


class AtlasMagic(Magic):
    """Index, search and explore a project, and keep notes on it."""

    name, default_verb = "atlas", "status"
    guesses: ClassVar[dict[str, str]] = {
        "callers": "%atlas relations ENTITY --direction in --type calls",
        "callees": "%atlas relations ENTITY --direction out --type calls",
        "grep": "%atlas search TEXT --mode text",
        **dict.fromkeys(("find", "query", "list"), "%atlas search WORDS"),
        **dict.fromkeys(("source", "view", "get", "info"), "%atlas show ENTITY"),
        **dict.fromkeys(("ask", "who", "what", "why", "how", "where"), "%mcp ask QUESTION"),
        **dict.fromkeys(("delete", "remove", "forget"), "%atlas archive-note ID"),
        "edit": "%atlas edit-note ID TEXT",
        "move": "%atlas move-note ID ENTITY",
        "restore": "%atlas restore-note ID",
        "import": "%atlas import-notes FILE",
    }

    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__()
        self._shell = shell
        self._target: Target | None = None
        self._opened: dict[Target, Atlas] = {}  # an explorer may still show an earlier target

    def index(self, path: str | None = None, *, package: str | None = None, embed: bool = False) -> Record:
        """Index the project, a folder or an installed library, and move the built-in server to it."""
        if path and package:
            raise ArgumentError("Give a folder or --package, not both.")
        bench, project = get_workbench(), self._project()
        target = (Path(path).expanduser().resolve() if path else project, package)
        if not target[0].is_dir():
            raise ArgumentError(f"{path} is not a folder. For an installed library, use --package NAME.")
        atlas = self._open(target)
        with ProgressBar() as bar:
            report = atlas.index(bar.count)
            if embed:
                atlas.embed(bar.count)
        self._target = target
        is_builtin = bench.configs[ATLAS_SERVER].builtin
        if is_builtin:
            bench.configure([atlas_server(*target)])
        what, is_part = package or path or "the project", project in target[0].parents
        return atlas_views.indexed(report, what, server_follows=is_builtin, is_part=is_part)

    def search(
        self,
        *query: str,
        mode: SearchMode = "keyword",
        type: EntityType | None = None,
        limit: int = 10,
        offset: int = 0,
        source: bool = False,
        path: str | None = None,
    ) -> Table[Entity] | Table[Match]:
        """Find code by name or by topic, or lines with --mode text or regex. With no query, list all."""
        atlas, text = self._atlas(), " ".join(query)
        if mode == "text" or mode == "regex":
            return atlas_views.matches(
                atlas, atlas.search(text, mode=mode, limit=limit, offset=offset, path=path), offset
            )
        found = atlas.search(
            text, entity_type=type, mode=mode, limit=limit, offset=offset, include_source=source, path=path
        )
        return atlas_views.entities(atlas, found, offset, with_source=source)

    def overview(self) -> Record:
        """What this project is: its notes, parts, entry points and central code."""
        atlas = self._atlas()
        return atlas_views.overview(atlas, atlas.overview())

    def impact(self, *targets: Reference) -> Record:
        """What a change to entities, or a git range, reaches. By default, the uncommitted changes."""
        atlas = self._atlas()
        return atlas_views.impact(atlas, atlas.impact([self._subject(target) for target in targets]))

    def unused(self, *, path: str | None = None, limit: int = 50, offset: int = 0) -> Table[Entity]:
        """The functions and classes that nothing reaches."""
        atlas = self._atlas()
        found = atlas.unused(path=path, limit=limit, offset=offset)
        return atlas_views.entities(atlas, found, offset, with_source=False)

    def show(self, entity: Reference) -> Record:
        """An entity's source, with the notes on it and within it."""
        atlas, found = self._atlas(), self._id(entity)
        return atlas_views.shown(
            atlas,
            atlas.entity(found, include_source=True),
            atlas.observations(found, limit=None, within=True),
        )

    def relations(
        self,
        entity: Reference,
        *,
        direction: Direction = "both",
        type: RelationType | None = None,
        depth: int = 1,
        limit: int = 20,
        offset: int = 0,
    ) -> Table[Relation]:
        """What an entity calls, imports, extends or uses, and what does so to it."""
        atlas = self._atlas()
        found = atlas.relations(
            self._subject(entity),
            direction=direction,
            relation_type=type,
            depth=depth,
            limit=limit,
            offset=offset,
        )
        return atlas_views.relations(atlas, found, offset)

    def note(
        self, entity: Reference, text: Prose | None = None, *, source: NoteSource = "user", body: str = ""
    ) -> Record:
        """Save a note on an entity, or on `.` for the project. With %%atlas, the cell's body is the note."""
        atlas, found, content = self._atlas(), self._id(entity), self._text(text, body)
        # Cells are run again and again, which must not pile up copies or undo an archiving.
        for note in (*atlas.notes.search(entity=found), *atlas.notes.search(entity=found, archived=True)):
            if (note.entity_id, note.content, note.source) == (found, content, source):
                return atlas_views.already_saved(note)
        return atlas_views.saved(atlas.observe(found, content, source))

    def notes(
        self,
        entity: Reference | None = None,
        *,
        search: str = "",
        stale: bool = False,
        archived: bool = False,
        limit: int = 10,
        offset: int = 0,
    ) -> Table[Observation]:
        """The notes on an entity and within it, or all notes, newest first."""
        atlas, found = self._atlas(), None if entity is None else self._id(entity)
        if is_filtered := bool(search or stale or archived):
            page = atlas.notes.search(
                search, entity=found, stale=stale, archived=archived, limit=limit, offset=offset
            )
        else:
            page = atlas.observations(found, limit=limit, offset=offset, within=True)
        return atlas_views.notes(atlas, page, offset, is_filtered=is_filtered)

    def edit_note(self, id: str, text: Prose | None = None, *, body: str = "") -> Record:
        """Replace a note's text. Without a text, say that a stale note still holds."""
        notes, content = self._atlas().notes, self._text(text, body)
        return atlas_views.saved(notes.edit(id, content) if content else notes.confirm(id))

    def archive_note(self, id: str) -> Message:
        """Put a note away. It is not deleted."""
        note = self._atlas().notes.archive(id)
        return Message(f"Archived the note on {note.entity_id}. `%atlas restore-note {id}` brings it back.")

    def restore_note(self, id: str | None = None, *, all: bool = False) -> Message:
        """Bring an archived note back, or all of them."""
        if bool(id) == all:
            raise ArgumentError("Give a note's id, or --all for every archived note.")
        notes = self._atlas().notes
        if id:
            return Message(f"Restored the note on {notes.restore(id).entity_id}.")
        return Message(f"Restored {atlas_views.counted(notes.restore_all(), 'note')}.")

    def move_note(self, id: str, entity: Reference) -> Record:
        """Put a note on another entity."""
        return atlas_views.moved(self._atlas().notes.move(id, self._id(entity)))

    def export_notes(self, file: str, *, force: bool = False) -> Message:
        """Write all notes as JSON lines, to be committed. --force replaces a file whatever it holds."""
        count = self._atlas().notes.export(file, force=force)
        return Message(f"Wrote {atlas_views.counted(count, 'note')} to {file}.")

    def export(self, file: str, *, force: bool = False) -> Message:
        """Write the graph as an HTML page, GraphML or JSON, by the file's suffix."""
        self._atlas().export(file, force=force)
        return Message(f"Wrote {file}.")

    def import_notes(self, file: str) -> Record:
        """Merge in the notes of an export."""
        return atlas_views.imported(self._atlas().notes.import_(file))

    def js(self, *, body: str) -> Record:
        """Run JavaScript over the whole database, which it sees as `mem`."""
        answer = self._atlas().exec_code(body)
        if not answer["success"]:
            if answer.get("logs"):
                display(Listing("\n".join(answer["logs"])))
            raise DirtError(" ".join(f"{answer['error']} {answer['hint']}".split()))
        return atlas_views.script_answer(answer)

    def graph(self, entity: Reference | None = None, *, depth: int = 1) -> "CodeGraph":
        """A networkx.MultiDiGraph of everything, or of what lies near an entity."""
        atlas, found = self._atlas(), None if entity is None else self._id(entity)
        return atlas_views.displayable(atlas.graph(found, depth=depth))

    def explore(self, entity: Reference | None = None) -> "Explorer":
        """The explorer: a map of the code, and a view of one entity's callers and callees."""
        from dirt_kernel.notebook.widgets.explorer import Explorer

        return Explorer(self._atlas(), get_workbench(), None if entity is None else self._id(entity))

    def trace(self, *, body: str) -> Record:
        """Run the cell, and add the calls that it makes to the graph."""
        shell, source = self._shell, self._shell.transform_cell(body)
        filename = shell.compile.cache(source, shell.execution_count, raw_code=body)
        tree = ast.parse(source, filename)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        value, spaces = None, (shell.user_global_ns, shell.user_ns)
        with self._atlas().trace() as report:
            exec(compile(tree, filename, "exec"), *spaces)
            if isinstance(last, ast.Expr):
                value = eval(compile(ast.Expression(last.value), filename, "eval"), *spaces)
        if value is not None:
            display(value)
        return atlas_views.traced(report)

    def status(self) -> Record:
        """What is indexed and what was left out, what is remembered, and where code is sent."""
        return atlas_views.status(self._atlas().status())

    def _id(self, entity: Reference) -> str:
        return self._open(self._current).entity(self._name(entity)).id

    def _subject(self, entity: Reference) -> str:
        """It may also be an attribute, a library's function, a data file or a git range."""
        try:
            return self._name(entity)
        except EntityLookupError:
            return name_of(entity)

    def _name(self, entity: Reference) -> str:
        """What the index calls so comes first, and then what the notebook does."""
        atlas, name = self._open(self._current), name_of(entity)
        try:
            atlas.entity(name)
        except EntityLookupError:
            for other in (unaliased(name, self.scope.variables), os.path.abspath(name)):  # noqa: PTH100
                with suppress(EntityLookupError):
                    return atlas.entity(other).id
            raise
        return name

    def _references(self, start: str) -> list[str]:
        # Only from an index that is open: Tab must not set off a first indexing.
        atlas = self._opened.get(self._current)
        return atlas._completions(start) if atlas else []

    def _text(self, text: Prose | None, body: str) -> str:
        line = text or ""
        if (first := next(words(line), None)) and first.quoted and not first.key and first.end == len(line):
            line = first.value
        return f"{self.scope.prose(line)}\n{body}".strip()

    @property
    def _current(self) -> Target:
        return self._target or (self._project(), None)

    def _project(self) -> Path:
        """Dirt's project, or the one around it if only an mcp_config.json marks that."""
        project = get_workbench().project
        is_configured = (project / CONFIG_FILE).exists() and not os.environ.get("PROJECT_ROOT")
        return find_project(project) if is_configured else project

    def _atlas(self) -> "Atlas":
        atlas = self._open(self._current)
        if atlas.settings.indexes_unasked:
            # The verb would do this anyway, but in silence. It also words a fault of the disk.
            with ProgressBar() as bar, suppress(StorageError):
                atlas.index(bar.count)
        return atlas

    def _open(self, target: Target) -> "Atlas":
        from atlas_memory import Atlas

        if target not in self._opened:
            self._opened[target] = Atlas(target[0], package=target[1])
        return self._opened[target]

    def _close(self) -> None:
        while self._opened:
            self._opened.popitem()[1].close()
