"""The outlines of a project, and memoised queries over them that know who asked."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast

from atlas_memory.analysis.facts import Outline

Answer = TypeVar("Answer")
Arguments = ParamSpec("Arguments")
Question = tuple[Any, ...]  # a query or a table, then its arguments
Asker = Question | str  # another query, or the body of the definition with this id


class Program:
    def __init__(self, name: str) -> None:
        self.name = name  # of the root folder, which may itself be a package
        self.asker: Asker = ()
        self.answers: dict[Question, Any] = {}
        self.askers: defaultdict[Question, set[Asker]] = defaultdict(set)
        self.changed: list[Question] = []

        self.outlines = Table(self, Outline("file", None, {}))  # by id
        self.exists = Table(self, False)  # source files, and the folders above them
        self.owners = Table(self, frozenset[str]())  # name -> the classes that bind it
        self.subclasses = Table(self, frozenset[str]())  # direct ones
        self.projects = Table(self, frozenset[str]())  # "" -> the folders that are projects
        self._doubtful: dict[Question, tuple[Any, list[str]]] = {}
        self._stale_bodies: set[str] = set()

    def forget_stale_answers(self) -> None:
        """Drop every answer that rests on a table entry that has changed."""
        while self.changed:
            question = self.changed.pop()
            bodies = []
            for asker in self.askers.pop(question, ()):
                if isinstance(asker, str):
                    bodies.append(asker)
                elif asker:
                    self.changed.append(asker)
            answer = self.answers.pop(question, None)
            if isinstance(question[0], Table):
                self._stale_bodies.update(bodies)
            elif bodies:
                self._doubtful.setdefault(question, (answer, []))[1].extend(bodies)

    def stale_bodies(self) -> set[str]:
        """The bodies that would now get another answer to something that they asked."""
        self.forget_stale_answers()
        stale, self._stale_bodies = self._stale_bodies, set()
        while self._doubtful:
            question, (before, bodies) = self._doubtful.popitem()
            self.asker = bodies[0]
            if question[0](self, *question[1:]) == before:
                self.askers[question].update(bodies)
            else:
                stale.update(bodies)
        return stale


class Table(Generic[Answer]):
    """An input of the queries."""

    def __init__(self, program: Program, default: Answer) -> None:
        self.entries: dict[str, Answer] = {}
        self._program = program
        self.default = default

    def __getitem__(self, key: str) -> Answer:
        self._program.askers[self, key].add(self._program.asker)
        return self.entries.get(key, self.default)

    def __setitem__(self, key: str, value: Answer) -> None:
        if value == self.entries.get(key, self.default):
            return
        if value == self.default:
            del self.entries[key]
        else:
            self.entries[key] = value
        if (self, key) in self._program.askers:
            self._program.changed.append((self, key))


def query(
    compute: Callable[Concatenate[Program, Arguments], Answer],
) -> Callable[Concatenate[Program, Arguments], Answer]:
    """Memoise a pure function of the program. Queries must not ask each other in a circle."""

    @wraps(compute)
    def ask(program: Program, *arguments: Hashable) -> Any:
        question, asker = (ask, *arguments), program.asker
        program.askers[question].add(asker)
        answer = program.answers.get(question, ask)
        if answer is ask:
            program.asker = question
            answer = program.answers[question] = compute(program, *arguments)  # type: ignore[call-arg, arg-type]
            program.asker = asker
        return answer

    return cast(Callable[Concatenate[Program, Arguments], Answer], ask)
