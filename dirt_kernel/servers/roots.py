"""The folders that a server is offered as its roots.

Some servers take their roots in place of the folders on their command line. So a server that was given
folders is offered none, and not even those: nothing tells `--allow data` from `--exclude data`.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from dirt_kernel.config import ServerConfig

# What stands before the server's name in `uv --directory X run NAME` says where its code is.
_RUNNER = re.compile(r"uvx?|npx|npm|pnpm|yarn|bunx?|node|deno|pipx|poetry|py|python[\d.]*")
_RUNNER_VERBS = {"run", "tool", "exec", "dlx"}
_RUNNER_OPTIONS = {"--directory", "--project", "--prefix", "--from", "--with", "--with-editable", "--python"}

_LIMITING_VARIABLE = re.compile(r"ALLOW|ROOT|WORKSPACE", re.IGNORECASE)
# As in --dir=a,b, in Docker's -v a:b and in sh -c "serve a". The colon of a drive or a URL parts nothing.
_PART = re.compile(r"""(?:\w+://[^\s,]*)|(?:\b[A-Za-z]:(?=[/\\]))?[^\s"'=,;:\[\]]+""")
_SPELT_AS_PATH = re.compile(r"(\.{0,2}|~|[A-Za-z]:)[/\\]..|.*[/\\]\Z")  # and not as cmd's /c


def roots_of(config: ServerConfig, project: Path) -> list[Path]:
    """A server's roots: its `roots` setting, else the project, unless it is given another folder."""
    if config.roots is not None:
        return [project / root for root in config.roots]
    home = os.path.realpath(project)
    return [] if any(os.path.realpath(f) != home for f in _named_folders(config, project)) else [project]


def _named_folders(config: ServerConfig, project: Path) -> Iterator[Path]:
    limits = [value for name, value in config.env.items() if _LIMITING_VARIABLE.search(name)]
    start = project / (config.cwd or "")
    for word in filter(None, [*_own_arguments(config), *limits]):
        whole = next(
            (text for text in (word, word.partition("=")[2]) if text and _exists(start / text)), None
        )
        for text in [whole] if whole else _PART.findall(word):
            path = start / text
            if _exists(path):
                if path.is_dir():
                    yield path
            elif _SPELT_AS_PATH.match(text) and not path.suffix and "://" not in text:
                yield path  # yet to be made, or within a container


def _own_arguments(config: ServerConfig) -> list[str]:
    """The arguments that reach the server, and not the program that runs it."""
    if not _RUNNER.fullmatch(Path(config.command or "").stem.lower()):
        return config.args
    words = iter(config.args)
    for word in words:
        if word in _RUNNER_OPTIONS:
            next(words, None)
        elif word in ("-c", "--call") or not (word.startswith("-") or word in _RUNNER_VERBS):
            break
    return list(words)


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110  # Path.exists raises for a word too long to be a name
