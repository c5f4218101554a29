"""Joining files: includes, bases, calls, and the names that are offered to Python.

Nothing is stored. An edit within function bodies links its own file; any other links all, from their facts.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache

from atlas_memory.languages.base import Changes, Edge, Evidence, Links, Site, Stored
from atlas_memory.languages.native.facts import SOME_MODULE, Binding, Body, body_of, interface_of, joined
from atlas_memory.languages.native.lookup import Project, View
from atlas_memory.model import Confidence, ids, mentions

MAX_HANDOVERS = 6
_MACRO = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$")  # such as TORCH_EXTENSION_NAME, but not `_C`


def link(changes: Changes, stored: Stored) -> Iterator[Links]:
    facts = {path: changes.after.get(path) or stored.facts(path) for path in sorted(changes.paths)}
    project = Project({path: interface_of(data) for path, data in facts.items()})
    is_local = changes.before.keys() == changes.after.keys() and all(
        interface_of(data) == project.files[path] for path, data in changes.before.items()
    )
    modules = _Modules(project, changes.settings)
    for path in changes.after if is_local else facts:
        yield _links(project, modules, path, body_of(facts[path]))


class _Modules:
    """The dotted names of the modules in which bindings are made."""

    def __init__(self, project: Project, compiled_into: Mapping[str, list[str]]) -> None:
        self._compiled_into = compiled_into
        self._handed: defaultdict[str, list[tuple[str, Binding]]] = defaultdict(list)
        for path, interface in project.files.items():
            if handovers := [each for each in interface.bindings if each.is_handover]:
                view = View(project, path)
                for each in handovers:
                    if found := view.callee(each.scope, each.route, None):
                        self._handed[found[0]].append((path, each))

    def names(self, path: str, binding: Binding, depth: int = 0) -> set[str]:
        if ids.is_definition(binding.module):
            handovers = self._handed[binding.module] if depth < MAX_HANDOVERS else ()
            modules = {name for each in handovers for name in self.names(*each, depth + 1)}
        elif binding.module == SOME_MODULE:
            modules = {mentions.PART_OF_ANY}
        elif macro := _MACRO.search(binding.module):
            start = binding.module[: macro.start()]
            built = [name.rpartition(".")[2] if start else name for name in self._compiled_into.get(path, ())]
            modules = {start + name for name in built or [mentions.ANY_MODULE]}
        else:
            modules = {binding.module}
        return {joined(module, binding.name) for module in modules}


def _links(project: Project, modules: _Modules, path: str, body: Body) -> Links:
    view, interface = View(project, path), project.files[path]
    callee = cache(view.callee)
    sites: defaultdict[Edge, set[Site]] = defaultdict(set)
    certain: set[Edge] = set()
    unplaced: defaultdict[str, set[Site]] = defaultdict(set)
    for included, line in zip(project.includes[path], body.include_lines, strict=True):
        if included and included != path:
            sites[path, included, "imports"].add((None, line))
    for caller, scope, route, arguments, line in body.calls:
        if route[-1] not in project.function_names and len(route) > 1:
            continue
        if found := callee(scope, route, arguments):
            sites[caller, found[0], "calls"].add((None, line))
            if found[1] == "resolved":
                certain.add((caller, found[0], "calls"))
        elif route[-1] in project.function_names and not view.is_outside(scope, route):
            unplaced[route[-1]].add((None, line))

    edges: dict[Edge, Evidence] = {(*pair, "depends_on"): ("resolved", ()) for pair in body.holders}
    for edge, places in sites.items():
        confidence: Confidence = "resolved" if edge in certain or edge[2] == "imports" else "inferred"
        edges[edge] = confidence, tuple(sorted(places))
    for symbol in interface.symbols:
        for base in view.bases(symbol) if symbol.kind == "class" else ():
            edges[symbol.entity, base, "extends"] = "resolved", ()

    offers: dict[Edge, Evidence] = {}
    for binding in (each for each in interface.bindings if not each.is_handover):
        found = (binding.entity, "resolved") if binding.entity else callee(binding.scope, binding.route, None)
        # A name is offered even if it leads nowhere, so that its calls are not taken for a namesake's.
        entity, confidence = found or ("", "resolved")
        for name in modules.names(path, binding):
            offers[path, mentions.offer(name, entity), "calls"] = confidence, ()
    listed = {name: tuple(sorted(places)) for name, places in unplaced.items()}
    return Links(path, edges, offers, listed, sum(map(len, listed.values())), set())
