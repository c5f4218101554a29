"""Resources for a chat: the project's notes, the brief on a question or a task, and the check of an answer.

They are no tools, since the client asks for them and not the model. Each takes one request, where the tools
would take one for every name.
"""

from dataclasses import asdict
from urllib.parse import parse_qs, urlsplit

from atlas_memory.atlas import Atlas
from atlas_memory.errors import SettingsError
from atlas_memory.memory.notes import live_notes
from atlas_memory.model import Entity, ids
from atlas_memory.model.arguments import MAX_QUERY_CHARACTERS
from atlas_memory.model.records import PROJECT
from atlas_memory.queries.excerpts import range_name
from atlas_memory.queries.rows import Record

MAX_NOTES = 200
TEMPLATES = {
    "notes": ("atlas://notes", "The notes on the project as a whole, the pinned and the newest first"),
    "signatures": ("atlas://signatures{?task,name*}", "How to call the code that a task or a name leads to"),
    "brief": ("atlas://brief{?question,topic*}", "What the code says on a question"),
    "check": (
        "atlas://check{?answer,shown*,known*}",
        "The code that an answer names, and what contradicts it",
    ),
}


def read(atlas: Atlas, uri: str) -> Record:
    """Only the notes come while the index is behind, as facts from it could be false."""
    from atlas_memory.briefing.brief import brief, note_text
    from atlas_memory.briefing.check import Check
    from atlas_memory.briefing.signatures import signatures

    address = urlsplit(uri)
    given = parse_qs(address.query)
    if address.scheme != "atlas" or address.netloc not in TEMPLATES:
        raise SettingsError(f"There is no resource {uri!r:.80}.")
    if address.netloc == "notes":
        atlas._memory.sync()
        notes = sorted(live_notes(atlas._memory, PROJECT.id), key=lambda note: not note.pinned)
        return {"notes": [note_text(note) for note in notes[:MAX_NOTES]]}
    if atlas._freshen():
        return {}
    if address.netloc == "signatures":
        task = "".join(given.get("task", ()))[:MAX_QUERY_CHARACTERS]
        return {"rows": list(map(asdict, signatures(atlas._queries, task, given.get("name", ()))))}
    if address.netloc == "brief":
        question = "".join(given.get("question", ()))[:MAX_QUERY_CHARACTERS]
        return asdict(brief(atlas._queries, question, given.get("topic", ())))
    check = Check(atlas._queries, set(given.get("shown", ())), set(given.get("known", ())))
    found = check("".join(given.get("answer", ())))
    places = {id: _place(entity) for id, entity in found.cited.items()}
    return {"places": places, "doubts": list(found.doubts.values())}


def _place(entity: Entity) -> str:
    if not (ids.is_definition(entity.id) and entity.line_start):
        return entity.id
    return f"{range_name(ids.path_of(entity.id), entity.cell)}:{entity.line_start}"
