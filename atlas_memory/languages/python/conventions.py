"""Recognising code that runs by convention, with no call to it: tests, scripts, exports and hooks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from atlas_memory.model import Entity, ids

CONSTRUCTORS = ("__init__", "__new__", "__post_init__")
PACKAGE_FILE = "__init__.py"

_TEST_FILE = re.compile(r"(^|/)(test[^/]*|[^/]*_tests?)\.py$")
_TEST_SUPPORT = re.compile(r"(^|/)(tests?/|conftest\.py$)")
_PARSING = re.compile(r"\w[\w, ]*= *\w+\.parse_(known_)?args\(")
_MAIN_GUARD = re.compile(r"""if\W+(__name__ *== *["']__main__|__main__["'] *== *__name__)""")
_SET_UP = re.compile(r"(async)?(set_?up|tear_?down)", re.IGNORECASE)
_DECORATOR = re.compile(r"\s*@\s*([\w.]+)")
# Decorators that hand a definition to nobody.
_WRAPPING = re.compile(
    r"(static|class|abstract)method|(cached_)?property|[gs]etter|deleter|(lru_)?cache|wraps|overload|override|final"
    r"|(async)?contextmanager|dataclass|total_ordering|runtime_checkable|unique|no_grad|inference_mode|n?jit"
)
_BASES = re.compile(r"class \w+(?:\[.*?\])?\((.*)\)")
_PLAIN_BASES = re.compile(
    r"object|ABC|Generic|Protocol|NamedTuple|TypedDict|\w*Enum|\w*Error|Exception|Warning"
)
# An attribute, or a string that holds just a name, as for `getattr`; one that ends in `_` may be a prefix.
_ATTRIBUTE = re.compile(r"(?<=[\w)\]])\.([^\W\d]\w*)")
_BY_COMPUTED_NAME = re.compile(
    r"""\b(?:getattr|vars|getmembers)\((?:\w+\.)*+(\w+)(?!, ?["']\w+["'][,)])|\b(\w+)\.__dict__"""
)
_NAME_IN_STRING = re.compile(r"""["'](?:[\w.]+[.:])?([^\W\d]\w*)(?=["'{%])""")


def is_python(path: str) -> bool:
    return path.endswith((".py", ".ipynb"))


def is_test_code(path: str) -> bool:
    return bool(_TEST_FILE.search(path) or _TEST_SUPPORT.search(path))


def is_test(entity: Entity, holder: Entity | None) -> bool:
    """Whether pytest or unittest would run it, in its class or in a subclass."""
    in_place = holder is not None and holder.type in ("file", "class")
    return (
        entity.type == "function"
        and entity.name.startswith("test")
        and in_place
        and is_test_code(entity.path or "")
    )


def is_collected(entity: Entity) -> bool:
    """Whether a test runner looks into a file or class."""
    if entity.type == "file":
        return _TEST_FILE.search(entity.id) is not None
    return entity.name.startswith("Test") or any("Test" in base for base in bases(entity))


def runs_around_tests(entity: Entity) -> bool:
    """Whether a function runs before or after each test of its class or file."""
    return _SET_UP.match(entity.name) is not None and is_test_code(entity.path or "")


def tests_folder(path: str) -> str | None:
    """For a conftest.py, the start of the paths of the tests that load it."""
    return path.removesuffix("conftest.py") if ids.name_of(path) == "conftest.py" else None


def pytest_id(id: str) -> str:
    path, name = ids.split(id)
    return ids.join(path, name.replace(".", ids.SEPARATOR))


def main_guard(lines: Sequence[str]) -> int | None:
    """The line from which a file runs only as a script."""
    return next((number for number, line in enumerate(lines, 1) if _MAIN_GUARD.match(line)), None)


def parses_arguments(lines: Sequence[str]) -> bool:
    """Whether a file reads the command line at its top level, as a script with no guard does."""
    return any(map(_PARSING.match, lines))


def is_special(name: str) -> bool:
    """As `__len__` is to Python, and `_repr_html_` to a library."""
    return name.startswith("_") and name.endswith("_")


def is_public(name: str) -> bool:
    return not name.startswith("_")


def is_registered(lines: Iterable[str]) -> bool:
    """Whether a decorator may hand the definition that starts with these lines to something that runs it."""
    for line in lines:
        if (decorator := _DECORATOR.match(line)) and not _WRAPPING.fullmatch(decorator[1].rpartition(".")[2]):
            return True
        if line.lstrip().startswith(("def ", "async def ", "class ")):
            break
    return False


def bases(entity: Entity) -> list[str]:
    """As a class's header spells them, but for those that call no method of their subclasses."""
    listed = _BASES.match(entity.signature or "")
    spelled = re.sub(r"\[.*\]|\(.*\)", "", listed[1]).split(",") if listed else []
    names = (each.strip() for each in spelled if "=" not in each)
    return [name for name in names if name and not _PLAIN_BASES.fullmatch(name.rpartition(".")[2])]


def may_be_hook(name: str, base: str) -> bool:
    """Whether an outside base may run a method of this name. Only a plain torch module is known well."""
    return not base.endswith("nn.Module") or name in _run_by_torch()


@cache
def _run_by_torch() -> set[str]:
    from atlas_memory.languages.python.libraries import Libraries, Library

    torch = Libraries({}).of("torch") or Library()
    return {*torch.call, *torch.returns_self, *torch.methods}.union(*torch.methods.values())


def names_by_spelling(line: str) -> Iterator[str]:
    """The names that a line may reach in ways that the graph cannot follow."""
    code = "" if line.lstrip().startswith("#") else line
    yield from _ATTRIBUTE.findall(code)
    yield from _NAME_IN_STRING.findall(code)


def modules_looked_into(line: str) -> list[str]:
    """The last names of the modules whose members a line takes by a name that it computes."""
    return [name for found in _BY_COMPUTED_NAME.finditer(line) for name in found.groups() if name]


def module_name(path: str) -> str:
    return ids.name_of(path.removesuffix(f"/{PACKAGE_FILE}")).partition(".")[0]


def imported_names(text: str) -> set[str]:
    """The words in a file's `from ... import` statements, and `module.*` for each that takes all."""
    statements = re.findall(r"^\s*from\s+([\w.]+)\s+import\s+(\([^)]*\)|(?:.*\\\n)*.*)", text, re.MULTILINE)
    starred = {f"{module.rpartition('.')[2]}.*" for module, names in statements if names.startswith("*")}
    return starred.union(*(re.findall(r"\w+", names) for _, names in statements))


def is_import(line: str) -> bool:
    """Whether a line is an import, or could be one line of a long one."""
    return re.fullmatch(r"(from \S+ )?import .*|\w+( as \w+)?,( *#.*)?|\)", line) is not None
