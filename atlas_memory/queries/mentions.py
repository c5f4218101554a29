"""Resolving mentions, the names that one file uses for another's entities."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, partial

from atlas_memory.languages.base import Site
from atlas_memory.model import Entity, Relation, RelationType, ids, mentions
from atlas_memory.model.places import is_supporting
from atlas_memory.storage import references
from atlas_memory.storage.index import NO_CODE, Index


def resolved(index: Index, relations: Iterable[Relation]) -> list[Relation]:
    """The same relations, with each mention replaced by what it means, or left out if that is nothing."""
    meaning = cache(partial(_meaning, index))
    found: list[Relation] = []
    sites: defaultdict[tuple[str, str, RelationType], set[Site]] = defaultdict(set)
    with index.reading():
        for each in relations:
            if not each.to_id.startswith((mentions.MENTION, mentions.OFFER)):
                found.append(each)
            elif (id := meaning(each.to_id)) and id != each.from_id:
                sites[each.from_id, id, each.type].update(each.sites)
    return found + [Relation.at(*edge, "resolved", sorted(places)) for edge, places in sites.items()]


def of(index: Index, id: str) -> list[Relation]:
    """The mentions of one entity."""
    with index.reading() as connection:
        alike = references.to_any_starting(connection, mentions.start(mentions.word_of(id)))
        return [each for each in resolved(index, alike) if each.to_id == id]


def everything(index: Index) -> list[Relation]:
    with index.reading() as connection:
        return resolved(index, references.to_any_starting(connection, mentions.MENTION))


def _meaning(index: Index, target: str) -> str | None:
    for kind, text in mentions.names_in(target):
        found = _fitting(index, kind, text)
        # `of` could not find a name that an import has changed, and both directions must agree.
        if len(found) == 1 and target.startswith(mentions.start(mentions.word_of(found[0]))):
            return found[0]
    return None


def _fitting(index: Index, kind: mentions.NameKind, text: str) -> list[str]:
    if kind == "file":
        if entity := index.get(text):
            return [text] if _can_be_meant(entity) else []
        with index.reading() as connection:
            return [text] if references.exists(connection, text) else []
    last = text.rpartition(".")[2]
    if kind == "import":
        # Most names are a library's, and it is cheaper to see that than to follow imports.
        fitting = index.exported_as(text) if index.named(last) or index.named(f"{last}.py") else []
    elif "." in text:
        fitting = index.fitting(text)
    else:
        fitting = [each for each in index.named(text) if _can_be_meant(each)]
        if len(fitting) == 1 and not _is_known_by_name(fitting[0], is_word=kind == "word"):
            return []
    return [each.id for each in fitting if _can_be_meant(each)]


def _can_be_meant(entity: Entity) -> bool:
    """`lr` in prose is a word before it is one file's key."""
    return bool(entity.path) and entity.type not in NO_CODE


def _is_known_by_name(entity: Entity, *, is_word: bool) -> bool:
    """Whether its name alone would bring it to a reader's mind. A variable's is as likely a parameter's."""
    if is_word and entity.name.islower() and is_supporting(entity.path or ""):
        return False
    if entity.type == "variable":
        return entity.name.isupper() and "." not in ids.qualified_name_of(entity.id)
    return not is_word or (ids.is_definition(entity.id) and "." not in ids.qualified_name_of(entity.id))
