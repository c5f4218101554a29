"""What is marked on the map: the selection, what a change reaches, and how data flows."""

from typing import TYPE_CHECKING, Any, Literal

from atlas_memory.export.overview import Overview
from atlas_memory.queries.neighbours import Neighbours
from dirt_kernel.notebook.widgets.explorer.reading import chips

if TYPE_CHECKING:
    from atlas_memory.queries.impact import Impact

Overlay = Literal["links", "impact", "data flow"]

MOST_STEPS = 40  # arrows of an impact, the nearest first; more would hide the spots


def link_marks(view: Overview, selected: str | None) -> dict[str, Any]:
    """All the links of the selected spot, and not only those among the strongest."""
    own = view.spots_of([selected])
    arrows = [link for link in view.links if link[0] in own or link[1] in own]
    return {"arrows": arrows, "kept": _ends(arrows) + own if own else None}


def impact_marks(view: Overview, graph: Neighbours, impact: "Impact", selected: str | None) -> dict[str, Any]:
    changed, reached = view.spots_of(impact.changed), view.spots_of(each.id for each in impact.reached)
    stale = view.spots_of(impact.results)
    steps = (view.spots_of(each.path[-2:]) for each in impact.reached)
    cause = "a change to the selection" if selected else "the uncommitted work"
    lists = {
        "Changed": [] if selected else impact.changed,
        "Reaches": [each.id for each in impact.code],
        "Results out of date": impact.results,
        "Tests to run": impact.tests,
    }
    return {
        "arrows": list(dict.fromkeys(tuple(step) for step in steps if len(step) == 2))[:MOST_STEPS],
        "kept": changed + reached + stale,
        "changed": changed,
        "stale": stale,
        "remarks": [f"What {cause} reaches.", *impact.remarks],
        "lists": [
            [title, len(nodes), chips(graph, [node for node in nodes if node in graph])]
            for title, nodes in lists.items()
            if nodes
        ],
    }


def flow_marks(view: Overview, selected: str | None) -> dict[str, Any]:
    """All that feeds the selected spot and all that it feeds. If it has no flow, the whole project's."""
    own = set(view.spots_of([selected]))
    before, after = _reach(own, [flow[::-1] for flow in view.flows]), _reach(own, view.flows)
    chain = [(source, target) for source, target in view.flows if target in before or source in after]
    arrows = chain or view.flows
    remark = (
        "Arrows lead from each file to the code that reads it, and from code to the files that it writes."
    )
    if not arrows:
        return {"arrows": [], "kept": None, "remarks": ["No code here is known to read or write a file."]}
    return {"arrows": arrows, "kept": _ends(arrows), "remarks": [remark]}


def _reach(start: set[str], arrows: list[tuple[str, str]]) -> set[str]:
    found = set(start)
    while more := {target for source, target in arrows if source in found} - found:
        found |= more
    return found


def _ends(arrows: list[tuple[str, str]]) -> list[str]:
    return list(dict.fromkeys(end for arrow in arrows for end in arrow))
