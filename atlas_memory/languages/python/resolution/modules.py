"""Which file an import means. There is no `sys.path` to consult, so the layout has to tell."""

import sys

from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.project import folder_of, upwards
from atlas_memory.languages.python.resolution.queries import query
from atlas_memory.model import ids


def find_module(program: Program, importer: str, module: str) -> str | None:
    """The file, or the folder of a namespace package, that a module's name leads to."""
    return _find(program, folder_of(ids.path_of(importer)), module)


def submodule(program: Program, package: str, name: str) -> str | None:
    if package.endswith("/") or package.rpartition("/")[2] == "__init__.py":
        return _within(program, package.removesuffix("__init__.py").lstrip("/"), name)
    return None


@query
def package_of(program: Program, path: str) -> str:
    """The outermost package that holds a file, or else the file."""
    packages = [folder for folder in upwards(folder_of(path)) if is_package(program, folder)]
    return packages[-1] if packages else path


@query
def packages_used(program: Program, path: str) -> frozenset[str]:
    """The file's own package and those that it imports from."""
    outline, modules = program.outline(path), [path]
    imported = [each for _, binding in program.bindings(path) for each in binding.imports]
    for module, name in (*imported, *((star, None) for star in outline.star_imports)):
        if found := find_module(program, path, module):
            modules.append((name and submodule(program, found, name)) or found)
    return frozenset(package_of(program, module) for module in modules)


@query
def _find(program: Program, folder: str, module: str) -> str | None:
    name = module.lstrip(".")
    if level := len(module) - len(name):
        above = upwards(folder)
        return _within(program, above[level - 1], name) if level <= len(above) else None
    top, _, rest = name.partition(".")
    if top == program.project.name and is_package(program, "") and not _within(program, "", top):
        return _within(program, "", rest)
    is_standard = top in sys.stdlib_module_names
    namespace = None
    for root in _import_roots(program, folder, is_standard):
        if found := _within(program, root, name):
            if not found.endswith("/"):
                return found
            namespace = namespace or found
        if (first := _within(program, root, top)) and not first.endswith("/"):
            return found
    return None if is_standard else _in_another_project(program, name) or namespace


@query
def _import_roots(program: Program, folder: str, is_standard: bool) -> tuple[str, ...]:
    """Where absolute imports start, nearest first: each folder above that is not a package."""
    projects, above, roots = program.project.projects, upwards(folder), []
    for level, each in enumerate(above):
        if is_standard and any(is_package(program, outer) for outer in above[level:]):
            continue  # `pkg/types.py` does not hide the standard `types`.
        if not each or each in projects or not is_package(program, each):
            roots.append(each)
            if program.exists(f"{each}src/"):
                roots.append(f"{each}src/")
    return tuple(roots)


def _in_another_project(program: Program, name: str) -> str | None:
    """A package of a sibling project is taken to be installed, if only one has that name."""
    roots = [f"{project}{src}" for project in sorted(program.project.projects) for src in ("", "src/")]
    top = name.partition(".")[0]
    homes = [root for root in roots if program.exists(f"{root}{top}/")]
    found = [module for root in homes if (module := _within(program, root, name))]
    if len(found) == 1 and not found[0].endswith("/") and top not in ("test", "tests"):
        return found[0]
    return None


@query
def _within(program: Program, folder: str, name: str) -> str | None:
    stem = folder + name.replace(".", "/")
    inner = f"{stem}/" if name else folder
    if is_package(program, inner):
        return f"{inner}__init__.py"
    if name and program.exists(f"{stem}.py"):
        return f"{stem}.py"
    return (inner or "/") if not inner or program.exists(inner) else None


def is_package(program: Program, folder: str) -> bool:
    return program.exists(f"{folder}__init__.py")
