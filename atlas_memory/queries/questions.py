"""The entry points of the overview, of impact and of unused code."""

import re
from collections.abc import Sequence

from atlas_memory.errors import EntityLookupError, SettingsError
from atlas_memory.memory.notes import live_notes
from atlas_memory.model import Entity
from atlas_memory.model.arguments import MAX_NAME_CHARACTERS, checked_text
from atlas_memory.model.places import under
from atlas_memory.model.records import PROJECT
from atlas_memory.queries import changes, impact, overview, unused
from atlas_memory.queries.lookups import Queries


def overview_of(queries: Queries) -> overview.Overview:
    name = queries.settings.atlas_package or queries.settings.project_root.name
    return overview.overview(queries.usage(), name, live_notes(queries.memory, PROJECT.id))


def unused_in(queries: Queries, path: str | None) -> list[Entity]:
    found = unused.unused(usage := queries.usage())
    paths = set(under(checked_text("path", path or "", MAX_NAME_CHARACTERS), list(usage.in_file)))
    if path and not paths:
        raise EntityLookupError(f"No indexed file fits the path {path!r:.80}.")
    return [entity for entity in found if entity.path in paths]


def impact_of(queries: Queries, targets: Sequence[str]) -> impact.Impact:
    """Each target is an entity or a git range. With none, the uncommitted changes."""
    usage, changed = queries.usage(), changes.Changed([], [], [])
    for target in [checked_text("target", each, MAX_NAME_CHARACTERS).strip() for each in targets] or [""]:
        if entity := _entity(queries, target):
            held = (
                [id for id in usage.entities if id.startswith(entity.id)] if entity.id.endswith("/") else None
            )
            changed.edited.extend(held or usage.within(entity.id))
        else:
            found = changes.changes(
                queries.settings, target or None, usage.entities, lambda path: any(usage.readers(path))
            )
            for whole, part in zip(changed, found, strict=True):
                whole.extend(part)
    return impact.impact(usage, changed, live_notes(queries.memory))


def _entity(queries: Queries, target: str) -> Entity | None:
    """None for a git range. A name that is both, as `main` may be, means the entity."""
    root = queries.settings.source_root
    if not target or (".." in target and changes.is_revision(root, target)):
        return None
    try:
        found = queries.subject(target)
    except EntityLookupError as error:
        if changes.is_revision(root, target):
            return None
        if re.search(r"\.\.|[~^]|^HEAD", target):
            raise SettingsError(
                f"{target!r:.80} is neither an entity nor a range that git knows here."
            ) from error
        raise
    return None if found == PROJECT else found
