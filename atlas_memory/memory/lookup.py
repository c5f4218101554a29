"""Entities by the ids that they once had, and those that only their notes remember."""

from atlas_memory.arguments import MAX_NAME_CHARACTERS, checked_text
from atlas_memory.errors import EntityLookupError
from atlas_memory.memory import legacy, spellings
from atlas_memory.memory.following import name_of
from atlas_memory.memory.memory import Memory
from atlas_memory.memory.placement import PlacedNote
from atlas_memory.model import Entity


def find(memory: Memory, id_or_name: str) -> Entity:
    """The entity meant by an id, past or present, or by a name. It may be one that is gone."""
    text = checked_text("entity_id", id_or_name, MAX_NAME_CHARACTERS).strip()
    if entity := memory.index.get(text):
        return entity
    text = spellings.tidied(text, memory.root) or text
    if entity := memory.index.get(text) or spellings.at_line(memory.index, text):
        return entity
    view = memory.view()
    if place := view.by_former_id.get(text):
        return memory.index.get(place.entity_id) or _gone(view.by_entity[place.entity_id][0])
    if entity := legacy.resolve(text, memory.index, memory.root):
        return entity
    try:
        return memory.index.find(text)
    except EntityLookupError:
        gone = {_gone(placed) for placed in view.orphans}
        named = [entity for entity in gone if entity.id.endswith((f"::{text}", f".{text}", f"/{text}"))]
        # A name that living code still bears was refused for being ambiguous.
        if len(named) == 1 and not memory.index.named(text):
            return named[0]
        if "." in text and (entity := spellings.inherited(memory.index, text)):
            return entity
        raise


def _gone(placed: PlacedNote) -> Entity:
    entity_id = placed.place.entity_id
    return Entity(
        entity_id, name_of(entity_id), entity_id.partition("::")[0], placed.note.entity_type, gone=True
    )
