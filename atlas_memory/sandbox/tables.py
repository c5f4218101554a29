"""The graph in bulk, from which tables.js answers a script's calls without asking us.

A table holds only what is asked for by exact id. The rest, and a graph too large to send, stay calls.
"""

import json
from collections import defaultdict
from itertools import count

from atlas_memory.garbage import collection_paused
from atlas_memory.memory.traces import Observed
from atlas_memory.model import Relation, ids
from atlas_memory.queries.rows import entity_record
from atlas_memory.sandbox.runner import Table
from atlas_memory.storage import relation_table
from atlas_memory.storage.index import Index

MAX_TABLE_BYTES = 40_000_000  # about. They come out of the script's memory
BYTES_PER_RELATION = 48
LEAST_BYTES_PER_ENTITY = 150


@collection_paused()
def relations_table(index: Index, observed: Observed) -> Table:
    """Each relation is a row of numbers, which point into `entities` and `kinds`. Empty if too large."""
    with index.reading() as connection:
        relations, id_bytes = relation_table.size(connection)
        if id_bytes + (relations + len(observed.relations)) * BYTES_PER_RELATION > MAX_TABLE_BYTES:
            return {}
        places = {id: place for place, id in enumerate(relation_table.entity_ids(connection))}
        rows = {ids.of_relation(*row[:3]): row for row in relation_table.rows(connection)}
    stored = len(rows)
    for each in (each for each in observed.relations if each.type == "calls"):
        for id in (each.from_id, each.to_id):  # it may have left the index since the script began
            places.setdefault(id, len(places))
        row = rows.setdefault(
            each.id,
            (each.from_id, each.to_id, each.type, each.confidence, each.line, each.cell, _more_sites(each)),
        )
        if row[3] == "inferred":
            rows[each.id] = (*row[:3], each.confidence, *row[4:])
    # A kind is a type, a confidence, and whether only a trace knows the relation, which then comes last.
    kinds: defaultdict[tuple[str, str, bool], int] = defaultdict(count().__next__)
    return {
        "id": [int(id, 16) for id in rows],
        "from": [places[row[0]] for row in rows.values()],
        "to": [places[row[1]] for row in rows.values()],
        "kind": [kinds[row[2], row[3], place >= stored] for place, row in enumerate(rows.values())],
        "line": [row[4] or 0 for row in rows.values()],
        "cell": [row[5] or 0 for row in rows.values()],
        "more": [row[6] or 0 for row in rows.values()],
        "kinds": list(kinds),
        "entities": list(places),
        "names": list(map(ids.name_of, places)),
    }


def _more_sites(relation: Relation) -> str | None:
    return json.dumps(relation.sites[1:]) if relation.lines[1:] else None


@collection_paused()
def entities_table(index: Index) -> Table:
    """The id and the JSON of as many entities as there is room for."""
    records, room = {}, MAX_TABLE_BYTES // 2  # a script that gets entities mostly has the relations too
    for entity in index.entities(limit=room // LEAST_BYTES_PER_ENTITY):
        record = json.dumps(entity_record(entity))
        if (room := room - len(entity.id) - len(record)) < 0:
            break
        records[entity.id] = record
    return {"id": list(records), "record": list(records.values())}
