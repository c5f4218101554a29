"""Relations given only on request (uses, reads, writes, outside calls), and unplaced calls."""

from collections.abc import Iterable

from atlas_memory.errors import EntityLookupError
from atlas_memory.languages import PYTHON, language_of
from atlas_memory.model import Direction, Entity, Relation, RelationType, ids
from atlas_memory.model.kinds import ENTITY_KINDS
from atlas_memory.queries import lineage, mentions
from atlas_memory.storage import references
from atlas_memory.storage.index import Index

MAX_PLACES = 8
MAX_CANDIDATES = 8
CONSTRUCTORS = ("__init__", "__new__")


def relations(index: Index, id: str, direction: Direction, type: RelationType | None) -> list[Relation]:
    """Outgoing ones first, then incoming. With no `type`, of every type."""
    with index.reading() as connection:
        found = [] if direction == "in" else mentions.resolved(index, references.starting_at(connection, id))
        found += [] if direction == "out" else references.to(connection, id) + mentions.of(index, id)
        if direction != "out" and type in (None, *references.FLOWS):
            found += lineage.fitting(index, id)
    wanted = (each for each in found if type in (None, each.type))
    return sorted(wanted, key=lambda each: (each.from_id != id, each.from_id, each.cell or 0, each.line or 0))


def target(index: Index, name: str, observed: Iterable[Relation] = ()) -> Entity | None:
    """What a name means that is no entity's: a data file, an attribute of instances, a library's function."""
    file = lineage.file(index, name, observed)
    if file and ("/" in name or any(each.to_id == file.id for each in lineage.flows(index))):
        return file
    return _dotted(index, name) or file


def _dotted(index: Index, name: str) -> Entity | None:
    owner, _, last = name.strip().removesuffix("()").rpartition(".")
    if not owner:
        return None
    try:
        holder = index.find(owner)
    except EntityLookupError:
        holder = None
    if holder and holder.type == "class":
        return _attribute(index, holder, last)
    return None if holder and holder.path else _outside(index, f"{owner}.{last}")


def caller_notices(index: Index, entity: Entity, listed: list[Relation]) -> list[str]:
    """What keeps a short list of callers from reading as "nobody uses this"."""
    notices = [unplaced_notice(index, entity)]
    if not any(each.to_id == entity.id and each.type != "depends_on" for each in listed):
        users = len({each.from_id for each in relations(index, entity.id, "in", "uses")})
        notices.append(
            f"It is used in {users} place{'s' * (users > 1)}, which the relation type `uses` lists."
            if users
            else None
        )
    return list(filter(None, notices))


def unplaced_notice(index: Index, entity: Entity) -> str | None:
    name = ids.name_of(ids.holder_of(entity.id)) if entity.name in CONSTRUCTORS else entity.name
    with index.reading() as connection:
        found = references.unplaced(connection, name)
    # Python may call into any language, but no other calls Python by name.
    places = [
        each for each in found if language_of(each[0]) in (None, PYTHON, language_of(entity.path or ""))
    ]
    if not places or not ENTITY_KINDS[entity.type].is_code:
        return None
    listed = [
        f"{path}:{line}" + (f" in cell {cell}" if cell else "") for path, (cell, line) in places[:MAX_PLACES]
    ]
    rest = f" and {len(places) - MAX_PLACES} more" if places[MAX_PLACES:] else ""
    calls = "1 call" if len(places) == 1 else f"{len(places)} calls"
    return (
        f"{calls} of the name {name} could not be placed, and may mean this one: {', '.join(listed)}{rest}."
    )


def _attribute(index: Index, holder: Entity, name: str) -> Entity | None:
    classes = [holder.id]
    with index.reading() as connection:
        for each in classes:
            if references.exists(connection, id := ids.member(each, name)):
                return Entity(id, name, ids.path_of(id), "variable")
            classes += [
                base.to_id for base in index.relations(each, "out", "extends") if base.to_id not in classes
            ]
    return None


def _outside(index: Index, name: str) -> Entity | None:
    """`np.linalg.svd` and `linalg.svd` will do for `numpy.linalg.svd`."""
    package, _, rest = name.partition(".")
    imported = index.get(package)
    if imported and not imported.path:
        return _function(name)
    with index.reading() as connection:
        for ending in (name, rest):
            found = [
                id for id in references.targets_ending(connection, f".{ending}") if not ids.is_definition(id)
            ]
            if len(found) > 1 and ending == name:
                raise EntityLookupError(
                    f"{name!r} fits several functions. Give one: {', '.join(found[:MAX_CANDIDATES])}"
                )
            if len(found) == 1 and (
                ending == name or _abbreviates(package, found[0].removesuffix(f".{rest}"))
            ):
                return _function(found[0])
    return None


def _function(dotted_name: str) -> Entity:
    return Entity(dotted_name, dotted_name.rpartition(".")[2], None, "function")


def _abbreviates(short: str, long: str) -> bool:
    letters = iter(long)
    return all(letter in letters for letter in short.lower())
