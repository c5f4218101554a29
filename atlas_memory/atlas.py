"""The Python API. The server, the `atlas` command and the magics are fronts for it."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast, overload

from atlas_memory.config import Settings
from atlas_memory.errors import EntityLookupError
from atlas_memory.indexing.freshness import Freshness, open_index
from atlas_memory.indexing.indexer import IndexReport
from atlas_memory.memory import entity_names
from atlas_memory.memory.forgetting import ForgetReport, forget, forget_on_timer
from atlas_memory.memory.notes import Notes, add_note, read_notes
from atlas_memory.memory.traces import TraceReport
from atlas_memory.model import (
    Clock,
    Direction,
    Entity,
    EntityType,
    Match,
    NoteSource,
    Observation,
    Page,
    Progress,
    Relation,
    RelationType,
    Row,
    SearchMode,
)
from atlas_memory.model.arguments import check_paging, page
from atlas_memory.model.kinds import ExactMode, RankedMode
from atlas_memory.queries import references
from atlas_memory.queries.finding import Finder
from atlas_memory.queries.graph import CodeGraph
from atlas_memory.queries.lookups import Queries
from atlas_memory.storage.sqlite import check_sqlite

if TYPE_CHECKING:
    from atlas_memory.export import ExportFormat
    from atlas_memory.queries.impact import Impact
    from atlas_memory.queries.overview import Overview


class Atlas:
    """The graph and the notes of a project, or of an installed package. Any thread may use it.

    Settings come from the environment, or from keywords of the same names in lower case. Unless
    AUTO_INDEX is off, every answer reflects what was saved before the call. Wherever an entity is
    asked for, its id or a unique name will do.
    """

    def __init__(
        self,
        project: str | os.PathLike[str] | None = None,
        *,
        package: str | None = None,
        clock: Clock = time.time,
        **settings: Any,
    ) -> None:
        check_sqlite()
        settings = {"project_root": project, "atlas_package": package} | settings
        self.settings = chosen = Settings(**settings)
        self._index = open_index(chosen)
        self._queries = Queries(chosen, self._index, clock)
        self._memory = self._queries.memory
        self._freshness = Freshness(chosen, self._index, on_change=self._place_notes)
        self._finder = Finder(self._queries, self._freshness.all_files)
        self._closed = threading.Event()
        self.notes = Notes(self._memory, self._freshen)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        package = self.settings.atlas_package
        return f"Atlas(package={package!r})" if package else f"Atlas({str(self.settings.project_root)!r})"

    def close(self) -> None:
        self._closed.set()
        self._freshness.close()
        self._queries.close()
        self._index.close()

    def index(self, on_progress: Progress | None = None) -> IndexReport:
        """Make the index match the files, reading only those that changed."""
        return self._freshness.refresh(on_progress)

    def run_in_background(self, hold: float) -> None:
        """Index and forget on threads of their own, as a server does.

        From now on a call waits for indexing `hold` seconds at most, and then says that it is partial.
        """
        self._freshness.move_to_background(hold)
        forget_on_timer(self.forget, self.settings.forgetting_every_minutes, until=self._closed)

    def embed(self, on_progress: Progress | None = None) -> None:
        """Compute the vectors for semantic search now, and not in the background at its first use."""
        self._freshen()
        self._queries.searcher.embed(on_progress)

    @overload
    def search(
        self,
        query: str,
        *,
        entity_type: EntityType | None = None,
        mode: RankedMode = "keyword",
        limit: int = 10,
        offset: int = 0,
        include_source: bool = False,
        path: str | None = None,
    ) -> Page[Entity]: ...

    @overload
    def search(
        self, query: str, *, mode: ExactMode, limit: int = 10, offset: int = 0, path: str | None = None
    ) -> Page[Match]: ...

    def search(
        self,
        query: str,
        *,
        entity_type: EntityType | None = None,
        mode: SearchMode = "keyword",
        limit: int = 10,
        offset: int = 0,
        include_source: bool = False,
        path: str | None = None,
    ) -> Page[Entity] | Page[Match]:
        """The best matches first. An empty query lists all, and `file.py:10-20` gives those lines.

        The modes `text` and `regex` find lines in any text file. `path` is a file, a folder or a glob.
        """
        with self._answering(relations=False) as notices:
            found = self._finder.search(
                query, entity_type, mode, limit, offset, path, include_source=include_source
            )
        found.notices[:0] = self._qualified(Page[Entity](), notices).notices
        return found

    def overview(self) -> "Overview":
        """What this project is, in a page of text: its notes, parts, entry points and central code."""
        from atlas_memory.queries.questions import overview_of

        with self._answering() as notices:
            return overview_of(self._queries).with_notices(notices)

    def impact(self, *targets: str | Sequence[str]) -> "Impact":
        """What a change reaches. A target is an entity or a git range; with none, the uncommitted changes."""
        from atlas_memory.queries.questions import impact_of

        listed = [
            each for given in targets for each in (given if isinstance(given, list | tuple) else [given])
        ]
        with self._answering() as notices:
            found = impact_of(self._queries, cast(list[str], listed))
        found.notices[:0] = notices
        return found

    def unused(self, *, path: str | None = None, limit: int | None = None, offset: int = 0) -> Page[Entity]:
        """The functions and classes that nothing reaches, but for tests, entry points, exports and hooks."""
        from atlas_memory.queries.questions import unused_in

        check_paging(limit, offset)
        with self._answering() as notices:
            return self._qualified(page(unused_in(self._queries, path), limit, offset), notices)

    def entity(self, id_or_name: str, *, include_source: bool = False) -> Entity:
        with self._answering(relations=False):
            entity = self._queries.find(id_or_name)
        return self._queries.with_source(entity) if include_source else entity

    def relations(
        self,
        entity: str,
        *,
        direction: Direction = "both",
        relation_type: RelationType | None = None,
        limit: int | None = None,
        offset: int = 0,
        depth: int = 1,
    ) -> Page[Relation]:
        """The relations within `depth` steps, the nearest first, those seen by tracing among them.

        `uses` comes only when asked for. `entity` may also be an attribute, or a library's function.
        """
        check_paging(limit, offset)
        with self._answering() as notices:
            found = self._queries.subject(entity)
            if found.gone or self._index.get(found.id):
                self._memory.use.record([found.id])
            relations = self._queries.relations(found.id, direction, relation_type, depth)
        if inner := entity_names.namesake_within(self._index, entity, found):
            notices.append(f"This is the {found.type} {found.id}. For the {inner.type}, give {inner.id}.")
        if found.gone:
            notices.append(f"The code of {found.id} is gone. Only its notes remain.")
        if direction != "out" and relation_type in (None, "calls"):
            notices += references.caller_notices(self._index, found, relations)
        return self._qualified(page(relations, limit, offset), notices)

    def observations(
        self, entity: str | None = None, *, limit: int | None = 10, offset: int = 0, within: bool = False
    ) -> Page[Observation]:
        """The notes on an entity, or all notes, newest first. Reading a note restarts its age.

        `within` adds the notes on what a package, file, class or function holds.
        """
        with self._answering() as notices:
            found = None if entity is None else self._use(entity)
            notes = read_notes(self._memory, found, limit, offset, within=within)
        return self._qualified(notes, notices)

    def observe(self, entity: str, content: str, source: NoteSource = "user") -> Observation:
        """Save a note. The entity `.` is the project as a whole. One from a `user` starts pinned."""
        with self._answering():
            return add_note(self._memory, self._queries.find(entity), content, source)

    def forget(self, dry_run: bool = False) -> ForgetReport:
        """Archive the notes that have expired, and hold memory to its budget."""
        self._freshen()
        return forget(self._memory, self.settings, dry_run=dry_run)

    def exec_code(self, code: str) -> dict[str, Any]:
        """Run the body of an async JavaScript function that sees the database as `mem`."""
        from atlas_memory.sandbox import run_code
        from atlas_memory.sandbox.mem import Mem

        notices, mem = self._freshen(), Mem(self._queries, self._finder)
        answer: dict[str, Any] = dict(run_code(code, mem.functions()))
        if notices := list(dict.fromkeys(notices + mem.notices)):
            answer["notices"] = notices
        return answer

    @contextmanager
    def trace(self) -> Iterator[TraceReport]:
        """Add the calls made in the block to the graph, even if it fails. Its end fills in the report."""
        from atlas_memory.languages.python.tracing.tracer import Tracer

        report, tracer = TraceReport(), Tracer(self.settings.source_root, self.settings.atlas_package)
        self._freshen()
        before = self._memory.traces.versions()
        try:
            with tracer:
                yield report
        finally:
            self._freshen()
            stored = self._memory.traces.add(tracer.calls, before, self._memory.now())
            report.observed, report.added = stored.observed, stored.added

    def trace_command(self, argv: Sequence[str]) -> tuple[int, TraceReport]:
        """Run a command, and add the calls of every Python that it starts. Gives its exit code too."""
        from atlas_memory.languages.python.tracing.tracer import trace_command

        self._freshen()
        before = self._memory.traces.versions()
        code, calls = trace_command(self.settings.source_root, self.settings.atlas_package, argv)
        self._freshen()
        return code, self._memory.traces.add(calls, before, self._memory.now())

    def graph(self, entity: str | None = None, *, depth: int = 1) -> CodeGraph:
        """A networkx.MultiDiGraph of everything, or of what lies within `depth` steps of an entity."""
        with self._answering():
            if entity is None:
                return self._queries.graph()
            return self._queries.neighbourhood(self._queries.subject(entity), depth)

    @property
    def generation(self) -> object:
        """A value that changes whenever the graph does."""
        self._freshen()
        return self._index.generation, self._memory.observed().revision

    def export(
        self, path: str | os.PathLike[str], format: "ExportFormat | None" = None, *, force: bool = False
    ) -> None:
        """Write the graph as GraphML, JSON or an HTML page. Without a format, the suffix decides.

        Only an empty file or an earlier export is replaced, unless `force` is given.
        """
        from atlas_memory.export import export_graph

        export_graph(self.graph(), Path(path).expanduser(), format, force=force)

    def status(self) -> dict[str, Any]:
        """What is indexed and what was left out, what is remembered, and where code is sent."""
        notices = self._freshen()
        observed, notes = self._memory.observed(), self._memory.view().notes
        live = [placed for placed in notes if not placed.note.archived]
        remarks = self._memory.hints() + self._memory.copy_problems()
        return {
            "project": self.settings.atlas_package or str(self.settings.project_root),
            "index_path": str(self.settings.index_path),
            "memory_db_path": str(self.settings.memory_db_path),
            **self._index.stats(),
            "observed_relations": len(observed.relations),
            "notes": len(live),
            "stale_notes": sum(placed.stale for placed in live),
            "archived_notes": len(notes) - len(live),
            "embeddings": self._queries.searcher.status(),
            "problems": self._index.problems(),
            "notices": self._qualified(Page(notices=remarks), notices).notices,
        }

    def _freshen(self, *, relations: bool = True) -> list[str]:
        """Bring the index and the notes up to date. Gives what an answer must say of that."""
        notices = self._freshness.ensure(relations=relations)
        self._memory.sync()
        return notices

    def _place_notes(self) -> None:
        """Notes follow a series of small changes better than their sum, so they are placed after each."""
        self._memory.sync()
        self._memory.view()

    @contextmanager
    def _answering(self, *, relations: bool = True) -> Iterator[list[str]]:
        """Freshen, and let a name that is not found say so too if the index is behind."""
        notices = self._freshen(relations=relations)
        try:
            yield notices
        except EntityLookupError as error:
            if notices:
                raise EntityLookupError(" ".join([*notices, str(error)])) from None
            raise

    def _qualified(self, rows: Page[Row], notices: list[str]) -> Page[Row]:
        rows.notices[:0] = filter(None, [*notices, self._memory.problem()])
        return rows

    def _relations_of(self, entity: Entity) -> tuple[list[Relation], str | None]:
        """For an entity just found, with what is said of unplaced calls. It is not counted as a use."""
        return self._queries.relations(entity.id, "both"), references.unplaced_notice(self._index, entity)

    def _completions(self, start: str) -> list[str]:
        """Names for Tab, from the index as it stands."""
        return entity_names.completions(self._index, start)

    def _use(self, id_or_name: str) -> Entity:
        entity = self._queries.find(id_or_name)
        self._memory.use.record([entity.id])
        return entity
