"""Fortran's old fixed form, rewritten line for line as the free form that its grammar reads."""

import re

_CONTINUATION = re.compile(r" {5}[^\s0]|\t[1-9]")
_NUMBERED = re.compile(r"(?<=^.{72})\w{8}$")  # a punched card's number


def as_free_form(text: str) -> str:
    lines = text.split("\n")
    last = None  # the latest line of code
    for row, line in enumerate(lines):
        if line.startswith(("c", "C", "*")):
            lines[row] = f"!{line[1:]}"
        elif line.strip() and line.strip()[0] not in "!#":
            lines[row] = line = _NUMBERED.sub("", line)
            if last is not None and (mark := _CONTINUATION.match(line)):
                code = re.sub(r"""![^'"]*$""", "", lines[last]).rstrip(" &")
                lines[last], lines[row] = f"{code} &", f"      {line[mark.end() :]}"
            last = row
    return "\n".join(lines)
