"""What a path that is written in a file may mean."""

import posixpath

ROOT = "\0"  # stands for the project's folder, at the start of a path that is built on `__file__`


def candidates(file: str, written: str) -> list[str]:
    """What a path may mean in a file. A relative one starts at the file's folder or at the project's.

    An absolute one is its author's, so any tail of it may be the project's.
    """
    path = posixpath.normpath(written)
    if written.startswith(ROOT):
        found = [posixpath.normpath(f".{written.removeprefix(ROOT)}")]
    elif path.startswith(("/", "~")) or path[1:2] == ":":
        parts = path.split("/")
        found = ["/".join(parts[start:]) for start in range(1, len(parts))]
    else:
        found = [posixpath.normpath(posixpath.join(posixpath.dirname(file), path)), path]
    return [each for each in dict.fromkeys(found) if each.partition("/")[0] != ".."]
