"""The functions and classes that nothing reaches.

A definition is reached from what runs or is offered by itself, through the graph or through the spelling of
its name where the graph has no answer. So the list errs on the short side.
"""

from collections import defaultdict
from collections.abc import Iterator

from atlas_memory.languages.python import conventions
from atlas_memory.model import Entity, ids
from atlas_memory.model.kinds import ENTITY_KINDS
from atlas_memory.queries.usage import Usage

SHORTEST_PREFIX = 3  # as `do_` in `getattr(self, "do_" + verb)`


def unused(usage: Usage) -> list[Entity]:
    """In the order of the source. What an unused definition holds is not listed again."""
    candidates = {
        id: entity
        for id, entity in usage.entities.items()
        if ENTITY_KINDS[entity.type].is_code and conventions.is_python(entity.path or "")
        if not conventions.is_test_code(entity.path or "")
    }
    dead = candidates.keys() - _reached(usage, candidates)
    outermost = [candidates[id] for id in dead if usage.holders.get(id) not in dead]
    return sorted(outermost, key=lambda each: (each.path, each.cell or 0, each.line_start))


def _reached(usage: Usage, candidates: dict[str, Entity]) -> set[str]:
    spelled, named = _spelled_names(usage), defaultdict(list)
    for id, entity in candidates.items():
        named[entity.name].append(id)
    # A variable is as alive as what holds it.
    waiting = [
        id for id in usage.entities if id not in candidates and usage.holders.get(id) not in candidates
    ]
    waiting += _offered(usage, candidates)
    reached: set[str] = set()
    while waiting:
        if (id := waiting.pop()) in reached:
            continue
        reached.add(id)
        used = [use.used for use in usage.uses.get(id, ())]
        waiting += used
        waiting += filter(None, [usage.holders.get(id)])
        waiting += (
            use.user for use in usage.users.get(id, ()) if _is_live_override(usage, use.user, id, reached)
        )
        waiting += (each for each in usage.members.get(id, ()) if _runs_with_holder(usage, each, reached))
        for name in spelled.get(id, set()).difference(map(ids.name_of, used)):
            waiting += named.pop(name, ())
            if name.endswith("_") and len(name) >= SHORTEST_PREFIX:
                waiting += (
                    each for other in list(named) if other.startswith(name) for each in named.pop(other)
                )
    return reached


def _spelled_names(usage: Usage) -> dict[str, set[str]]:
    """For each definition, the attributes, the names in strings and the unplaced calls in its own lines."""
    found: defaultdict[str, set[str]] = defaultdict(set)
    for path, site, line in usage.code_lines():
        if names := set(conventions.names_by_spelling(line)):
            found[usage.at(path, site)] |= names
    for name in {entity.name for entity in usage.entities.values()}:
        for user in usage.unplaced_callers(name):
            found[user].add(name)
    return found


def _offered(usage: Usage, candidates: dict[str, Entity]) -> Iterator[str]:
    """What a package exports, with its public members, and what a decorator hands on."""
    exported: set[str] = set()
    for path in list(usage.in_file):
        if ids.name_of(path).startswith(conventions.PACKAGE_FILE):
            exported |= conventions.imported_names("\n".join(usage.lines(path).get(None, ())))
        if listed := usage.entities.get(ids.join(path, "__all__")):
            exported.update(
                name for line in usage.source(listed) for name in conventions.names_by_spelling(line)
            )
    for id, entity in candidates.items():
        path = ids.path_of(id)
        module = conventions.module_name(path)
        is_open = (
            path.endswith(conventions.PACKAGE_FILE) or f"{module}.*" in exported or module in usage.lookers
        )
        if usage.holders.get(id) == path and (
            entity.name in exported or (is_open and conventions.is_public(entity.name))
        ):
            yield id
            yield from _public_members(usage, entity)
        elif conventions.is_registered(usage.source(entity)):
            yield id


def _public_members(usage: Usage, entity: Entity) -> Iterator[str]:
    for owner in usage.lineage(entity.id) if entity.type == "class" else ():
        yield from (id for id in usage.members.get(owner, ()) if conventions.is_public(ids.name_of(id)))


def _runs_with_holder(usage: Usage, id: str, reached: set[str]) -> bool:
    """Whether a member needs no caller: a special method, an override, a hook, a class's `Meta`."""
    member, holder = usage.entities[id], usage.holder(id)
    if not ENTITY_KINDS[member.type].is_code or conventions.is_special(member.name):
        return True
    if holder is None or holder.type != "class":
        return False
    lineage = usage.lineage(holder.id)
    if member.type == "class" or any(ids.member(base, member.name) in reached for base in lineage[1:]):
        return True
    # A mixin's methods serve the outside bases of the classes that it is mixed into.
    family = usage.family(holder.id)
    own = set(map(ids.name_of, family))
    bases = (base for each in family for base in conventions.bases(usage.entities[each]))
    return any(
        conventions.may_be_hook(member.name, base)
        for base in bases
        if base.rpartition(".")[2] not in own or base.rpartition(".")[2] == holder.name
    )


def _is_live_override(usage: Usage, id: str, base: str, reached: set[str]) -> bool:
    return (
        ids.name_of(id) == ids.name_of(base)
        and usage.holders.get(id) in reached
        and any(use.used == base and use.type == "implements" for use in usage.uses[id])
    )
