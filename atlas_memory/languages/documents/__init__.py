"""Documents. Each format finds its headings and its code, from which `sections` makes the entities."""

from atlas_memory.languages.outline import Outline
from atlas_memory.languages.standalone import Standalone


class Markdown(Standalone):
    name = "markdown"
    suffixes: tuple[str, ...] = (".md", ".markdown", ".qmd", ".mdx")

    def outline(self, text: str, found: Outline) -> None:
        from atlas_memory.languages.documents import markdown, sections

        sections.add(markdown.parse(found.lines), found, 1, len(found.lines))


class ReStructuredText(Standalone):
    name = "rst"
    suffixes: tuple[str, ...] = (".rst",)

    def outline(self, text: str, found: Outline) -> None:
        from atlas_memory.languages.documents import rst, sections

        sections.add(rst.parse(found.lines), found, 1, len(found.lines))
