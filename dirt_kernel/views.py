"""Results that show as text in a terminal and as HTML in a notebook."""

from collections.abc import Callable, Iterable, Mapping
from html import escape
from typing import Any, TypeVar

from dirt_kernel import markup

Row = TypeVar("Row")


class Message(str):
    """A sentence or two for the user, shown without quotes."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return markup.line(self)


class Line:
    """One line of text, which keeps any links that `markup` has in it."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __repr__(self) -> str:
        return str(self._text)

    def _repr_html_(self) -> str:
        return markup.line(self._text)


class Listing(markup.Code):
    """Source code or a log, shown as it is."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return markup.code(self)


class Source(Listing):
    """Python code, in colour."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return markup.python(self)


class Link:
    """A web address for the user to open, with a sentence on what it is for."""

    def __init__(self, text: str, url: str) -> None:
        self._text, self.url = text, url

    def __repr__(self) -> str:
        return f"{self._text}\n{self.url}"

    def _repr_html_(self) -> str:
        target = f'href="{escape(self.url)}" target="_blank" rel="noopener noreferrer"'
        return f"{markup.line(self._text)}<a {target}>{markup.line(self.url.partition('?')[0])}</a>"


class Stack:
    """Views, one below the other."""

    def __init__(self, *views: Any) -> None:
        self._views = views

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self._views))

    def _repr_html_(self) -> str:
        return "".join(view._repr_html_() for view in self._views)


class Record(dict[str, Any]):
    """Facts by name, as keys or attributes, that show as `view` does."""

    def __init__(self, facts: Mapping[str, Any], view: Any) -> None:
        super().__init__(facts)
        self._view = view

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __repr__(self) -> str:
        return repr(self._view)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        return str(self._view._repr_html_())


class Table(list[Row]):
    """A list of real objects that shows as a table. `columns` maps each heading to its cell."""

    def __init__(
        self,
        rows: Iterable[Row],
        columns: Mapping[str, Callable[[Row], Any]],
        *,
        empty: str = "Nothing to show.",
        notes: Iterable[str] = (),
    ) -> None:
        super().__init__(rows)
        self._columns = columns
        self.notes = [*notes] if self else [empty, *notes]

    def _cells(self) -> list[list[str]]:
        values = ([cell(row) for cell in self._columns.values()] for row in self)
        return [[v if isinstance(v, str) else "" if v is None else str(v) for v in row] for row in values]

    def __repr__(self) -> str:
        rows = [list(self._columns), *self._cells()] if self else []
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, *self.notes])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))  # IPython would print any list as a list

    def _repr_html_(self) -> str:
        grid = markup.table(list(self._columns), self._cells()) if self else ""
        return grid + "".join(markup.line(note, markup.MUTED) for note in self.notes)


def brief(text: str | None, width: int = 100) -> str:
    """The first paragraph of a text, on one line of a table."""
    line = " ".join((text or "").strip().partition("\n\n")[0][: width * 4].split())
    return line if len(line) <= width else f"{line[: width - 1]}…"
