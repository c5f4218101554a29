"""Extracting file access: the calls that may open a file, and the paths that other code may import.

This follows the reading of the file, which only sets aside the nodes that may matter.
"""

import posixpath
import re

from tree_sitter import Node

from atlas_memory.languages.python import steps
from atlas_memory.languages.python.extraction.definitions import FileReader
from atlas_memory.languages.python.extraction.paths import PATH_WORD, Paths, arguments_of, either
from atlas_memory.languages.python.extraction.reader import FileCall
from atlas_memory.languages.python.extraction.scope import Scope
from atlas_memory.languages.python.extraction.syntax import literal, parts, text_of
from atlas_memory.languages.python.facts import RESULT
from atlas_memory.languages.python.libraries import may_be_on_path, may_take_path
from atlas_memory.languages.python.paths import ANY, ROOT, Term, candidates, evaluate, parts_of
from atlas_memory.model import ids
from atlas_memory.model.mentions import Name, mention

MAX_RESULTS = 8
MAX_FOLDER_CHANGES = 16
LONGEST_CONSTANT = 2000  # bytes
HYDRA = "hydra.main"
_MAY_BE_PATH = re.compile(rf"{PATH_WORD.pattern}|/", re.IGNORECASE)
_SETTING_UP = ("add_argument", "chdir", "run_line_magic")


def read_files(reader: FileReader) -> None:
    paths, file = Paths(reader), reader.scope.file
    for call in reader.file_calls:
        if call.name == "add_argument":
            _note_option(paths, call)
    for scope, added in reader.search_paths:
        _add_search_paths(paths, scope, added)
    for scope in reader.scopes.values():
        if scope.kind != "function":
            _offer_constants(reader, paths, scope)
        elif scope.results and PATH_WORD.search(ids.name_of(scope.id)):
            _offer(scope, RESULT, either(paths.term(scope, each) for each in scope.results[:MAX_RESULTS]))
        if HYDRA in scope.outline.get("decorators", ()):
            _mention_config(reader, paths, scope)

    found = [(call, step) for call in reader.file_calls if (step := _access(paths, call))]
    changes = [(call, term) for call in reader.file_calls if (term := _new_folder(paths, call))]
    # Hydra's own paths start at the file, wherever it is run from.
    opened = (step for _, step in found if step.dotted != HYDRA and "config_path" not in step.keys)
    climbs = any(_climbs(each) for step in opened for each in step.arguments)
    start = f"{ROOT}/{posixpath.dirname(file.id)}" if climbs or file.id.endswith(".ipynb") else ""
    for call, step in found:
        earlier = [term for change, term in changes[:MAX_FOLDER_CHANGES] if _precedes(change, call)]
        call.scope.emit(step._replace(folder=("/", start, *earlier)), call.node.named_children[-1])


def _access(paths: Paths, call: FileCall) -> steps.Access | None:
    """The step for a call, if anything that it is given may be a path."""
    if call.name in _SETTING_UP:
        return None
    function, arguments = call.node.named_children[0], arguments_of(call.node)
    if may_be_on_path(call.name) and function.type == "attribute":
        arguments[steps.OWNER] = function.named_children[0]
    is_named = may_take_path(call.name)
    terms = tuple(paths.term(call.scope, each) for each in arguments.values())
    if not any(_tells(part, is_named) for term in terms for part in parts_of(term)):
        return None
    written = text_of(function)
    dotted = written if written.replace(".", "_").isidentifier() else f".{call.name}"
    return steps.Access(call.callee, dotted, tuple(arguments), terms)


def _tells(part: Term, is_named: bool) -> bool:
    """A bare parameter is followed only into a function whose name is about files."""
    return part != ANY if isinstance(part, str) else part[0] == "name" or (is_named and part[0] != "{}")


def _climbs(term: Term) -> bool:
    return any(text.startswith("../") for text in evaluate(term, _defaults))


def _defaults(end: tuple[Term, ...]) -> list[str]:
    return evaluate(end[3], _defaults) if end[0] == "parameter" else []


def _new_folder(paths: Paths, call: FileCall) -> Term | None:
    """Where `os.chdir` or `%cd` leads."""
    if call.name not in _SETTING_UP[1:] or not (arguments := list(arguments_of(call.node).values())):
        return None
    if call.name == "run_line_magic" and literal(arguments[0]) != "cd":
        return None
    return paths.term(call.scope, arguments[-1])


def _precedes(change: FileCall, call: FileCall) -> bool:
    if change.scope is call.scope:
        return change.node.end_byte <= call.node.start_byte
    return change.scope.kind == "file" and call.scope.kind == "function"


def _note_option(paths: Paths, call: FileCall) -> None:
    arguments = arguments_of(call.node)
    names = [str(literal(each)) for key, each in arguments.items() if key.isdecimal() or key == "dest"]
    if names and (default := arguments.get("default")):
        name = names[-1] if "dest" in arguments else max(names, key=len).lstrip("-").replace("-", "_")
        paths.options[name] = either((paths.options.get(name, ANY), paths.term(call.scope, default)))


def _add_search_paths(paths: Paths, scope: Scope, added: Node) -> None:
    """`added` is a folder, or a list or sum of lists of them."""
    pending, file = [added], scope.file
    for node in pending:
        if node.type in ("list", "tuple") or (node.type == "binary_operator" and "sys.path" in text_of(node)):
            pending += parts(node)
        else:
            found = (each for text in evaluate(paths.term(scope, node)) for each in candidates(file.id, text))
            file.extend("search_paths", *("" if each == "." else f"{each}/" for each in found))


def _offer_constants(reader: FileReader, paths: Paths, scope: Scope) -> None:
    for id, statement in reader.variables.get(scope, {}).items():
        if statement.end_byte - statement.start_byte < LONGEST_CONSTANT:
            text = (statement.text or b"").decode()
            if _MAY_BE_PATH.search(text) or (text.endswith(("'", '"')) and scope.kind == "file"):
                _offer(scope, ids.name_of(id), paths.final_value(scope, ids.name_of(id)))


def _offer(scope: Scope, name: str, term: Term) -> None:
    if term != ANY:
        scope.paths[name] = term


def _mention_config(reader: FileReader, paths: Paths, scope: Scope) -> None:
    """Hydra looks for it from the folder of the decorated function's file."""
    outer, whole = scope.parent or scope, reader.occurrences[scope.id][-1].whole
    decorators = [each.named_children[0] for each in whole.named_children if each.type == "decorator"]
    for decorator in decorators:
        if text_of(decorator.child_by_field_name("function")) == HYDRA:
            given = {key: paths.term(outer, each) for key, each in arguments_of(decorator).items()}
            folder = given.get("config_path", given.get("0", ANY))
            name = given.get("config_name", given.get("1", ANY))
            for text in evaluate(("/", f"{ROOT}/{scope.file.id}/..", "." if folder == ANY else folder, name)):
                for path in candidates(scope.file.id, re.sub(r"\.ya?ml$", "", text)):
                    target = mention(Name("file", f"{path}.yaml"), Name("file", f"{path}.yml"))
                    scope.emit(steps.Names(target), decorator)
