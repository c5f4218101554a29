"""The names that `setup.py` gives to compiled modules. Their source often has only a macro for it."""

import posixpath
import re
from collections.abc import Mapping

_EXTENSION = re.compile(r"Extension\(")
_NAME = re.compile(r"""(?:^\s*|\bname\s*=\s*)["']([\w.]+)["']""")
_SOURCE = re.compile(r"""["']([\w./-]+\.(?:c|cc|cpp|cxx|cu))["']""")


def module_names(scripts: Mapping[str, bytes]) -> dict[str, list[str]]:
    """The modules that each source file is compiled into, where both are spelt out."""
    found: dict[str, list[str]] = {}
    for path, script in sorted(scripts.items()):
        for call in _EXTENSION.split(script.decode(errors="replace"))[1:]:
            arguments = _up_to_closing(call)
            if name := _NAME.search(arguments):
                for source in _SOURCE.findall(arguments):
                    file = posixpath.normpath(posixpath.join(posixpath.dirname(path), source))
                    found.setdefault(file, []).append(name[1])
    return found


def _up_to_closing(text: str) -> str:
    depth = 1
    for bracket in re.finditer(r"[()]", text):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            return text[: bracket.start()]
    return text
