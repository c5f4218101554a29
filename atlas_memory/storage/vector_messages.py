"""Cleaning the addresses and errors of outside services for display."""

import re

LONGEST_REASON = 300
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@|^[^/\s]*@")


def public_address(url: str) -> str:
    """An address without its password or query, either of which may be a secret."""
    return _CREDENTIALS.sub("", url).partition("?")[0]


def one_line(error: object) -> str:
    text = " ".join(_CREDENTIALS.sub("", str(error)).split()) or type(error).__name__
    return text[:LONGEST_REASON].rstrip(".")
