"""A Makefile's targets, with what they need and run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from atlas_memory.languages import naming
from atlas_memory.languages.jobs.commands import Commands
from atlas_memory.languages.jobs.files import add_file
from atlas_memory.languages.outline import Outline
from atlas_memory.model import ids

_ASSIGNMENT = re.compile(r"(?:(?:export|override) +)?([\w.-]++)\s*+(:{0,3}|[?+!])=\s*+([^#]*)")
_RULE = re.compile(
    r"((?:\$\([^()]*+\)|[^\s:=#])(?:\$\([^()]*+\)|[^:=#])*+)::?+(?!=)([^#;=]*+)(?:;(.*)|#+(.*))?", re.S
)
_CONDITION = re.compile(r"(ifn?eq|ifn?def|else|endif)\b")


@dataclass(slots=True)
class _Rule:
    targets: str
    needs: str
    first: int
    last: int
    help: str | None
    recipe: list[tuple[int, str]] = field(default_factory=list)


def add_rules(found: Outline) -> None:
    folder = found.path.rpartition("/")[0]
    commands = Commands(found, [folder, ""])
    # A target may be on several lines, of which the one with the recipe defines it.
    rules = sorted(_rules(found, commands), key=lambda rule: not rule.recipe)
    defined = [(target, rule) for rule in rules for target in commands.expanded(rule.targets).split()]
    known = {
        target: _define(found, target, rule)
        for target, rule in defined
        if _is_named(target) and found.has_room()
    }
    for target, rule in defined:
        if id := known.get(target):
            needs = commands.expanded(rule.needs).replace("|", " ").split()
            if rule.recipe:
                add_file(found, id, "writes", target, folder, rule.first)
            for need in needs:
                add_file(found, id, "reads", need, folder, rule.first)
                if need in known:
                    found.refer(id, known[need], "uses", rule.first)
            commands.variables["<"] = "".join(needs[:1])
            for line, text in rule.recipe:
                commands.add(id, text.lstrip("\t @+-"), line)


def _is_named(target: str) -> bool:
    return bool(ids.undotted(target)) and not re.fullmatch(r"\.[A-Z_]+|.*\$.*|[^(]*\)", target)


def _define(found: Outline, target: str, rule: _Rule) -> str:
    signature = " ".join(f"{target}: {rule.needs}".split())[: naming.LONGEST_NAME]
    comment = rule.help or found.comment_above(rule.first)
    return found.define(
        "rule",
        ids.undotted(target),
        rule.first,
        rule.last,
        name=target,
        signature=signature,
        docstring=comment,
    )


def _rules(found: Outline, commands: Commands) -> Iterator[_Rule]:
    rule, is_in_definition = None, False
    for first, last, text in _logical_lines(found.lines):
        line = text.replace("\\\n", " ").strip()
        if is_in_definition or line.startswith("define "):
            is_in_definition = line != "endef"
        elif rule and text.startswith("\t"):
            rule.recipe.append((first, text))
            rule.last = last
        elif assigned := _ASSIGNMENT.match(line):
            earlier = commands.variables.get(assigned[1], "") if assigned[2] == "+" else ""
            commands.variables[assigned[1]] = commands.expanded(f"{earlier} {assigned[3]}".strip())
            rule = None
        elif re.match(r"-?include ", line):
            for path in commands.expanded(line).split()[1:]:
                found.mention(found.path, first, *naming.file_names(path, naming.ancestors(found.path)))
        elif not _CONDITION.match(line) and (head := _RULE.fullmatch(line)):
            rule = _Rule(
                head[1], head[2], first, last, (head[4] or "").strip(), [(first, head[3])] if head[3] else []
            )
            yield rule


def _logical_lines(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    first = 1
    for number, line in enumerate(lines, 1):
        if not line.endswith("\\") or number == len(lines):
            yield first, number, "\n".join(lines[first - 1 : number])
            first = number + 1
