"""Linking Python's calls of outside names to the native functions that are bound to those names."""

import re
import sys
from collections import defaultdict
from typing import NamedTuple

from atlas_memory.languages.base import Site
from atlas_memory.model import Confidence, Relation, ids, mentions
from atlas_memory.storage import references
from atlas_memory.storage.index import Index

OPERATORS = "torch.ops."
COMPILED = frozenset({"backend", "cpp", "cuda", "ext", "extension", "kernel", "kernels", "native", "ops"})


class Offer(NamedTuple):
    name: str
    entity: str  # empty if the function was not found
    path: str  # of the file that binds it
    confidence: Confidence


def calls_into_native(index: Index) -> list[Relation]:
    """Every `calls` relation from a Python entity to one in C, C++ or CUDA."""
    sites: defaultdict[tuple[str, str], set[Site]] = defaultdict(set)
    certain = set()
    with index.reading() as connection:
        offers: defaultdict[str, list[Offer]] = defaultdict(list)  # by their last word
        for each in references.to_any_starting(connection, mentions.OFFER):
            name, entity = mentions.offered(each.to_id)
            offers[name.rpartition(".")[2]].append(Offer(name, entity, each.from_id, each.confidence))
        for target in references.outside_targets(connection) if offers else ():
            # `torch.ops.space.name.default` is one overload of the operator.
            name = ".".join(target.split(".")[:4]) if target.startswith(OPERATORS) else target
            fitting = _fitting(index, name, offers.get(name.rpartition(".")[2], []))
            for call in references.to(connection, target) if fitting else ():
                for offer in _chosen(fitting, name, call.from_id) if call.type == "calls" else ():
                    sites[call.from_id, offer.entity].update(call.sites)
                    if offer.confidence == call.confidence == "resolved":
                        certain.add((call.from_id, offer.entity))
    return [
        Relation.at(*ends, "calls", "resolved" if ends in certain else "inferred", sorted(places))
        for ends, places in sorted(sites.items())
        if ends[1]
    ]


def _fitting(index: Index, name: str, offers: list[Offer]) -> list[Offer]:
    """Those that name the called module; or else those whose module has no known name, and may be it."""
    named: list[Offer] = []
    unnamed: list[Offer] = []
    parts: list[Offer] = []
    for offer in offers:
        is_part = offer.name.startswith(mentions.PART_OF_ANY)
        start, wildcard, end = offer.name.partition(mentions.PART_OF_ANY if is_part else mentions.ANY_MODULE)
        if not wildcard:
            if name == offer.name or (name.endswith(f".{offer.name}") and _is_own(index, name)):
                named.append(offer)
        elif name.startswith(start) and name.endswith(end):
            module = name.removeprefix(start).removesuffix(end)
            if _may_be_built_from(index, module, offer.path):
                (parts if is_part else unnamed).append(offer._replace(confidence="inferred"))
    return (named or unnamed) + parts


def _is_own(index: Index, name: str) -> bool:
    """Whether it starts with a package of the project: `numpy.linalg.norm` is not our `linalg.norm`."""
    return any(ids.is_package(each.id) for each in index.named(name.partition(".")[0]))


def _may_be_built_from(index: Index, module: str, path: str) -> bool:
    if "." in module:
        return _is_own(index, module)
    is_imported = index.get(module) is not None  # If not, it is what `cpp_extension.load` gave.
    words = _words(module)
    is_like_file = "_" in module and bool(words & _words(path))
    return module not in sys.stdlib_module_names and (
        not is_imported or module[0] == "_" or is_like_file or bool(words & COMPILED)
    )


def _chosen(offers: list[Offer], name: str, caller: str) -> list[Offer]:
    """An operator has a function for each device. Other names belong to one module, of perhaps several."""
    words = {offer.path: _words(offer.path) for offer in offers}
    if len(words) == 1 or name.startswith(OPERATORS):
        return offers
    shared = set.intersection(*words.values())
    hints = [name.rpartition(".")[0]] if all(mentions.ANY_MODULE in offer.name for offer in offers) else []
    for hint in map(str.lower, [*hints, ids.path_of(caller)]):
        hinted = [path for path, own in words.items() if any(word in hint for word in own - shared)]
        if len(hinted) == 1:
            return [offer._replace(confidence="inferred") for offer in offers if offer.path == hinted[0]]
    return []


def _words(name: str) -> set[str]:
    """Of a module's name, or of a path without its suffix."""
    return set(re.findall(r"[a-z0-9]{3,}", name.rsplit(".", 1)[0].lower()))
