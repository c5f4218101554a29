"""A widget's scripts and style sheets, in the two strings that anywidget takes."""

import json
from pathlib import Path

_THEME = Path(__file__).with_name("theme.css")
# The browser loads each file as an ES module of its own. A number stands for an earlier module's address.
_LOADER = """
const addresses = [];
for (const pieces of %s) {
  const source = pieces.map((piece) => (typeof piece === "number" ? addresses[piece] : piece)).join('"');
  addresses.push(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
}
export default (await import(addresses.at(-1))).default;
addresses.forEach(URL.revokeObjectURL);
"""

_Pieces = list[str | Path]  # a file's text, split at its quotes, with a path for each relative address


def script(entry: Path) -> str:
    files = _with_imports(entry.resolve())
    order = list(files)
    modules = [[order.index(each) if isinstance(each, Path) else each for each in files[f]] for f in order]
    return _LOADER % json.dumps(modules)


def styles(entry: Path) -> str:
    """The theme comes first, so the browser skips the `@import` rules, whose sheets are here already."""
    return "\n".join(file.read_text(encoding="utf-8") for file in (_THEME, *_with_imports(entry.resolve())))


def _with_imports(file: Path) -> dict[Path, _Pieces]:
    """A file, after all that it imports."""
    pieces: _Pieces = [
        (file.parent / text).resolve()
        if text.startswith(("./", "../")) and text.endswith(file.suffix)
        else text
        for text in file.read_text(encoding="utf-8").split('"')
    ]
    files: dict[Path, _Pieces] = {}
    for piece in pieces:
        if isinstance(piece, Path):
            files |= _with_imports(piece)
    return files | {file: pieces}
