"""Building an entity's search terms. This runs once for each entity of a first index."""

from functools import lru_cache

from atlas_memory.languages import PYTHON, language_of, without_suffix
from atlas_memory.model import Entity, ids
from atlas_memory.model.places import is_supporting
from atlas_memory.search.words import parts, terms, whole_name
from atlas_memory.storage.keywords import SUPPORTING

SUMMARY_CHARACTERS = 300
PASSAGE_CHARACTERS = 400  # the time to embed a project grows with this


def document(entity: Entity, body: str) -> tuple[str, ...]:
    """The terms of an entity's name, scope, summary and remaining text, then the passage to embed.

    `body` is the entity's own source, without the definitions nested in it.
    """
    name = entity.name
    if entity.type == "file" and language_of(name) is PYTHON:  # `train` does not name train.yaml
        name = without_suffix(name)
    place, dotted_name = ids.split(entity.id)
    owner = dotted_name.rpartition(".")[0]
    docstring = entity.docstring or ""
    summary = docstring.partition("\n\n")[0][:SUMMARY_CHARACTERS]
    name_terms, name_words = _name(name)
    scope_terms, scope_words = _scope(place, owner)
    # A model of English places prose better than prose mixed with code.
    passage = (
        f"{name_words} ({entity.type} in {scope_words}). {(docstring or body)[: 2 * PASSAGE_CHARACTERS]}"
    )
    return (
        name_terms,
        scope_terms,
        terms(summary),
        terms(body if body.count('"""') > 1 else f"{body} {docstring}"),
        " ".join(passage.split())[:PASSAGE_CHARACTERS].encode(errors="replace").decode(),
    )


@lru_cache(4096)
def _name(name: str) -> tuple[str, str]:
    return f"{whole_name(name)} {terms(name)}", " ".join(parts(name))


@lru_cache(256)
def _scope(place: str, owner: str) -> tuple[str, str]:
    scope = f"{place.removesuffix('.py').removesuffix('__init__')} {owner}"
    mark = f" {SUPPORTING}" if is_supporting(place) else ""
    return terms(scope) + mark, " ".join(parts(scope))
