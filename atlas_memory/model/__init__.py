"""Atlas's data model: entities, relations and notes, with their ids and their kinds."""

from atlas_memory.model.kinds import Confidence, Direction, EntityType, NoteSource, RelationType, SearchMode
from atlas_memory.model.records import Clock, Entity, Match, Observation, Page, Progress, Relation, Row

__all__ = [
    "Clock",
    "Confidence",
    "Direction",
    "Entity",
    "EntityType",
    "Match",
    "NoteSource",
    "Observation",
    "Page",
    "Progress",
    "Relation",
    "RelationType",
    "Row",
    "SearchMode",
]
