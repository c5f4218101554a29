"""Checking an answer against the code: which entities it names, and what the project contradicts."""

import builtins
import re
import sys
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import product

from atlas_memory.briefing import prose
from atlas_memory.briefing.prose import Claim, Mention
from atlas_memory.errors import EntityLookupError
from atlas_memory.languages.python import conventions
from atlas_memory.model import Direction, Entity, RelationType, ids
from atlas_memory.model.kinds import ENTITY_KINDS
from atlas_memory.model.places import is_supporting, lines_of
from atlas_memory.queries import excerpts
from atlas_memory.queries.lookups import Queries

MAX_ANSWER_CHARACTERS = 20_000
MAX_NAMES = 60
MAX_LISTED = 6
MAX_DEPTH = 9  # of base classes
_OF_PYTHON = {*dir(builtins), *(name for kind in (str, list, dict, set, type) for name in dir(kind))}
_LIBRARIES = {"numpy", "pandas", "scipy", "torch", "pytorch", "jax", "matplotlib", "sklearn", "scikit"}
_LIBRARIES |= {"python", "library", "tensorflow", "keras", "xarray", "polars", "jupyter", "ipython"}
_SAID_TO_BE_CODE = re.compile(
    r"\b(?:function|method|class|file|module|call(?:s|ed|er)|defined)", re.IGNORECASE
)

Doubt = tuple[str, str]  # the doubted words, and what is so


@dataclass
class Findings:
    cited: dict[str, Entity] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)  # what is so, by the words that are doubted


class Check:
    """For one answer. `shown` has the ids that the model was told of, and `known` the user's own names."""

    def __init__(self, queries: Queries, shown: Collection[str], known: Collection[str]) -> None:
        self._queries, self._index = queries, queries.index
        self._shown, self._known = shown, known
        self._shown_names = set(map(ids.name_of, shown))
        self._fitting = cache(self._look_up)

    def __call__(self, answer: str) -> Findings:
        answer, found, topic = answer[:MAX_ANSWER_CHARACTERS], Findings(), None
        in_code = set(re.findall(r"\w+", prose.code_blocks(answer)))
        unknown: dict[str, str] = {}
        for sentence in prose.sentences(answer):
            names = [each for each in prose.mentions(sentence) if self._is_name(each, sentence)][:MAX_NAMES]
            paths = [each.text for each in names if each.is_path]
            for name in names:
                if entity := self._meant(name.text, paths, found.cited):
                    found.cited[entity.id] = entity
                elif not self._fitting(name.text) and self._is_said_to_exist(name, sentence, in_code):
                    unknown[name.text] = sentence
            for claim in prose.claims(sentence, names, topic):
                if doubt := self._contradiction(claim):
                    found.doubts.setdefault(*doubt)
            topic = next((each.text for each in names if not each.is_path), topic)
        if self._shown or found.cited:  # Otherwise the answer is not about this project.
            for text in list(unknown)[:MAX_NAMES]:
                if fact := self._absence(text):
                    found.doubts[text] = fact
        return found

    def _is_name(self, mention: Mention, sentence: str) -> bool:
        """A plain word counts if the model was told of it, and it stands as a name would."""
        if mention.as_code or mention.text not in self._shown_names:
            return mention.as_code
        before, after = sentence[: mention.start], sentence[mention.end :]
        return bool(
            (mention.text[0].isupper() and before.strip())
            or re.search(r"(?:\b(?:function|method|class|calls|by)|['\"]) ?$", before)
            or re.match(r" (?:function|method|class|calls|is (?:called|defined|used))\b", after)
        )

    def _look_up(self, name: str) -> list[Entity]:
        if name.partition(".")[0] in self._known and not self._index.named(name.partition(".")[0]):
            return []
        name = name.removeprefix("self.").removeprefix("./")
        exact = self._index.get(name)
        found = [exact] if exact else self._index.named(name) or self._index.fitting(name)
        if not found and re.search(r"[.:]", name) and self._index.named(re.split(r"[.:]", name)[-1]):
            with suppress(EntityLookupError):  # an inherited member
                found = [self._queries.find(name)]
        return [each for each in found if each.path and each.type not in ("setting", "section")]

    def _meant(self, name: str, paths: list[str], cited: Collection[str]) -> Entity | None:
        """Of several namesakes: the one in a file beside it, that was shown, or that is the project's own."""
        fitting = self._fitting(name)
        for wanted in (
            lambda each: each.path and each.path.endswith(tuple(paths)),
            lambda each: each.id in self._shown or each.id in cited,
            lambda each: not is_supporting(each.path or ""),
        ):
            fitting = list(filter(wanted, fitting)) or fitting
        return fitting[0] if len(fitting) == 1 else None

    def _is_said_to_exist(self, name: Mention, sentence: str, in_code: set[str]) -> bool:
        first, *rest = name.text.split(".")
        if not prose.is_stated(sentence) or name.text in self._known or (rest or [first])[-1] in in_code:
            return False
        if name.is_path or ids.is_definition(name.text):
            return True
        if rest:  # `np.save` is a library's, and `Trainer.save` is ours
            return any(each.type in ("class", "module", "file") for each in self._fitting(first))
        is_of_a_library = any(self._is_outside(word.lower()) for word in re.findall(r"\w{3,}", sentence))
        is_code = "_" in first or f"`{first}" in sentence or _SAID_TO_BE_CODE.search(sentence)
        return bool(is_code) and first not in _OF_PYTHON and not is_of_a_library

    def _is_outside(self, word: str) -> bool:
        imported = self._index.get(word)
        return word in _LIBRARIES or bool(
            imported and not imported.path and word not in sys.stdlib_module_names
        )

    def _absence(self, name: str) -> str | None:
        """None if the name is written anywhere in the project, as a parameter or a library's would be."""
        owner, _, last = name.rpartition(".")
        if ids.is_definition(name) or "/" in name or prose.is_path(name):
            return None if self._queries.is_written(name) else f"The project has no {name}."
        classes = [each for each in self._fitting(owner) if each.type == "class"] if owner else []
        if classes:
            if any(self._may_have(each, last) for each in classes):
                return None
            return f"{owner} has no {last}."
        if self._queries.is_written(last):
            return None
        close = self._queries.searcher.named_like(last, likeness=0.8)[:1]
        return f"Nothing in the project is named {name}." + "".join(f" There is {each.id}." for each in close)

    def _may_have(self, owner: Entity, name: str) -> bool:
        bases = [
            self._index.get(each.to_id)
            for each in self._queries.relations(owner.id, "out", "extends", MAX_DEPTH)
        ]
        lineage = [owner, *filter(None, bases)]
        own = {each.name for each in lineage}
        has_outside_base = any(
            base.rpartition(".")[2] not in own for each in lineage for base in conventions.bases(each)
        )
        return has_outside_base or name in _OF_PYTHON or any(self._spells(each, name) for each in lineage)

    def _contradiction(self, claim: Claim) -> Doubt | None:
        """None if the claim may be true of any of the entities that its names fit."""
        if not all(map(self._fitting, claim.subjects)):
            return None
        name, subjects = claim.subjects[0], [each for name in claim.subjects for each in self._fitting(name)]
        if claim.verb == "unused":
            is_called = all(self._callers(each, certain=True) for each in subjects)
            return (f"{name} is unused", self._told(subjects[0], "in", "calls")) if is_called else None
        if not (objects := self._fitting(claim.object)):
            return None
        if claim.verb != "in":
            return self._wrong_relation(claim, subjects, objects)
        if any(self._is_in(each, file) for each in subjects for file in objects):
            return self._wrong_line(name, subjects, objects, claim.line) if claim.line else None
        files = _listed([ids.path_of(each.id) for each in subjects])
        return f"{name} is in {claim.object}", f"{name} is not in {claim.object}, but in {files}."

    def _wrong_relation(self, claim: Claim, subjects: list[Entity], objects: list[Entity]) -> Doubt | None:
        first, second, pairs = claim.subjects[0], claim.object, list(product(subjects, objects))
        if claim.is_reversed:
            first, second, pairs = second, first, list(product(objects, subjects))
        if any(self._relates(start, end, claim.verb) for start, end in pairs):
            return None
        type: RelationType = "extends" if claim.verb == "extends" else "calls"
        said = f"{first} {claim.verb} {second}"
        if type == "calls" and any(end.id in self._callers(start) for start, end in pairs):
            return said, f"It is {second} that calls {first}."
        fact = self._told(subjects[0], "in" if claim.is_reversed else "out", type)
        return said, f"{first} does not {claim.verb[:-1]} {second}. {fact}"

    def _is_in(self, entity: Entity, file: Entity) -> bool:
        """A file that is named beside an entity may also be where it is called."""
        return entity.path == file.path or any(ids.path_of(id) == file.path for id in self._callers(entity))

    def _wrong_line(self, name: str, subjects: list[Entity], files: list[Entity], line: int) -> Doubt | None:
        here = [each for each in subjects if any(each.path == file.path for file in files) and not each.cell]
        sites = (
            at
            for each in subjects
            for call in self._queries.relations(each.id, "in", "calls")
            for at in call.lines
        )
        if not here or any(line in lines_of(each) for each in here) or line in sites:
            return None
        return f"{name} is at line {line}", f"{name} starts at line {here[0].line_start}, not {line}."

    def _relates(self, start: Entity, end: Entity, verb: str) -> bool:
        if verb == "extends":
            bases = self._queries.relations(start.id, "out", "extends", MAX_DEPTH)
            bases += self._queries.relations(start.id, "out", "implements")
            return (
                any(each.to_id == end.id for each in bases)
                or end.name in (start.signature or "").partition("(")[2]
            )
        # What the source spells may be a call that could not be placed.
        is_called = any(ids.is_within(id, start.id) for id in self._callers(end))
        return (
            is_called or start == end or not ENTITY_KINDS[end.type].is_code or self._spells(start, end.name)
        )

    def _spells(self, entity: Entity, name: str) -> bool:
        """Whether its code may hold the name. A function's docstring often names its callers."""
        entity = self._queries.with_source(entity)
        code = excerpts.without_docstring(entity) if entity.type == "function" else entity.source or ""
        return entity.source is None or re.search(rf"(?<!def )(?<!\w){re.escape(name)}\b", code) is not None

    def _callers(self, entity: Entity, *, certain: bool = False) -> list[str]:
        calls = self._queries.relations(entity.id, "in", "calls")
        return [each.from_id for each in calls if not (certain and each.confidence == "inferred")]

    def _told(self, entity: Entity, direction: Direction, type: RelationType) -> str:
        found = self._queries.relations(entity.id, direction, type)
        others = [
            ids.qualified_name_of(id) or id
            for id in (e.from_id if direction == "in" else e.to_id for e in found)
        ]
        verb = type if direction == "out" else "is called by" if type == "calls" else "is extended by"
        name = ids.qualified_name_of(entity.id) or entity.id
        return f"{name} {verb} {_listed(others) or 'nothing in the project'}."


def _listed(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:MAX_LISTED]) + (
        f" and {len(names) - MAX_LISTED} more" if names[MAX_LISTED:] else ""
    )
