"""What each verb of the `atlas` command does."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from textwrap import indent
from typing import Any

from atlas_memory.atlas import Atlas
from atlas_memory.cli.output import answer, counted, progress, remark, rows, say
from atlas_memory.errors import EmbeddingError, SettingsError, StorageError
from atlas_memory.model import Entity, Match, Observation, Relation, ids
from atlas_memory.queries.excerpts import range_name
from atlas_memory.queries.rows import entity_record, note_day, relation_places
from atlas_memory.queries.text import note_lines
from atlas_memory.server import tools
from atlas_memory.server.options import serve


def run(options: Namespace) -> int:
    if options.verb == "serve":
        serve(options)
        return 0
    project = getattr(options, "path", None) or options.project
    with Atlas(project, package=options.package) as atlas:
        if options.verb != "index" and atlas.settings.indexes_unasked:
            # The verb would do it anyway, but in silence. It also says what failed.
            with progress() as report, suppress(StorageError):
                atlas.index(report)
        return _VERBS[options.verb](atlas, options) or 0


def _index(atlas: Atlas, options: Namespace) -> None:
    with progress() as on_progress:
        report = atlas.index(on_progress)
        if options.embed:
            atlas.embed(on_progress)
    text = (
        f"{counted(report.files, 'file')} ({report.changed:,} changed), {counted(report.entities, 'entity')}"
        f" and {counted(report.relations, 'relation')} in {report.seconds:.1f} s."
    )
    if report.skipped or report.partial:
        text += f"\n{report.skipped} skipped and {report.partial} partial: `atlas status` lists them."
    answer(report, text, options.json)
    for hint in atlas._memory.hints() if report.changed else ():  # as after a clone or a pull
        remark(hint)


def _search(atlas: Atlas, options: Namespace) -> None:
    if options.mode in ("semantic", "hybrid"):
        # This process would be gone before a background thread had finished.
        with progress() as on_progress, suppress(EmbeddingError):  # the search then says what failed
            atlas.embed(on_progress)
    arguments = {"query": " ".join(options.query), "mode": options.mode, "path": options.within}
    arguments |= {"entity_type": options.type, "include_source": options.source} | _paging(options)
    if options.format:
        say(*tools.call(atlas, "search_entities", arguments | {"format": options.format}))
    else:
        rows(atlas.search(**arguments), _row_text, options.offset, options.json)


def _relations(atlas: Atlas, options: Namespace) -> None:
    arguments = {"direction": options.direction, "relation_type": options.type, "depth": options.depth}
    arguments |= _paging(options)
    if options.format:
        say(
            *tools.call(
                atlas, "get_relations", arguments | {"entity_id": options.entity, "format": options.format}
            )
        )
    else:
        rows(atlas.relations(options.entity, **arguments), _relation_text, options.offset, options.json)


def _overview(atlas: Atlas, options: Namespace) -> None:
    overview = atlas.overview()
    answer({"about": overview.about, **overview.sections}, overview, options.json)


def _impact(atlas: Atlas, options: Namespace) -> None:
    impact = atlas.impact(*options.targets)
    answer(impact, "\n".join(impact.pytest) if options.pytest else impact.text(at_least=50), options.json)
    if options.pytest and not impact.pytest:
        remark("No test is known to reach the change.")


def _unused(atlas: Atlas, options: Namespace) -> None:
    rows(atlas.unused(path=options.within, **_paging(options)), _row_text, options.offset, options.json)


def _paging(options: Namespace) -> dict[str, Any]:
    return {"limit": options.limit, "offset": options.offset}


def _notes(atlas: Atlas, options: Namespace) -> None:
    notes, as_json = atlas.notes, options.json
    match options.action:
        case "list":
            found = notes.search(
                options.search,
                entity=options.entity,
                archived=options.archived,
                stale=options.stale,
                limit=options.limit,
                offset=options.offset,
            )
            rows(found, _note_text, options.offset, as_json)
        case "add":
            note = atlas.observe(options.entity, " ".join(options.text), options.source)
            answer(note, _note_text(note), as_json)
        case "edit":
            note = notes.edit(options.id, " ".join(options.text))
            answer(note, _note_text(note), as_json)
        case "move":
            note = notes.move(options.id, options.entity)
            answer(note, _note_text(note), as_json)
        case "purge" | "restore" as action if bool(options.ids) == options.all:
            raise SettingsError(f"Name the notes to {action}, or give --all for every archived one.")
        case "restore" if options.all:
            count = notes.restore_all()
            answer({"restored": count}, f"Restored {counted(count, 'note')}.", as_json)
        case "purge":
            count = notes.purge(*options.ids)
            answer({"purged": count}, f"Purged {counted(count, 'note')}.", as_json)
        case "export":
            count = notes.export(options.file, force=options.force)
            answer({"exported": count}, f"Wrote {counted(count, 'note')} to {options.file}.", as_json)
        case "import":
            done = notes.import_(options.file)
            answer(done, done.summary, as_json)
        case change:
            changed = [getattr(notes, change)(id) for id in options.ids]
            answer(changed, "\n".join(map(_note_text, changed)), as_json)


def _trace(atlas: Atlas, options: Namespace) -> int:
    """Exits as the command did, so that it can stand in for `pytest` in a script."""
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    code, report = atlas.trace_command(command)
    answer(
        report, f"Observed {counted(report.observed, 'call')}, {report.added} new to the graph.", options.json
    )
    if code:
        remark(f"The command exited with {code}.")
    return code


def _export(atlas: Atlas, options: Namespace) -> None:
    atlas.export(options.file, options.format, force=options.force)
    answer({"file": options.file}, f"Wrote {options.file}.", options.json)


def _forget(atlas: Atlas, options: Namespace) -> None:
    report = atlas.forget(options.dry_run)
    archived = {*report.expired, *report.evicted}
    lines = [
        _note_text(note) for note in atlas.notes.search(archived=not options.dry_run) if note.id in archived
    ]
    archive, forget = ("Would archive", "forget") if options.dry_run else ("Archived", "forgot")
    lines.append(
        f"{archive} {counted(len(archived), 'note')} ({len(report.expired)} expired)"
        f" and {forget} {counted(len(report.forgotten), 'entity')} over the budget."
    )
    answer(report, "\n".join(lines), options.json)


def _status(atlas: Atlas, options: Namespace) -> None:
    status = atlas.status()
    lines = []
    for name, value in status.items():
        label = name.replace("_", " ")
        if isinstance(value, dict | list):
            items = [f"{key}: {text}" for key, text in value.items()] if isinstance(value, dict) else value
            lines += [f"{label}:", *(f"  {item}" for item in items)] if items else []
        else:
            lines.append(f"{label}: {value}")
    answer(status, "\n".join(lines), options.json)


def _row_text(row: Entity | Match) -> str:
    if isinstance(row, Match):
        first = f"{range_name(row.path, row.cell)}:{row.line}: {row.text}"
        first += f"  ({ids.qualified_name_of(row.id)})" if ids.is_definition(row.id) else ""
    else:
        first = _entity_text(row)
    return "\n    ".join([first, *note_lines(row.notes)])


def _entity_text(entity: Entity) -> str:
    cell = f"cell {entity.cell}" if entity.cell else ""
    line = (
        "gone; its notes remain" if entity.gone else f"line {entity.line_start}" if entity.line_start else ""
    )
    heading = f"{entity.id}  ({', '.join(filter(None, [entity.type, cell, line]))})"
    detail = entity.source or entity_record(entity).get("docstring")
    return f"{heading}\n{indent(detail, '    ')}" if detail else heading


def _relation_text(relation: Relation) -> str:
    marks = ", ".join(filter(None, [relation.confidence, relation_places(relation)]))
    return f"{relation.from_id}  {relation.type}  {relation.to_id}  ({marks})"


def _note_text(note: Observation) -> str:
    states = (state for state in ("pinned", "stale", "archived") if getattr(note, state))
    marks = filter(None, [note.source, note.author, note_day(note), *states])
    return f"{note.id}  {note.entity_id}  ({', '.join(marks)})\n{indent(note.content, '    ')}"


_VERBS: dict[str, Callable[[Atlas, Namespace], int | None]] = {
    "index": _index,
    "search": _search,
    "relations": _relations,
    "overview": _overview,
    "impact": _impact,
    "unused": _unused,
    "notes": _notes,
    "trace": _trace,
    "export": _export,
    "forget": _forget,
    "status": _status,
}
