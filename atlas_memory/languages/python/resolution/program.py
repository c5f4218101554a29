"""The base queries, which read the facts directly. `edits` knows which of them an edit touches."""

from atlas_memory.languages.python.facts import UNBOUND, Binding, Outline
from atlas_memory.languages.python.paths import ANY, Term
from atlas_memory.languages.python.resolution.project import Project
from atlas_memory.languages.python.resolution.queries import Memos, query
from atlas_memory.languages.python.steps import Access, load_steps


class Program(Memos):
    def __init__(self, project: Project) -> None:
        super().__init__()
        self.project = project

    @query
    def outline(self, id: str) -> Outline:
        return self.project.definition(id).outline

    @query
    def binding(self, scope: str, name: str) -> Binding:
        return self.project.definition(scope).names.get(name, UNBOUND)

    @query
    def bindings(self, scope: str) -> list[tuple[str, Binding]]:
        """In the order of the source."""
        return list(self.project.definition(scope).names.items())

    @query
    def path(self, scope: str, name: str) -> Term:
        """What a variable, or a function's RESULT, holds if it is a path."""
        return self.project.definition(scope).paths.get(name, ANY)

    @query
    def accesses(self, id: str) -> tuple[Access, ...]:
        return tuple(step for step in load_steps(self.project.definition(id).body) if type(step) is Access)

    @query
    def exists(self, path: str) -> bool:
        """Of a source file, or of a folder above one."""
        return path in self.project.paths or path in self.project.folders

    @query
    def is_module_name(self, name: str) -> bool:
        """Whether a file or folder anywhere could be imported by this name."""
        return name in self.project.module_names

    @query
    def owners(self, name: str) -> frozenset[str]:
        """The classes that bind a name."""
        return frozenset(self.project.tables.owners[name])

    @query
    def near_owners(self, name: str) -> frozenset[str]:
        """The same, for a query about a class that heeds only those that share a descendant with it.

        So a new `__init__` does not put every constructor call in doubt.
        """
        return frozenset(self.project.tables.owners[name])

    @query
    def namesakes(self, plain_name: str) -> frozenset[str]:
        return frozenset(self.project.tables.namesakes[plain_name])

    @query
    def bases(self, id: str) -> tuple[str, ...]:
        """The direct bases that the project defines."""
        return self.project.tables.bases[id]

    @query
    def direct_outside_bases(self, id: str) -> frozenset[str]:
        return frozenset(self.project.tables.outside_bases[id])

    @query
    def subclasses(self, id: str) -> frozenset[str]:
        return frozenset(self.project.tables.subclasses[id])
