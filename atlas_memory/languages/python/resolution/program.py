"""The outlines of a project, and memoised queries over them that know who asked."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast

from atlas_memory.languages.python.facts import Outline

Answer = TypeVar("Answer")
Arguments = ParamSpec("Arguments")
Question = tuple[Any, Any]  # a query and its arguments, or a table and a key
Asker = Question | str | None  # another query, or the body of the definition with this id
# An answer, then all who asked for it. There are ten for each definition, and one list is the smallest form.
Memo = list[Any]


class Program:
    def __init__(self, name: str) -> None:
        self.name = name  # of the root folder, which may itself be a package
        self.asker: Asker = None
        self.memos: defaultdict[object, dict[Any, Memo]] = defaultdict(dict)  # by query or table
        self.changed: list[Question] = []

        self.outlines = Table(self, Outline("file", None, {}))  # by id
        self.exists = Table(self, False)  # source files, and the folders above them
        self.owners = Table(self, frozenset[str]())  # name -> the classes that bind it
        self.namesakes = Table(self, frozenset[str]())  # plain name -> the classes that are called so
        self.subclasses = Table(self, frozenset[str]())  # direct ones
        self.projects = Table(self, frozenset[str]())  # "" -> the folders that are projects
        self._doubtful: dict[Question, Memo] = {}
        self._stale_bodies: set[str] = set()

    def forget_stale_answers(self) -> None:
        """Drop every answer that rests on a table entry that has changed."""
        while self.changed:
            source, key = question = self.changed.pop()
            answer, *askers = self.memos[source].pop(key, [None])
            self.changed += [asker for asker in askers if isinstance(asker, tuple)]
            bodies = [asker for asker in askers if isinstance(asker, str)]
            if isinstance(source, Table):
                self._stale_bodies.update(bodies)
            elif bodies:
                self._doubtful.setdefault(question, [answer]).extend(bodies)

    def stale_bodies(self) -> set[str]:
        """The bodies that would now get another answer to something that they asked."""
        self.forget_stale_answers()
        stale, self._stale_bodies = self._stale_bodies, set()
        self.asker = None
        while self._doubtful:
            (ask, arguments), (before, *bodies) = self._doubtful.popitem()
            if ask(self, *arguments) == before:
                self.memos[ask][arguments] += bodies
            else:
                stale.update(bodies)
        return stale

    def compact(self) -> None:
        """Whoever asks again after an edit is listed again. List each once."""
        for memos in self.memos.values():
            for memo in memos.values():
                if len(memo) > 2:
                    memo[1:] = set(memo[1:])


class Table(Generic[Answer]):
    """An input of the queries."""

    def __init__(self, program: Program, default: Answer) -> None:
        self.entries: dict[str, Answer] = {}
        self.default = default
        self._program = program
        self._memos = program.memos[self]

    def __getitem__(self, key: str) -> Answer:
        memo, asker = self._memos.get(key), self._program.asker
        if memo is None:
            memo = self._memos[key] = [self.entries.get(key, self.default), asker]
        elif memo[-1] is not asker:
            memo.append(asker)
        answer: Answer = memo[0]
        return answer

    def __setitem__(self, key: str, value: Answer) -> None:
        if value == self.entries.get(key, self.default):
            return
        if value == self.default:
            del self.entries[key]
        else:
            self.entries[key] = value
        if key in self._memos:
            self._program.changed.append((self, key))


def query(
    compute: Callable[Concatenate[Program, Arguments], Answer],
) -> Callable[Concatenate[Program, Arguments], Answer]:
    """Memoise a pure function of the program. Queries must not ask each other in a circle."""

    @wraps(compute)
    def ask(program: Program, *arguments: Hashable) -> Any:
        memo, asker = program.memos[ask].get(arguments), program.asker
        if memo is None:
            program.asker = (ask, arguments)
            answer = compute(program, *arguments)  # type: ignore[call-arg, arg-type]
            program.memos[ask][arguments], program.asker = [answer, asker], asker
            return answer
        if memo[-1] is not asker:
            memo.append(asker)
        return memo[0]

    return cast(Callable[Concatenate[Program, Arguments], Answer], ask)
