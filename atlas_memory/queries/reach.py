"""Following a change to everything that may behave differently for it."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache

from atlas_memory.languages.python import conventions
from atlas_memory.model import Entity, ids
from atlas_memory.model.kinds import ENTITY_KINDS
from atlas_memory.queries.usage import Usage, Use

Step = tuple[str, bool]  # what is reached, and whether that is a guess


class Reach:
    """What some entities reach, each by its shortest path, and by one without a guess if there is any."""

    def __init__(self, usage: Usage, starts: Iterable[str]) -> None:
        self._usage = usage
        self.via: dict[str, str | None] = dict.fromkeys(starts)
        self.guessed: set[str] = set()
        self.results: dict[str, None] = {}  # the files that are written by what was reached
        self._guard = cache(lambda path: conventions.main_guard(usage.lines(path).get(None, ())))
        self._imported = set(self.via)  # the files whose import runs the change
        self._run: set[str] = set()  # the functions that have been searched for what they write
        self._waiting = deque(self.via)
        self._spread()

    def path(self, id: str) -> tuple[str, ...]:
        """From a start to this entity."""
        steps = [id]
        while (before := self.via[steps[-1]]) is not None:
            steps.append(before)
        return tuple(reversed(steps))

    def _spread(self) -> None:
        """First along what is certain, and then along the guesses that were met on the way."""
        guesses: list[tuple[str, str]] = []
        while self._waiting:
            id = self._waiting.popleft()
            for other, is_guess in self._next(id):
                if is_guess:
                    guesses.append((other, id))
                else:
                    self._add(other, id)
        certain = set(self.via)
        for other, id in guesses:
            self._add(other, id)
        while self._waiting:
            id = self._waiting.popleft()
            self.guessed.update({id} - certain)
            for other, _ in self._next(id):
                self._add(other, id)

    def _add(self, id: str, before: str) -> None:
        if id not in self.via:
            self.via[id] = before
            self._waiting.append(id)

    def _runs_on_import(self, path: str) -> None:
        if path not in self._imported:
            self._imported.add(path)
            self._waiting.extend([path] if path in self.via else [])  # Its importers were passed over.

    def _next(self, id: str) -> Iterator[Step]:
        usage, entity = self._usage, self._usage.entities.get(id)
        if entity and entity.type == "section":
            return
        uses = list(usage.users.get(id, ()))
        if is_class := entity is not None and entity.type == "class":
            uses += (
                use for name in conventions.CONSTRUCTORS for use in usage.users.get(ids.member(id, name), ())
            )
        for use in filter(self._carries, uses):
            user = use.user
            # Only some method of it is affected, which runs for whoever has the object and not as it is made.
            if is_class and id in self.guessed and not ids.is_definition(user):
                user = usage.at(user, (None, use.line or 0))
            if user == use.user:
                self._note_import(use)
            yield user, use.is_guess
        if entity is None or entity.type == "file":
            yield from ((use.user, use.is_guess or use.used != id) for use in usage.readers(id))
        if entity:
            yield from self._by_kind(entity)
            yield from self._written(entity)

    def _carries(self, use: Use) -> bool:
        """Whether a change to what is used passes on to its user."""
        used, user = (self._usage.entities.get(id) for id in (use.used, use.user))
        if user and user.type == "section":  # A document is out of date only if its own subject changed.
            return self.via.get(use.used) is None
        if use.type == "imports":
            return use.used in self._imported or not conventions.is_python(ids.path_of(use.used))
        return use.type != "writes" and not (use.type == "implements" and used and used.type == "function")

    def _note_import(self, use: Use) -> None:
        """Code at the top of a file runs for whoever imports it, unless it is for the file as a script."""
        if not (use.is_guess or ids.is_definition(use.user)) and use.type != "uses":
            guard = self._guard(use.user) if use.type == "calls" else None
            if guard is None or (use.line or 0) < guard:
                self._runs_on_import(use.user)

    def _by_kind(self, entity: Entity) -> Iterator[Step]:
        usage, id, holder = self._usage, entity.id, self._usage.holder(entity.id)
        if entity.type == "setting":
            yield ids.path_of(id), False
        elif entity.name == conventions.PACKAGE_FILE and id in self._imported:
            package = id.removesuffix(conventions.PACKAGE_FILE)
            for other in (package, *(path for path in usage.in_file if path.startswith(package))):
                self._runs_on_import(other)
                yield other, False
        if ENTITY_KINDS[entity.type].is_code:
            yield from ((user, True) for user in usage.unplaced_callers(entity.name))
        if holder and holder.type == "file":
            yield from ((user, True) for user in usage.lookers.get(conventions.module_name(holder.id), ()))
        if entity.type in ("function", "variable") and holder and holder.type != "file":
            overridden = [use.used for use in usage.uses.get(id, ()) if use.type == "implements"]
            for base in overridden:
                yield from ((use.user, True) for use in usage.users.get(base, ()) if use.type != "implements")
            if self._is_hidden(entity, holder):
                yield holder.id, True

    def _is_hidden(self, entity: Entity, holder: Entity) -> bool:
        """Whether callers are likely to be missing, so that whoever has its object may be one."""
        if conventions.is_test(entity, holder):
            return False
        if conventions.is_special(entity.name) or holder.type == "function":
            return True
        users = (use.user for use in self._usage.users.get(entity.id, ()) if use.type != "implements")
        return all(conventions.is_test_code(ids.path_of(user)) for user in users)

    def _written(self, entity: Entity) -> Iterator[Step]:
        """The files that it writes, itself or by handing its values to a function that does."""
        usage = self._usage
        waiting = [] if not usage.flows or conventions.is_test_code(entity.path or "") else [entity.id]
        while waiting:
            for use in usage.uses.get(waiting.pop(), ()):
                if use.type == "writes" and not conventions.is_python(use.used):
                    self.results[use.used] = None
                    yield use.used, use.is_guess
                elif (
                    use.type == "calls"
                    and use.used not in self._run
                    and _takes_values(usage.entities.get(use.used))
                ):
                    self._run.add(use.used)
                    waiting.append(use.used)


def _takes_values(callee: Entity | None) -> bool:
    return callee is not None and f"{callee.name}()" not in (callee.signature or "")
