"""A notebook's Markdown cells, as sections. Their links are stored beside the facts of its code."""

import marshal
from collections.abc import Iterator, Mapping

from atlas_memory.languages import is_notebook
from atlas_memory.languages.base import Changes, DamagedError, Extraction, Links, Source, State, Stored
from atlas_memory.languages.outline import Outline

OPENING_WORDS = 8  # name the text that has no heading


def with_sections(path: str, source: Source, code: Extraction) -> Extraction:
    if not is_notebook(path):
        return code
    from atlas_memory.languages.documents import markdown, sections

    prose = Source.of_cells(dict(source.prose))
    found, taken = Outline(path, prose), {each.entity.id for each in code.entities}
    for (_, text), (_, first) in zip(source.prose, prose.cells, strict=True):
        lines = text.split("\n")
        document = markdown.parse(lines, first)
        start, opening = next((pair for pair in enumerate(lines, first) if pair[1].strip()), (first, ""))
        if not document.headings or document.headings[0].line > start:
            title = " ".join(markdown.plain(opening).lstrip("-> ").split()[:OPENING_WORDS]) or "Text"
            document.headings.insert(0, sections.Heading(start, 7, title))
        sections.add(document, found, first, first + len(lines) - 1, taken)
    links = found.links()
    facts = marshal.dumps((code.facts, links.edges, links.references))
    return Extraction(code.entities + found.described()[1:], facts, code.problem or found.problem)


def code_only(changes: Changes, stored: Stored) -> tuple[Changes, Stored]:
    """What the resolver is to see."""

    def code(path: str, data: bytes) -> bytes:
        return _unpacked(path, data)[0] if is_notebook(path) else data

    def each(facts: Mapping[str, bytes]) -> dict[str, bytes]:
        return {path: code(path, data) for path, data in facts.items()}

    return (
        changes._replace(before=each(changes.before), after=each(changes.after)),
        stored._replace(facts=lambda path: (data := stored.facts(path)) and code(path, data)),
    )


def with_links(results: Iterator[Links | State], changes: Changes, stored: Stored) -> Iterator[Links | State]:
    for result in results:
        if isinstance(result, Links) and is_notebook(result.path):
            _, prose = _unpacked(
                result.path, changes.after.get(result.path) or stored.facts(result.path) or b""
            )
            result.edges.update(prose.edges)
            result.references.update(prose.references)
        yield result


def _unpacked(path: str, data: bytes) -> tuple[bytes, Links]:
    try:
        code, edges, references = marshal.loads(data)
    except (EOFError, TypeError, ValueError) as error:
        raise DamagedError from error
    return code, Links(path, edges, references, {}, 0, set())
