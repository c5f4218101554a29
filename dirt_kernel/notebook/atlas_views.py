"""How Atlas's answers show in a notebook."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from functools import partial
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any, cast

from atlas_memory.model import Entity, Match, Observation, Page, Relation, Row, ids
from atlas_memory.queries.rows import note_day
from atlas_memory.queries.text import note_lines
from dirt_kernel import markup
from dirt_kernel.notebook.code_links import code_link
from dirt_kernel.servers.results import ToolResult
from dirt_kernel.views import Line, Listing, Message, Record, Source, Stack, Table, brief

if TYPE_CHECKING:
    from atlas_memory import Atlas
    from atlas_memory.indexing.indexer import IndexReport
    from atlas_memory.memory.sharing import ImportReport
    from atlas_memory.memory.traces import TraceReport
    from atlas_memory.queries.graph import CodeGraph
    from atlas_memory.queries.impact import Impact
    from atlas_memory.queries.overview import Overview

MAX_LISTED = 20  # in each table of an impact
_NOTE_STATES = ("stale", "pinned", "archived")
_STALE = "A stale note's code has changed. `%atlas edit-note ID [TEXT]` confirms or rewrites it."


class Links:
    """Links to a project's code. Ids are looked up at once, since a table may outlive its Atlas."""

    def __init__(self, atlas: "Atlas", named: Iterable[str] = ()) -> None:
        self._root = atlas.settings.source_root
        self._entities = {id: atlas._index.get(id) for id in named}

    def id(self, id: str) -> str:
        """For one of the ids that were named."""
        entity = self._entities.get(id)
        return self.entity(entity) if entity else id

    def entity(self, entity: Entity) -> str:
        if entity.gone or not entity.path:
            return entity.id
        return self.place(entity.id, entity.path, entity.line_start, entity.cell)

    def place(self, text: str, path: str, line: int | None, cell: int | None) -> str:
        return code_link(text, self._root / path, line, cell)


def indexed(report: "IndexReport", what: str, *, server_follows: bool, is_part: bool) -> Record:
    lines = [
        f"Indexed {what} in {report.seconds:.1f} s: {report.files:,} files ({report.changed:,} changed), "
        f"{report.entities:,} entities, {report.relations:,} relations."
    ]
    if report.skipped or report.partial:
        lines.append(
            f"{report.skipped} skipped and {report.partial} read in part: `%atlas status` lists them."
        )
    if server_follows:
        lines.append(f"%atlas and the server atlas-memory now work on {what}.")
    else:
        lines.append(f"%atlas now works on {what}. The server atlas-memory stays as your settings have it.")
    if is_part:
        lines.append("This folder keeps notes apart from the project's. `%atlas index` goes back to those.")
    return Record(asdict(report), Message("\n".join(lines)))


def entities(atlas: "Atlas", page: Page[Entity], offset: int, *, with_source: bool) -> Table[Entity]:
    columns: dict[str, Callable[[Entity], Any]] = {
        "id": Links(atlas).entity,
        "type": lambda entity: f"{entity.type} (gone)" if entity.gone else entity.type,
        "line": lambda entity: _place(entity.line_start, entity.cell),
    }
    if with_source:
        columns["source"] = lambda entity: Listing(entity.source or "")
    else:
        columns["summary"] = lambda entity: brief(entity.docstring or entity.signature)
    return _found(page, columns, offset)


def matches(atlas: "Atlas", page: Page[Match], offset: int) -> Table[Match]:
    links = Links(atlas)
    columns: dict[str, Callable[[Match], Any]] = {
        "id": lambda match: links.place(match.id, match.path, match.line, match.cell),
        "line": lambda match: _place(match.line, match.cell),
        "text": lambda match: Listing(match.text),
    }
    return _found(page, columns, offset)


def overview(atlas: "Atlas", page: "Overview") -> Record:
    from atlas_memory.queries.overview import TITLES

    links = Links(atlas, (id for rows in page.sections.values() for id in rows))
    tables = [
        Table(rows.values(), {TITLES[name]: str})
        if name == "notes"
        else Table(rows.items(), {TITLES[name]: lambda row: links.id(row[0]), "": itemgetter(1)})
        for name, rows in page.sections.items()
        if rows
    ]
    return Record({"about": page.about, **page.sections}, Stack(Message(page.about), *tables))


def impact(atlas: "Atlas", found: "Impact") -> Record:
    def table(
        title: str, rows: Sequence[Any], first: Callable[[Any], Any] = str, **more: Any
    ) -> Table[Any] | None:
        rest = [f"{len(rows) - MAX_LISTED:,} more."] if rows[MAX_LISTED:] else []
        return (
            Table(rows[:MAX_LISTED], {f"{title} ({len(rows):,})": first, **more}, notes=rest)
            if rows
            else None
        )

    lists = (
        found.changed,
        [each.id for each in found.code],
        found.notebooks,
        [n.entity_id for n in found.notes],
    )
    link = Links(atlas, (id for listed in lists for id in listed[:MAX_LISTED])).id
    parts = [
        found.remarks and Message("\n".join(found.remarks)),
        table("Changed", found.changed, lambda id: f"{id} (removed)" if id in found.removed else link(id)),
        table("Reaches", found.code, lambda each: link(each.id), through=attrgetter("route")),
        table("Notebooks", found.notebooks, link),
        table("Results out of date", found.results),
        table("Notes that turn stale", found.notes, lambda n: link(n.entity_id), note=attrgetter("content")),
        table("Tests to run", found.pytest),
    ]
    return Record(vars(found), Stack(*filter(None, parts)))


def relations(atlas: "Atlas", page: Page[Relation], offset: int) -> Table[Relation]:
    links = Links(atlas, {id for relation in page for id in (relation.from_id, relation.to_id)})

    def sites(relation: Relation) -> str:
        path = ids.path_of(relation.from_id)
        places = [links.place(str(_place(line, cell)), path, line, cell) for cell, line in relation.sites]
        return markup.joined(", ", places)

    return Table(
        page,
        {
            "from": lambda relation: links.id(relation.from_id),
            "type": lambda relation: relation.type,
            "to": lambda relation: links.id(relation.to_id),
            "confidence": lambda relation: relation.confidence,
            "line": sites,
        },
        empty="No relations.",
        notes=_remarks(page, offset),
    )


def shown(atlas: "Atlas", entity: Entity, its_notes: Page[Observation]) -> Record:
    place = f"cell {entity.cell}, " if entity.cell else ""
    place += f"lines {entity.line_start} to {entity.line_end}" if entity.line_start else ""
    facts = [Links(atlas).entity(entity), entity.type, "its code is gone" if entity.gone else place]
    parts = [
        Line(markup.joined(", ", list(filter(None, facts)))),
        Source(entity.source) if entity.source else Listing(entity.docstring or ""),
        its_notes and notes(atlas, its_notes, 0),
    ]
    return Record({**asdict(entity), "notes": its_notes}, Stack(*filter(None, parts)))


def notes(
    atlas: "Atlas", page: Page[Observation], offset: int, *, is_filtered: bool = False
) -> Table[Observation]:
    links = Links(atlas, {note.entity_id for note in page})
    remarks = [*_remarks(page, offset)]
    if any(note.stale for note in page):
        remarks.append(_STALE)
    return Table(
        page,
        {
            "id": lambda note: note.id,
            "entity": lambda note: links.id(note.entity_id),
            "note": lambda note: note.content,
            "by": lambda note: f"{note.author} ({note.source})" if note.author else note.source,
            "date": note_day,
            "state": lambda note: ", ".join(flag for flag in _NOTE_STATES if getattr(note, flag)),
        },
        empty="No such notes." if is_filtered else "No notes. Add one with `%atlas note ENTITY TEXT`.",
        notes=remarks,
    )


def saved(note: Observation) -> Record:
    return Record(asdict(note), Message(f"Saved a note on {note.entity_id}."))


def moved(note: Observation) -> Record:
    return Record(asdict(note), Message(f"Moved the note to {note.entity_id}."))


def imported(report: "ImportReport") -> Record:
    return Record(asdict(report), Message(report.summary))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def already_saved(note: Observation) -> Record:
    state = ", archived" if note.archived else ", and is stale" if note.stale else ""
    return Record(asdict(note), Message(f"This note is already on {note.entity_id}, as {note.id}{state}."))


def script_answer(answer: dict[str, Any]) -> Record:
    texts = [
        *answer["logs"],
        json.dumps(answer.get("result"), ensure_ascii=False),
        *answer.get("notices", []),
    ]
    return Record(answer, ToolResult([{"type": "text", "text": text} for text in texts]))


def traced(report: "TraceReport") -> Record:
    text = f"Saw {counted(report.observed, 'call')} in the indexed code, {report.added:,} new to the graph."
    return Record(asdict(report), Message(text))


def status(facts: dict[str, Any]) -> Record:
    flat = {**facts, **facts["embeddings"]}.items()
    rows = [(name, value) for name, value in flat if not isinstance(value, dict | list | None)]
    remarks = [*facts["notices"], *(f"{path}: {problem}" for path, problem in facts["problems"].items())]
    return Record(
        facts,
        Table(rows, {"": lambda row: row[0].replace("_", " "), "value": lambda row: row[1]}, notes=remarks),
    )


def displayable(graph: "CodeGraph") -> "CodeGraph":
    """The same plain networkx graph, which now shows a summary of itself."""
    vars(graph)["_repr_mimebundle_"] = partial(_graph_summary, graph)
    return graph


def _graph_summary(graph: "CodeGraph", **_: object) -> dict[str, str]:
    nodes = Counter(node["type"] for node in graph.nodes.values())
    edges = Counter(edge["type"] for *_, edge in graph.edges(data=True))
    text = Message(f"networkx.MultiDiGraph\n{_tally(nodes, 'nodes')}\n{_tally(edges, 'edges')}")
    return {"text/plain": str(text), "text/html": text._repr_html_()}


def _found(page: Page[Row], columns: dict[str, Callable[[Any], Any]], offset: int) -> Table[Row]:
    if any(row.notes for row in cast(list[Entity], page)):
        columns["notes"] = lambda row: "\n".join(note_lines(row.notes))
    return Table(page, columns, empty="Nothing found.", notes=_remarks(page, offset))


def _tally(counts: Counter[Any], noun: str) -> str:
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common())
    return f"{counts.total():,} {noun}: {kinds}" if kinds else f"no {noun}"


def _place(line: int | None, cell: int | None) -> str | int | None:
    return f"{line} in cell {cell}" if line and cell else line


def _remarks(page: Page[Any], offset: int) -> Iterable[str]:
    if page.more:
        yield f"{page.more:,} more. Go on with --offset {offset + len(page)}, or raise --limit."
    yield from page.notices
