"""Turn a notebook cell into plain Python with the same lines.

IPython's own transformer is no help here: it puts the code of `%time f()` inside a string.
"""

import re

# Magics that run the Python after them, each with those of its options that take a value.
_RUNS_PYTHON = {
    "capture": "",
    "debug": "b",
    "lprun": "fmDTu",
    "memit": "rti",
    "mprun": "fT",
    "prun": "lsTD",
    "python": "",
    "python3": "",
    "time": "",
    "timeit": "nrpv",
}
_CELL_MAGIC = re.compile(r"\s*%%(?P<name>atlas +trace\b|\w*)")
_ESCAPE = re.compile(
    r"(?P<indent>\s*+)(?P<target>[\w.,:()\[\]'\"* ]+=\s*(?=[%!]))?(?:%(?P<magic>\w*)|[!?])(?P<rest>.*)"
)
_HELP = re.compile(r"(?P<indent>\s*)[\w.*\[\]]+\?\??\s*")
# A cell of one line may leave out the `%`.
_AUTOMAGIC = re.compile(
    r"\s*(?:cat|cd|conda|ls|mamba|mkdir|pip|run|uv) +(?!(?:and|if|in|is|not|or) )[-\w./~].*+\s*"
)
_SCRIPT = re.compile(r"""(?: +-[a-ln-zA-Z]\w*)* +(?:-m +)?(?:(['"])([^'"]+)\1|([^\s'"$-][^\s'"]*))""")
_TOKEN = re.compile(r"""\\.?|'''|\"\"\"|['"#()\[\]{}]""")


def plain_python(cell: str) -> str:
    """The cell without magics, shell lines and help lines, but with the Python that its magics run."""
    lines = cell.split("\n")
    if _AUTOMAGIC.fullmatch(cell):
        magic, _, rest = cell.lstrip().partition(" ")
        return _with_path(magic, f" {rest}") + "\n" * (len(lines) - 1)
    for number, line in enumerate(lines):  # cell magics can be stacked
        if header := _CELL_MAGIC.match(line):
            if header["name"] not in _RUNS_PYTHON and not header["name"].endswith(" trace"):
                return "\n" * (len(lines) - 1)
            lines[number] = ""
        elif _is_code(line):
            break

    margin = next((line.removesuffix(line.lstrip()) for line in lines if _is_code(line)), "")
    statement = _Statement()
    in_escape = False
    for number, line in enumerate(lines):
        line = line.removeprefix(margin)  # IPython forgives a cell that is indented as a whole
        python = "" if in_escape else line if statement.is_open else _without_escape(line)
        in_escape = line.endswith("\\") and not python.endswith("\\") and python != line
        statement.read(python)
        lines[number] = python
    return "\n".join(lines)


def _with_path(magic: str, rest: str) -> str:
    """`%run` or `%cd` as IPython spells it in Python, and nothing for another magic."""
    if magic not in ("run", "cd") or not (path := _SCRIPT.match(rest)):
        return ""
    return f'get_ipython().run_line_magic("{magic}", "{(path[2] or path[3]).replace(chr(92), "/")}")'


def _is_code(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")


def _without_escape(line: str) -> str:
    if request := _HELP.fullmatch(line):
        return f"{request['indent']}pass"
    escape = _ESCAPE.fullmatch(line)
    if not escape or _Statement().read(escape["target"] or "").is_open:  # as in `f(style="a=%s")`
        return line
    code = _with_path(escape["magic"], escape["rest"])
    if (valued := _RUNS_PYTHON.get(escape["magic"])) is not None:
        option = rf"-[{valued}] *\S+|--?[a-zA-Z][-\w]*" if valued else r"--[-\w]+"
        code = re.sub(rf"^(?:\s+(?:{option}))*\s*", "", escape["rest"])
    if not code or code.startswith(("#", "%", "!", "?")):
        code = "None" if escape["target"] else "pass"
    return f"{escape['indent']}{escape['target'] or ''}{code}"


class _Statement:
    """Follows strings and brackets, within which a line may start with `%` or `!=` and be Python."""

    def __init__(self) -> None:
        self._quote = ""
        self._depth = 0
        self.is_open = False

    def read(self, line: str) -> "_Statement":
        token = ""
        for token in _TOKEN.findall(line):
            if self._quote:
                if token.startswith(self._quote):
                    self._quote = ""
            elif token == "#":
                break
            elif token[0] in "'\"":
                self._quote = token
            elif token in "([{":
                self._depth += 1
            elif token in ")]}":
                self._depth = max(0, self._depth - 1)
        continued = token == "\\"
        self.is_open = bool(self._quote or self._depth or continued)
        if len(self._quote) == 1 and not continued:
            self._quote = ""
        return self
