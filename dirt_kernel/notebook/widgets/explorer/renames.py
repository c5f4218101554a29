"""Finding an entity again after a rename or a move, by the rules that notes follow."""

from atlas_memory.memory.code_matching import CodeMatcher
from atlas_memory.model import Entity
from atlas_memory.storage.memory import Note, Sighting


class Renames:
    def __init__(self, matcher: CodeMatcher) -> None:
        self._matcher = matcher
        self._seen: dict[str, tuple[Note, Sighting]] = {}

    def remember(self, entity: Entity) -> None:
        """Call it while the entity's code is still there."""
        seen = self._matcher.sight(entity)
        note = Note("", entity.id, entity.type, seen.shape, "", "user", 0, 0, 0, False, rivals=seen.rivals)
        self._seen[entity.id] = note, seen

    def successor(self, id: str) -> str | None:
        if id not in self._seen:
            return None
        note, seen = self._seen[id]
        match = self._matcher.locate(note, [seen])
        return match.entity.id if match else None
