"""Finding the file that an import means, from the project's layout, as there is no `sys.path`."""

import sys
from collections.abc import Iterable
from functools import partial
from itertools import takewhile

from atlas_memory.languages.python.paths import candidates
from atlas_memory.languages.python.resolution.program import Program
from atlas_memory.languages.python.resolution.project import folder_of, module_name, upwards
from atlas_memory.languages.python.resolution.queries import query
from atlas_memory.languages.python.steps import RUN
from atlas_memory.model import ids


def find_module(program: Program, importer: str, module: str) -> str | None:
    """The file, or the folder of a namespace package, that a module's name leads to."""
    path = ids.path_of(importer)
    folder, top = folder_of(path), module.partition(".")[0]
    if module.startswith(RUN):
        return _script(program, path, module.removeprefix(RUN))
    if not top:
        return _find(program, folder, module)
    if not program.is_module_name(top) and top not in program.project.package_names:
        return None
    is_standard = top in sys.stdlib_module_names
    if not is_standard and (found := _in_any(program, _search_paths(program, path), module)):
        return found
    return _find(program, folder, module) or (None if is_standard else _by_habit(program, path, module))


def submodule(program: Program, package: str, name: str) -> str | None:
    if package.endswith("/") or package.rpartition("/")[2] == "__init__.py":
        return _within(program, package.removesuffix("__init__.py").lstrip("/"), name)
    return None


def absolute_name(program: Program, importer: str, module: str) -> str:
    """The dotted name of a module that may be written with leading dots."""
    name = module.lstrip(".")
    above = upwards(folder_of(ids.path_of(importer)))[len(module) - len(name) - 1 :]
    if name == module or not above:
        return module
    packages = [above[0], *takewhile(partial(is_package, program), above[1:])]
    parts = [module_name(each) if each else program.project.name for each in reversed(packages)]
    return ".".join([*parts, name] if name else parts)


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
    for outer in upwards(folder):
        for package, place in program.project.mounts.get(outer, ()):
            if package == top:
                return _within(program, place, rest)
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
            roots += filter(program.exists, _source_folders(program, each))
    return tuple(roots)


def _source_folders(program: Program, folder: str) -> list[str]:
    named = [place for package, place in program.project.mounts.get(folder, ()) if not package]
    return [*named, f"{folder}src/"]


@query
def _search_paths(program: Program, path: str) -> tuple[str, ...]:
    """What a file adds to `sys.path`, and then what pytest's files above it add."""
    return (*program.outline(path).search_paths, *_conftest_paths(program, folder_of(path)))


@query
def _conftest_paths(program: Program, folder: str) -> tuple[str, ...]:
    return tuple(
        each for outer in upwards(folder) for each in program.outline(f"{outer}conftest.py").search_paths
    )


def _in_any(program: Program, folders: Iterable[str], name: str) -> str | None:
    return next(filter(None, (_within(program, folder, name) for folder in folders)), None)


@query
def _by_habit(program: Program, path: str, name: str) -> str | None:
    """Where a script finds a module: by a helper that it imports to change `sys.path`, or else beside it."""
    folder, imported = folder_of(path), _imported_modules(program, path)
    helpers = filter(None, (_within(program, folder, each) for each in imported if "." not in each))
    added = (each for helper in helpers for each in program.outline(helper).search_paths)
    if found := _in_any(program, added, name):
        return found
    # A package's module imports its neighbours through the package, and may be named after a library.
    own = ("", module_name(package_of(program, path)))
    if any(each.partition(".")[0] in own for each in imported):
        return None
    top, found = name.partition(".")[0], _within(program, folder, name)
    neighbour = _within(program, folder, top)
    if not neighbour or neighbour == path or (found or "/").endswith("/"):
        return None
    wraps_library = any(each.partition(".")[0] == top for each in _imported_modules(program, neighbour))
    return None if wraps_library and not neighbour.endswith("__init__.py") else found


@query
def _imported_modules(program: Program, path: str) -> tuple[str, ...]:
    named = (module for _, binding in program.bindings(path) for module, _ in binding.imports)
    return tuple(dict.fromkeys((*named, *program.outline(path).star_imports)))


def _script(program: Program, path: str, written: str) -> str | None:
    """What `%run` runs. It may leave out the suffix, and with `-m` it names a module."""
    files = (each + suffix for each in candidates(path, written) for suffix in ("", ".py", ".ipynb"))
    return next(filter(program.exists, files), None) or _find(program, folder_of(path), written)


def _in_another_project(program: Program, name: str) -> str | None:
    """A package of a sibling project is taken to be installed, if only one has that name."""
    projects = sorted(program.project.projects)
    roots = dict.fromkeys(root for each in projects for root in (each, *_source_folders(program, each)))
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
