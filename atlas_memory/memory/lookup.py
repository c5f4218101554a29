"""Finding an entity by id or name, also by a former one, or when only its notes remain."""

from atlas_memory.errors import EntityLookupError
from atlas_memory.memory import entity_names, legacy
from atlas_memory.memory.memory import Memory
from atlas_memory.memory.placement import Place, PlacedNote, View
from atlas_memory.model import Entity, ids
from atlas_memory.model.arguments import MAX_NAME_CHARACTERS, checked_text
from atlas_memory.model.records import PROJECT


def find(memory: Memory, id_or_name: str) -> Entity:
    """The entity meant by an id, past or present, or by a name. It may be one that is gone."""
    text = checked_text("entity_id", id_or_name, MAX_NAME_CHARACTERS).strip()
    if entity := memory.index.get(text):
        return entity
    if text in (PROJECT.id, "./", "/", str(memory.root)):
        return PROJECT
    text = entity_names.normalized(text, memory.root) or text
    if entity := memory.index.get(text) or entity_names.at_line(memory.index, text):
        return entity
    view = memory.view()
    if place := view.by_former_id.get(text):
        return _entity_at(memory, view, place)
    if entity := legacy.resolve(text, memory.index, memory.root):
        return entity
    try:
        return memory.index.find(text)
    except EntityLookupError:
        if entity := _once_named(memory, view, text):
            return entity
        if "." in text and (entity := entity_names.inherited(memory.index, text)):
            return entity
        if text.casefold().removeprefix("the ") in (PROJECT.name, memory.root.name.casefold()):
            return PROJECT
        raise


def _once_named(memory: Memory, view: View, name: str) -> Entity | None:
    """The one entity with notes that had this name before it was renamed or deleted."""
    endings = (*ids.endings(name), f"/{name}")
    living = (*memory.index.named(name), *memory.index.named(name.rpartition(".")[2]))
    if any(entity.id.endswith(endings) for entity in living):
        return None  # it was refused for being ambiguous
    past = view.by_former_id | {placed.place.entity_id: placed.place for placed in view.orphans}
    places = {place.entity_id: place for id, place in past.items() if id.endswith(endings)}
    return _entity_at(memory, view, places.popitem()[1]) if len(places) == 1 else None


def _entity_at(memory: Memory, view: View, place: Place) -> Entity:
    if place.entity_id == PROJECT.id:
        return PROJECT
    return memory.index.get(place.entity_id) or _gone(view.by_entity[place.entity_id][0])


def _gone(placed: PlacedNote) -> Entity:
    entity_id = placed.place.entity_id
    return Entity(
        entity_id, ids.name_of(entity_id), ids.path_of(entity_id), placed.note.entity_type, gone=True
    )
