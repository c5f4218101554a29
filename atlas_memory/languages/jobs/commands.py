"""Finding the scripts and modules that a command line runs."""

import re
from collections.abc import Iterator

from atlas_memory.languages import language_of, naming
from atlas_memory.languages.outline import Outline
from atlas_memory.model.mentions import Name

_RUNNER = re.compile(
    r"(.*[/}])?(i?python[\d.]*|pypy3?|torchrun|deepspeed|accelerate|horovodrun|mpirun|mpiexec|uvx?"
    r"|pytest|coverage|streamlit|papermill|jupyter|snakemake|uvicorn|gunicorn"
    r"|srun|sbatch|qsub|bsub|bash|sh|zsh|source|julia)"
    r"|\$[({]?\w*(PY|python)\w*[)}]?|\{sys\.executable\}|\{envpython\}"
)
_TAKES_MODULES = re.compile(r"python|pypy|torchrun|deepspeed|accelerate|coverage|uv$|PY|executable")
_PRINTS = ("echo", "printf")
_BEFORE_A_PROGRAM = ("$", "!", "%run", "if", "then", "else", "do", "time", "nohup", "exec", ".")
# Quotes do not hold a word together, since what they hold is often a command: `sbatch --wrap "python a.py"`.
_TOKEN = re.compile(
    r"""\\\n|(?<!\S)\#[^\n]*+|(?P<end>[\n;|&`])"""
    r"""|(?P<word>(?:"?\$\([^()\n]{0,80}+\)"?(?=/)|\$\(\w++\)|"(?=/)|\\.|[^\s;|&`()"'\\])++)"""
)
_ASSIGNMENT = re.compile(
    r"""[ \t]*+(?:(?:export|local|readonly) +)?(\w++)="""
    r"""(?:"([^"\n]*+)"|'([^'\n]*+)'|(\S*+))[ \t]*+(?:$|[#;])""",
    re.MULTILINE,
)
_VARIABLE = re.compile(r"\$(?:(\w++|<)|\((\w++)\)|\{(\w++)(?::?-([^{}]*+))?\})")

Word = tuple[int, str]  # and its line


class Commands:
    """Reads the commands of one file. They may be run from any of `folders`, the likeliest first."""

    def __init__(self, found: Outline, folders: list[str], *, anywhere: bool = False) -> None:
        self._found = found
        self._folders = folders
        self._anywhere = anywhere
        self.variables: dict[str, str] = {}

    def add(self, id: str, text: str, first: int) -> None:
        """Let an entity use what this text runs, and the settings that it passes."""
        folders = self._folders
        for words in self._commands(text, first):
            if words[0][1] in ("cd", "pushd") and words[1:]:
                entered = (naming.within(each, words[1][1]) for each in (folders[0], *self._folders))
                folders = [
                    *(each for each in dict.fromkeys(entered) if each and "$" not in each),
                    *self._folders,
                ]
            elif words[0][1] not in _PRINTS:
                for line, names in self._run_by(words, folders):
                    self._found.mention(id, line, *names)

    def expanded(self, text: str) -> str:
        def value(use: re.Match[str]) -> str:
            known = self.variables.get(use[1] or use[2] or use[3]) or use[4]
            # An absolute folder is most often the project's, on the machine that runs the job.
            return known if known and not (known.startswith(("/", "~")) and use.end() < len(text)) else use[0]

        return _VARIABLE.sub(value, text[: naming.LONGEST_NAME]) if "$" in text else text

    def _commands(self, text: str, line: int) -> Iterator[list[Word]]:
        words: list[Word] = []
        for token in _TOKEN.finditer(f"{text}\n"):
            if word := token["word"]:
                if not words and (assigned := _ASSIGNMENT.match(text, token.start())):
                    self.variables[assigned[1]] = self.expanded(
                        assigned[2] or assigned[3] or assigned[4] or ""
                    )
                words += [(line, each) for each in self.expanded(word.replace('"', "")).split()]
            elif token["end"] and words:
                yield words
                words = []
            line += token[0].endswith("\n")

    def _run_by(self, words: list[Word], folders: list[str]) -> Iterator[tuple[int, list[Name]]]:
        is_running = takes_modules = has_script = False
        is_first, before = True, ""
        for line, word in words:
            word = word.lstrip("!@") or word
            value = word.rpartition("=")[2]
            if len(word) > naming.LONGEST_NAME:
                continue
            if takes_modules and before in ("-m", "--module") and re.fullmatch(naming.DOTTED, word):
                yield line, _module_names(word, folders)
                takes_modules = word.startswith(("torch.", "accelerate.", "coverage", "cProfile", "pdb"))
            elif _RUNNER.fullmatch(value if is_first else word):
                is_running, takes_modules = True, bool(_TAKES_MODULES.search(value))
            elif (is_running or (is_first and _is_program(word, before))) and (path := _source_path(value)):
                # A script may be run from anywhere, but its `config.yaml` is as likely the user's own.
                anywhere = self._anywhere and not has_script
                yield line, naming.file_names(path, folders, anywhere=anywhere)
                has_script = True
                is_running, takes_modules = True, takes_modules and not path.endswith(".py")
            elif before.endswith(("uvicorn", "gunicorn")):
                yield line, naming.entry_point(word)
            is_first, before = is_first and (word in _BEFORE_A_PROGRAM or "=" in word), word


def _is_program(word: str, before: str) -> bool:
    is_script = word.startswith(("./", "../")) or ("/" in word and word.endswith((".py", ".sh")))
    return "=" not in word and (is_script or before in (".", "%run"))


def _source_path(word: str) -> str | None:
    path = word.partition("::")[0]  # of a test
    is_script = path.startswith("./") and "." not in path[2:]
    return path if is_script or (language_of(path) and naming.is_path(path)) else None


def _module_names(module: str, folders: list[str]) -> list[Name]:
    path = module.replace(".", "/")
    files = [name for end in (".py", "/__main__.py") for name in naming.file_names(path + end, folders)]
    return [*files, Name("import", f"{module}.__main__"), Name("import", module)]
