"""`@name` in a question: a variable or a part of one, a cell, a file, or an entity of the project."""

import inspect
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython

from dirt_kernel.chat.context.descriptions import MAX_FILE_CHARS, Description, describe, describe_file
from dirt_kernel.chat.context.descriptions.secrets import HIDDEN, masked, secrets_in
from dirt_kernel.chat.context.descriptions.text import cut
from dirt_kernel.errors import ArgumentError, DirtError, UnknownNameError
from dirt_kernel.notebook import entities, outputs
from dirt_kernel.notebook.access import MOST_KEYS, Secret, follow, keys_of, steps_of
from dirt_kernel.notebook.expansion import VERBATIM

MOST_MENTIONS = 30  # in one question
MOST_COMPLETIONS = 200
LONGEST_REFERENCE = 1000

_NAME = r"[^\W\d]\w*+"
_QUOTED = r"""(?:"[^"\n]+"|'[^'\n]+')"""
_ACCESS = re.compile(rf"""{_NAME}(?:\.{_NAME}|\[(?:{_QUOTED}|[^][\n"']|\[[^][\n]*\])++\])*+""")
_PATH = re.compile(r"[\w~./\\](?:[\w~./\\:+=-]*[\w/])?")
_DECORATORS = r"^(?:[ \t]*@[\w.]+(?:\(.*\))?[ \t\r]*\n){1,9}[ \t]*(?:async def|def|class) \w+ ?[(:]"
_SIGN = re.compile(rf"(?s:{VERBATIM})|(?m:{_DECORATORS})|(?<!\w)(?P<sign>[@$])(?=\S)")
_BEGUN = re.compile(r"""(?<![\w@])@("[^"\n]*|'[^'\n]*|[^\s@"']*?\[["'][^"'\n]*|[^\s@"',;()]*)\Z""")
_LIKE_A_FILE = re.compile(r"[/\\].*\.\w+$|::")


def user_variables() -> dict[str, Any]:
    """The shell's variables, without those that IPython put there."""
    if (shell := get_ipython()) is None:
        return {}
    hidden, variables = shell.user_ns_hidden, dict(shell.user_ns)
    return {
        name: value for name, value in variables.items() if name not in hidden or hidden[name] is not value
    }


def look_up(reference: str, variables: Mapping[str, Any], *, inside: Path | None = None) -> Description:
    """Describe what a reference, without its `@`, names. Files that are not `inside` a folder are refused."""
    reference = reference.strip()
    if not reference or len(reference) > LONGEST_REFERENCE or not reference.isprintable():
        raise ArgumentError("Give the name of one variable, cell, file or entity.")
    found = _described(reference, variables, inside)
    return Description(cut(masked(found, secrets_in(variables)), MAX_FILE_CHARS), found.images)


def mentioned(text: str, variables: Mapping[str, Any]) -> tuple[dict[str, Description], list[str]]:
    """A description of each thing that a question names with `@`, and a notice for each that is unknown."""
    references = list(dict.fromkeys(_references(text, variables)))
    found, notices = {}, []
    for reference in references[:MOST_MENTIONS]:
        try:
            found[reference] = look_up(reference, variables)
        except DirtError as error:
            notices.append(f"@{reference} was not sent. {error}")
            found |= _nearest_owner(reference, variables)
    if len(references) > MOST_MENTIONS:
        notices.append(f"Only the first {MOST_MENTIONS} of {len(references)} references were sent.")
    return found, notices


def completions(text_before_cursor: str) -> tuple[int, list[str]]:
    """Where the reference at the end of a text starts, after its `@`, and what may take its place."""
    match = _BEGUN.search(text_before_cursor, max(0, len(text_before_cursor) - LONGEST_REFERENCE))
    if not match or not match[1].isprintable():
        return len(text_before_cursor), []
    begun = match[1]
    names = [name for name in _names(begun, user_variables()) if name.startswith(begun)]
    found = [*sorted(names), *_paths(begun), *entities.names_starting(begun)]
    return match.start(1), list(dict.fromkeys(found))[:MOST_COMPLETIONS]


def _references(text: str, variables: Mapping[str, Any]) -> Iterator[str]:
    position = 0
    while sign := _SIGN.search(text, position):
        position = sign.end()
        if not sign["sign"]:
            continue
        reference = _reference_at(text, position, variables)
        head = re.match(r"\w*", reference)[0]  # type: ignore[index]
        # `$HOME`, `example.org/@user` and `x[0]@w` are no mistakes to tell of.
        is_meant = sign["sign"] == "@" and not re.match(r"[/)\]@.+-]", text[sign.start() - 1 : sign.start()])
        if reference and (is_meant or head in variables):
            position += len(reference)
            yield reference if sign["sign"] == "@" else head
            owner = reference.rpartition(".")[0]
            if head in variables and owner and text.startswith("(", position):
                yield owner  # `@df.head()` is about `df`


def _reference_at(text: str, start: int, variables: Mapping[str, Any]) -> str:
    """`@runs-2.csv` is a file, but `@runs-based` and `@a/b` begin with a variable."""
    if quoted := re.compile(_QUOTED).match(text, start):
        return quoted[0]
    rest = text[start : start + LONGEST_REFERENCE]
    code, path = (match[0] if (match := each.match(rest)) else "" for each in (_ACCESS, _PATH))
    if len(path) > len(code) and (_file(path) or _LIKE_A_FILE.search(path)):
        return path
    is_file_name = code not in variables and re.search(r"-.*\.[A-Za-z]\w*$", path)
    return path if is_file_name else code


def _described(reference: str, variables: Mapping[str, Any], inside: Path | None) -> Description:
    is_quoted = re.fullmatch(_QUOTED, reference)
    name = reference[1:-1] if is_quoted else reference
    steps = None if is_quoted else steps_of(name)
    match steps:
        case [("In" | "Out" as side, _, _), (int(number), True, _)] if side not in variables:
            return outputs.describe_source(number) if side == "In" else outputs.describe_outputs(number)
        case [(head, _, _), *_] if head in variables or head == "Out":
            try:
                return _value(follow(steps, {"Out": outputs.results(), **variables}))
            except DirtError:
                if not _file(name, inside):  # `runs.csv`, beside the variable `runs`
                    raise
    if file := _file(name, inside):
        return _with_notes(describe_file(file), file)
    if not steps and not is_quoted and re.search(r"\(|\[", name.removesuffix("()")):
        raise ArgumentError(f"{name} is not evaluated. A reference has only attributes and literal items.")
    try:
        return entities.describe_entity(name)
    except UnknownNameError as error:
        raise _unknown(steps[0].key if steps else name, name, variables, str(error), inside) from None


def _value(value: Any) -> Description:
    if value is Secret:
        return Description(HIDDEN)
    is_code = inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value)
    return _with_notes(describe(value), value) if is_code else describe(value)


def _with_notes(found: Description, subject: Any) -> Description:
    if not (notes := entities.notes_on(subject)):
        return found
    return Description(f"{cut(found, MAX_FILE_CHARS - len(notes) - len('...') - 1)}\n{notes}", found.images)


def _nearest_owner(reference: str, variables: Mapping[str, Any]) -> dict[str, Description]:
    """For `df.mas`, `df`, from which the model may tell what was meant."""
    if (steps := steps_of(reference)) and steps[0].key in variables:
        for step in reversed(steps[1:]):
            with suppress(DirtError):
                return {step.owner: look_up(step.owner, variables)}
    return {}


def _places(name: str, inside: Path | None) -> list[Path]:
    """Where a path may lead: from the working directory, and then from the project's root."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib's raises for an unknown user)
    places = [
        Path(os.path.realpath(root / path.parent), path.name)
        for root in (Path(), inside or entities.project() or Path())
    ]
    return [
        place
        for place in places
        if not inside or Path(os.path.realpath(place)).is_relative_to(inside.resolve())
    ]


def _file(name: str, inside: Path | None = None) -> Path | None:
    if not (places := _places(name, inside)):
        raise ArgumentError(f"{name} is outside the project, so it is not read.")
    return next(filter(os.path.exists, places), None)


def _unknown(
    head: str, name: str, variables: Mapping[str, Any], of_atlas: str, inside: Path | None
) -> DirtError:
    folder = name[: name.rfind("/") + 1]
    files = [folder + entry for place in _places(folder, inside) for entry in _entries(place)]
    nearest = get_close_matches(head, list(variables), 1) or get_close_matches(name, files, 1, cutoff=0.75)
    if not nearest and of_atlas:
        return UnknownNameError(f"No variable or file is named {name!r}. {of_atlas}")
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return UnknownNameError(f"No variable, file or entity is named {name!r}.{hint}")


def _entries(folder: Path) -> list[str]:
    with suppress(OSError, ValueError), os.scandir(folder) as entries:
        return sorted(entry.name + "/" * entry.is_dir() for entry in islice(entries, MOST_KEYS))
    return []


def _names(begun: str, variables: Mapping[str, Any]) -> list[str]:
    """The variables, cells, attributes or keys that could stand where `begun` ends."""
    if not (part := re.fullmatch(r"""(.+?)(?:\.(\w*)|\[(["']?)(?:(?<=["'])[^"']*|\d*))""", begun)):
        return [name for name in (*variables, "In[", "Out[") if begun or not name.startswith("_")]
    owner, attribute, quote = part.groups()
    if owner in ("In", "Out"):
        return [f"{owner}[{number}]" for number in outputs.sources()]
    with suppress(Exception):  # from an unknown name, or from any object's `dir`
        value = follow(steps_of(owner) or [], variables)
        if attribute is not None:
            return [f"{owner}.{name}" for name in dir(value) if attribute or not name.startswith("_")]
        quote = quote or '"'
        return [f"{owner}[{quote}{key}{quote}]" for key in keys_of(value)]
    return []


def _paths(begun: str) -> Iterator[str]:
    quote = begun[0] if begun.startswith(("'", '"')) else ""
    typed = begun.removeprefix(quote)
    start = typed.rpartition("/")[2]
    folder = typed.removesuffix(start)
    for entry in (entry for place in _places(folder, None) for entry in _entries(place)):
        if entry.startswith(start) and (start or not entry.startswith((".", "__"))):
            mark = quote or ("" if _PATH.fullmatch(folder + entry) else '"')
            yield f"{mark}{folder}{entry}{'' if entry.endswith('/') else mark}"
