"""Hashes of an entity's source, by which notes tell that it has changed, moved or been renamed."""

import hashlib


def hashes(name: str, text: str) -> tuple[str, str]:
    """Of the text, and of the text without the name."""
    return _hash(text), _hash(_without(name, text))


def dedented(lines: list[str]) -> str:
    indentation = lines[0][: len(lines[0]) - len(lines[0].lstrip())]
    return "\n".join(lines).replace(f"\n{indentation}", "\n").strip()


def _without(name: str, text: str) -> str:
    """The text without the name, wherever that is a whole word."""
    first, *rest = text.split(name)
    kept = [first]
    for piece in rest:
        if (f"a{kept[-1][-1:]}".isidentifier() and kept[-1]) or (piece and f"a{piece[0]}".isidentifier()):
            kept.append(name)
        kept.append(piece)
    return "".join(kept)


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
