"""Memoised queries that record their dependents, so that an edit can find what to compute again.

No answer is stored. A question that an edit may have touched is put to the program both as it was and as
it is, and only if the answers differ are those who asked it in doubt themselves.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from atlas_memory.languages.base import State
from atlas_memory.languages.python.resolution.shelves import Shelf
from atlas_memory.languages.python.resolution.values import Value, dump_value, load_value

Answer = TypeVar("Answer")
Arguments = ParamSpec("Arguments")
Asked = TypeVar("Asked", bound="Memos")
Query = Callable[Concatenate[Asked, Arguments], Answer]

# A query's name and its arguments, as plain values. The first argument is an id, a name or a Value.
Question = tuple[Any, ...]
# An answer, then all who asked for it. There are ten for each definition, and one list is the smallest form.
Memo = list[Any]
Asker = Question | int | str | None  # a query, a call of a `cached` function, or the definition with this id

_QUERIES: dict[str, Callable[..., Any]] = {}


class Memos:
    def __init__(self) -> None:
        self.asker: Asker = None
        self.memos: defaultdict[object, dict[Any, Memo]] = defaultdict(dict)  # by function, then arguments
        self.cached: list[Memo] = []  # those of `cached` functions, which ask under their number here


def query(compute: Query[Asked, Arguments, Answer]) -> Query[Asked, Arguments, Answer]:
    """Memoise a pure function of the program. Queries must not ask each other in a circle.

    It must have an answer for any id, since it is asked again when that definition is gone.
    """
    name = compute.__name__
    assert name not in _QUERIES

    @wraps(compute)
    def ask(program: Memos, *arguments: Any) -> Any:
        memo, asker = program.memos[name].get(arguments), program.asker
        if memo is None:
            program.asker = _question(name, arguments)
            answer = compute(program, *arguments)  # type: ignore[call-arg, arg-type]
            program.memos[name][arguments], program.asker = [answer, asker], asker
            return answer
        if memo[-1] is not asker:
            memo.append(asker)
        return memo[0]

    _QUERIES[name] = ask
    return cast(Query[Asked, Arguments, Answer], ask)


def cached(compute: Query[Asked, Arguments, Answer]) -> Query[Asked, Arguments, Answer]:
    """Like `query`, but never stored: what it asks counts as asked by its callers, which are not `cached`."""

    @wraps(compute)
    def ask(program: Memos, *arguments: Hashable) -> Any:
        memo, asker = program.memos[compute].get(arguments), program.asker
        if memo is None:
            memo = program.memos[compute][arguments] = [None, asker]
            program.asker = len(program.cached)
            program.cached.append(memo)
            memo[0] = compute(program, *arguments)  # type: ignore[call-arg, arg-type]
            program.asker = asker
        elif memo[-1] is not asker:
            memo.append(asker)
        return memo[0]

    return cast(Query[Asked, Arguments, Answer], ask)


class Dependencies:
    """Who has asked each question. It may list askers that no longer would, which costs only time."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    def affected(self, suspects: Iterable[Question], before: Memos, after: Memos) -> set[str]:
        """The definitions that would now get another answer to something that they asked."""
        found: set[str] = set()
        seen = set(suspects)
        pending = list(seen)
        before.asker = after.asker = None
        while pending:
            question = pending.pop()
            askers = self._shelf.get(_subject(question), question)
            if not askers or _answer(before, question) == _answer(after, question):
                continue
            self._shelf.put(_subject(question), question, ())  # Those that still need it will ask again.
            for asker in askers:
                if isinstance(asker, str):
                    found.add(asker)
                elif asker not in seen:
                    seen.add(asker)
                    pending.append(asker)
        return found

    def asked_about(self, subjects: set[str], question: Question) -> list[Question]:
        """The queries about any of these that have asked a question."""
        return [
            asker for asker in self._shelf.get(_subject(question), question) if _subject(asker) in subjects
        ]

    def changes(self, program: Memos) -> Iterator[State]:
        """Add all that was asked of a program, which forgets its answers."""
        callers = {number: memo[1:] for number, memo in enumerate(program.cached)}
        for name in _QUERIES:
            for arguments, memo in program.memos.pop(name, {}).items():
                askers = set(memo[1:])
                for number in askers & callers.keys():
                    askers.remove(number)
                    askers.update(callers[number])
                askers.discard(None)
                question = _question(name, arguments)
                self._shelf.add(_subject(question), question, askers)
        program.memos.clear()
        program.cached.clear()
        return self._shelf.changes()


def _question(name: str, arguments: tuple[Any, ...]) -> Question:
    if type(arguments[0]) is Value:
        return (name, dump_value(arguments[0]), *arguments[1:])
    return (name, *arguments)


def _subject(question: Question) -> str:
    first = question[1]
    return first if type(first) is str else first[1]


def _answer(program: Memos, question: Question) -> object:
    name, first, *rest = question
    return _QUERIES[name](program, first if isinstance(first, str) else load_value(first), *rest)
