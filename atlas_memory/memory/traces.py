"""Traced calls and opened files. Each is a relation for as long as the code at its ends is unchanged."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from atlas_memory.model import Direction, Relation, RelationType, ids
from atlas_memory.storage.index import Fingerprint, Index
from atlas_memory.storage.memory import MemoryStore, Trace

if TYPE_CHECKING:
    from atlas_memory.languages.python.tracing.tracer import ObservedCall

Versions = Mapping[str, Fingerprint | None]  # of each file


@dataclass(slots=True)
class TraceReport:
    """How many distinct calls ran within the indexed code, and how many of them the graph lacked."""

    observed: int = 0
    added: int = 0


class Observed:
    """Relations beside the index that hold for one state of the code, such as the traced ones."""

    def __init__(self, relations: Iterable[Relation] = (), revision: int | None = None) -> None:
        self.revision = revision
        self.relations = list(relations)
        self._at: Mapping[tuple[str, str], list[Relation]] = defaultdict(list)
        for relation in self.relations:
            self._at[relation.from_id, "out"].append(relation)
            self._at[relation.to_id, "in"].append(relation)

    def merge(self, read: list[Relation], entity_id: str, direction: Direction) -> list[Relation]:
        """An entity's relations from the index, with the traced ones that add to them or confirm them."""
        merged = {relation.id: relation for relation in read}
        for side in ("out", "in") if direction == "both" else (direction,):
            for relation in self._at.get((entity_id, side), ()):
                known = merged.setdefault(relation.id, relation)
                if known.confidence == "inferred":
                    merged[relation.id] = replace(known, confidence=relation.confidence)
        return list(merged.values())


class Traces:
    def __init__(self, store: MemoryStore, index: Index) -> None:
        self._store = store
        self._index = index
        self._current: tuple[object, Observed] = (None, Observed())

    def current(self) -> Observed:
        revision = self._store.revision("traces")
        key = revision and (revision, self._index.generation)
        if key != self._current[0]:
            traces = self._store.traces()
            with self._index.reading():
                self._current = key, Observed(filter(None, map(self._relation, traces)), revision)
        return self._current[1]

    def versions(self) -> Versions:
        with self._index.reading():
            return {file.id: self._index.fingerprint(file.id) for file in self._index.entities("file")}

    def add(self, calls: Iterable["ObservedCall"], before: Versions, now: int) -> TraceReport:
        """Store the calls whose ends are both indexed, and the files that indexed code has opened.

        `before` has the versions from the start of the run. Of a file that has changed since, nobody
        knows which version ran.
        """
        edited = {path for path, version in self.versions().items() if before.get(path, version) != version}
        index, known = self._index, {relation.id for relation in self.current().relations}
        traces: dict[str, Trace] = {}
        with index.reading():
            for call in sorted(calls, key=lambda call: call.line):
                from_id = self._identify(call.from_id, call.from_first_line)
                to_id = self._identify(call.to_id, call.to_first_line)
                caller, start, end = (
                    index.get(from_id),
                    index.fingerprint(from_id),
                    self._end(to_id, call.type),
                )
                if caller and start and end and edited.isdisjoint([caller.path, ids.path_of(to_id)]):
                    offset = call.line - caller.line_start if caller.line_start else None
                    trace = Trace(from_id, to_id, start.digest, end, offset, now)
                    traces.setdefault(ids.of_relation(from_id, to_id, call.type), trace)
            for from_id in {trace.from_id for trace in traces.values()}:
                known.update(relation.id for relation in index.relations(from_id, "out", "calls"))
        if traces:
            self._store.save_traces(traces.values())
        ran = {id for id, trace in traces.items() if trace.type == "calls"}
        return TraceReport(len(ran), len(ran - known))

    def outdated(self, before: float) -> list[Trace]:
        """Old traces of code that has changed. Younger ones may belong to another branch."""
        return [
            trace for trace in self._store.traces() if trace.traced_at < before and not self._relation(trace)
        ]

    def _identify(self, id: str, line: int) -> str:
        """The id in the index of the code at a line. Running code knows each `def _` as plain `_`."""
        path, qualified_name = ids.split(id)
        names = qualified_name.split(".")
        if "_" not in names:
            return id
        id = path
        for name in names:
            members = self._index.relations(id, "in", "depends_on") if name == "_" else []
            id = ids.member(id, name)
            for member in members:
                later = self._index.get(member.from_id) if member.from_id.startswith(f"{id}[") else None
                if later and (later.line_start or 0) <= line <= (later.line_end or 0):
                    id = later.id
                    break
        return id

    def _end(self, to_id: str, type: RelationType) -> str | None:
        """What a trace has as its `to_digest` while it holds."""
        if type != "calls":
            return type
        fingerprint = self._index.fingerprint(to_id)
        return fingerprint.digest if fingerprint else None

    def _relation(self, trace: Trace) -> Relation | None:
        from_id, to_id = trace[:2]
        start, end = self._index.fingerprint(from_id), self._end(to_id, trace.type)
        if not (start and (start.digest, end) == (trace.from_digest, trace.to_digest)):
            return None
        caller, line = self._index.get(from_id), None
        if caller and caller.line_start and trace.line_offset is not None:
            line = caller.line_start + trace.line_offset
        return Relation.at(from_id, to_id, trace.type, "observed", [(None, line)] if line else [])
