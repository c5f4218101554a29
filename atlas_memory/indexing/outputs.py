"""Recognising folders of program output, such as training runs, from the names in them."""

import re
from collections import Counter
from dataclasses import dataclass, field

MOST_JSON_FILES = 300
MOST_FILES = 1000  # of another suffix
MOST_NUMBERED_TWINS = 30  # folders that have a digit in their paths, and a settings file of one name
MOST_TWINS = 200  # the same without the digit, or with another kind of file
MOST_LINES = 10  # More output folders side by side are reported as their parent.
STRAYS = 10  # This many files beside the folders of runs are taken to be written by hand.

REASON = (
    "it holds outputs (a tool's runs, many folders or files that are alike, or JSON data),"
    " of which only Python is indexed"
)
RUN_MARKS = (".hydra", "events.out.tfevents.", "wandb-metadata.json", "trainer_state.json")
_TOOL_FOLDER = re.compile(
    r"(^|/)(\.hydra|\.snakemake|\.dvc/tmp|mlruns|mlartifacts|lightning_logs|ray_results"
    r"|wandb/((offline-)?run|sweep)-[^/]*)$"
)
_DATA_FOLDER = re.compile(r"data|datasets?|results?|outputs?|logs|runs|checkpoints|artifacts|predictions")
_SETTINGS_FOLDER = re.compile(r"(^|/)(conf|configs?|settings)(/|$)")
_SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")
_DIGIT = re.compile(r"\d")

Kind = tuple[str, bool]  # a file's name or `*.suffix`, and whether a numbered folder lies above it


@dataclass(slots=True)
class Folder:
    path: str
    files: dict[str, list[str]]  # the paths by suffix, of all languages but Python
    has_python: bool
    has_run_mark: bool
    children: list["Folder"] = field(default_factory=list)

    def walk(self) -> list["Folder"]:
        """Itself and all that lie below, each before its children."""
        found = [self]
        for folder in found:
            found += folder.children
        return found


@dataclass(slots=True)
class Outputs:
    """What is left out of a project."""

    folders: set[str] = field(default_factory=set)  # with all that lies below them
    suffixes: dict[str, set[str]] = field(default_factory=dict)  # by the folder that the files are in
    reported: dict[str, list[Folder]] = field(default_factory=dict)  # each with the left-out folders in it


def find_outputs(root: Folder, known: set[str]) -> Outputs:
    """`known` has folders that are outputs, whatever they seem to hold."""
    found, folders = Outputs(), root.walk()
    tallies: dict[str, Counter[Kind]] = {}
    for folder in reversed(folders):
        is_run = (folder.has_run_mark and not folder.has_python) or _TOOL_FOLDER.search(folder.path)
        if folder.path in known or (folder.path and is_run):
            found.folders.add(folder.path)
            found.reported[folder.path] = [folder]
        elif folder.files or folder.children:
            tally = _judge(folder, tallies, found)
            tallies[folder.path] = Counter() if folder.has_python else tally
            _gather_reports(folder, found)
    for folder in folders:
        if folder.path in found.folders:
            for child in folder.children:
                found.folders.add(child.path)
                found.reported.pop(child.path, None)
        elif _DATA_FOLDER.fullmatch(_name(folder.path)) and not _SETTINGS_FOLDER.search(folder.path):
            _leave_out_json(folder, found)
    return found


def _judge(folder: Folder, tallies: dict[str, Counter[Kind]], found: Outputs) -> Counter[Kind]:
    """Leave out what there is too much of in a folder and below it, and count the rest."""
    own = _own_tally(folder)
    below = {child.path: tally for child in folder.children if (tally := tallies.pop(child.path, None))}
    total = own.copy()
    for tally in below.values():
        total.update(tally)
    for kind in [kind for kind, count in total.items() if count > _limit(kind)]:
        if total[kind] <= _limit(kind):  # They went with another kind.
            continue
        runs = _typical({path: tally[kind] for path, tally in below.items() if kind in tally})
        for path in runs:
            total.subtract(below.pop(path))
        found.folders |= runs
        found.reported |= {each.path: [each] for each in folder.children if each.path in runs}
        if own[kind] > STRAYS:
            found.suffixes.setdefault(folder.path, set()).add(kind[0].removeprefix("*"))
            found.reported.setdefault(folder.path, [])
            total[kind] -= own[kind]
    is_numbered = bool(_DIGIT.search(_name(folder.path)))
    passed: Counter[Kind] = Counter()
    for (name, numbered), count in (+total).items():
        passed[name, numbered or (is_numbered and not name.startswith("*"))] += count
    return passed


def _own_tally(folder: Folder) -> Counter[Kind]:
    tally: Counter[Kind] = Counter()
    for suffix, paths in folder.files.items():
        if suffix in _SETTINGS or all(_DIGIT.search(_name(path)) for path in paths[:STRAYS]):
            tally[f"*{suffix}", False] = len(paths)
        if len(paths) <= STRAYS and not _SETTINGS_FOLDER.search(folder.path):
            tally.update((_name(path), False) for path in paths)
    return tally


def _limit(kind: Kind) -> float:
    name, is_numbered = kind
    if name.startswith("*"):
        return MOST_JSON_FILES if name == "*.json" else MOST_FILES
    if name.endswith(_SETTINGS):
        return MOST_NUMBERED_TWINS if is_numbered else MOST_TWINS
    return MOST_TWINS if is_numbered else float("inf")


def _typical(counts: dict[str, int]) -> set[str]:
    """The folders that make up a crowd, without the `configs` that has one such file too."""
    least = sum(counts.values()) / max(len(counts), 1) / STRAYS
    large = {path for path, count in counts.items() if count >= least}
    numbered = {path for path in large if _DIGIT.search(_name(path))}
    return numbered if len(large - numbered) * STRAYS < len(large) else large


def _gather_reports(folder: Folder, found: Outputs) -> None:
    """Report `outputs`, and not each day and run in it."""
    paths = [child.path for child in folder.children if child.path in found.reported]
    for path in paths:
        if len(paths) > MOST_LINES or (folder.path and _DIGIT.search(_name(path))):
            found.reported.setdefault(folder.path, []).extend(found.reported.pop(path))


def _leave_out_json(top: Folder, found: Outputs) -> None:
    below = [top]
    for folder in below:
        below += [each for each in folder.children if each.path not in found.folders]
        if ".json" in folder.files and ".json" not in found.suffixes.get(folder.path, ()):
            found.suffixes.setdefault(folder.path, set()).add(".json")
            found.reported.setdefault(top.path, [])


def _name(path: str) -> str:
    return path.rpartition("/")[2]
