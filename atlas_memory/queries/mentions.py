"""Looking up what the names mean that one file has for another's entities."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, partial

from atlas_memory.languages.base import Site
from atlas_memory.model import Relation, RelationType, mentions
from atlas_memory.storage import references
from atlas_memory.storage.index import Index

NOT_MEANT_BY_A_NAME = ("setting", "section", "rule")  # `lr` in prose is a word before it is one file's key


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
        if kind == "file":
            with index.reading() as connection:
                found = [text] if index.get(text) or references.exists(connection, text) else []
        else:
            fitting = index.exported_as(text) if kind == "import" else index.fitting(text)
            found = [each.id for each in fitting if each.path and each.type not in NOT_MEANT_BY_A_NAME]
        # `of` could not find a name that an import has changed, and both directions must agree.
        if len(found) == 1 and target.startswith(mentions.start(mentions.word_of(found[0]))):
            return found[0]
    return None
