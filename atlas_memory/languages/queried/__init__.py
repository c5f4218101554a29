"""Languages that are each described by one tree-sitter query file. Their grammars are optional."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import find_spec

from atlas_memory.languages.grammars import cure
from atlas_memory.languages.outline import Outline
from atlas_memory.languages.queried.fixed_form import as_free_form
from atlas_memory.languages.standalone import Standalone


@dataclass
class Queried(Standalone):
    name: str
    suffixes: tuple[str, ...]
    module: str  # of the grammar
    queries: tuple[str, ...]  # files beside this one. `definitions` lists what they capture
    function: str = "language"
    ignores_case: bool = False
    prepare: Callable[[str], str] = str  # rewrites the text for the grammar, line for line

    def size_problem(self, path: str, size: int, max_bytes: int) -> str | None:
        """Discovery asks this in each scan, so the file is read once its grammar is there."""
        if not find_spec(self.module):
            return f"its grammar is not installed; {cure(self.module)}"
        return super().size_problem(path, size, max_bytes)

    def outline(self, text: str, found: Outline) -> None:
        from atlas_memory.languages.queried.definitions import add_definitions

        add_definitions(self, self.prepare(text), found)


_TYPED = ("javascript", "typescript")
_FREE_FORM = (".f90", ".f95", ".f03", ".f08", ".F90", ".F95", ".F03", ".F08")
_FORTRAN = Queried("fortran", _FREE_FORM, "tree_sitter_fortran", ("fortran",), ignores_case=True)
QUERIED = (
    Queried("javascript", (".js", ".jsx", ".mjs", ".cjs"), "tree_sitter_javascript", ("javascript",)),
    Queried("typescript", (".ts", ".mts", ".cts"), "tree_sitter_typescript", _TYPED, "language_typescript"),
    Queried("tsx", (".tsx",), "tree_sitter_typescript", _TYPED, "language_tsx"),
    Queried("rust", (".rs",), "tree_sitter_rust", ("rust",)),
    Queried("julia", (".jl",), "tree_sitter_julia", ("julia",)),
    _FORTRAN,
    replace(_FORTRAN, name="fortran77", suffixes=(".f", ".F", ".for", ".f77"), prepare=as_free_form),
)
