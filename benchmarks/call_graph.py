"""How true is the call graph? `python -m benchmarks.call_graph [PROJECT...] [--show N]`

Each project's wheel is indexed afresh, with no tracing, and its `calls` edges are compared with the calls
that ran under the project's own tests (benchmarks/data/calls/).

Recall is the share of traced pairs that have an edge; `benchmarks.calls.record` explains their kinds.
Precision is estimated on a seeded sample of the edges that leave functions. An edge is right if it ran, or
if jedi leads from the callee's name in the caller to the callee or to a method that it overrides, in the
project or outside. A function that is only handed over as an argument is not right by that alone. An edge
is wrong if jedi leads elsewhere from every such name. The rest are undecided and left out, so their share
is given too. `--show` prints them with their source lines.

The baseline links each called name to all the project's definitions of that name, as a user of grep would.

benchmarks/data/calls/judged.jsonl holds undecided edges, drawn at random and model-labelled from the source:
a sample each of Django's, NetworkX's and SQLAlchemy's, one from the six research projects, and one from
Flask, click, Jinja2 and docutils.
One is right if the callee can run at that line, or is or overrides the method of the receiver's declared
type. The last figure counts every undecided edge at the rate of its sample; Markdown borrows that of the
small projects. No sample is drawn from the baseline, so it lacks that figure.
After a change to resolution, drop the labels of edges that are gone, and draw again if it added edges.
"""

import argparse
import random

from benchmarks.calls import scoring
from benchmarks.calls.indexed import call_edges, same_name_edges
from benchmarks.calls.outline import Outline, names_in, path_of, spelling
from benchmarks.calls.projects import KINDS, PROJECTS, Project, TracedPair
from benchmarks.common import corpus

SAMPLE = 400
SITES_SHOWN = 3


def figures(
    pairs: list[TracedPair], edges: set[scoring.Edge], verdicts: dict[str, list[scoring.Edge]]
) -> dict[str, float]:
    found = {f"recall, {kind}": share for kind, share in sorted(scoring.recall(pairs, edges).items())}
    found["edges per traced pair"] = scoring.edges_per_pair(pairs, edges)
    right, wrong, undecided = (len(verdicts[verdict]) for verdict in ("right", "wrong", "undecided"))
    if right + wrong:
        found["precision"] = right / (right + wrong)
        found["undecided"] = undecided / (right + wrong + undecided)
    return found


def measure(project: Project, sample: int, show: int, kind: str) -> None:
    outline = Outline(corpus(project.requirement), project.package)
    pairs, edges, same_name = project.traced_pairs(), call_edges(outline), same_name_edges(outline)
    judge = scoring.Judge(outline, pairs)
    verdicts = judge.verdicts(edges, sample)
    atlas = figures(pairs, edges, verdicts)
    if "precision" in atlas:
        atlas["precision, with the undecided"] = scoring.precision(verdicts, project.package)
    baseline = figures(pairs, same_name, judge.verdicts(same_name, sample))

    title = f"{project.package} {project.version}{' (held out)' if project.held_out else ''}"
    for name, value in atlas.items():
        other = f"{baseline[name]:.3f}" if name in baseline else ""
        print(f"| {title}: {name} | {value:.3f} | {other} |", flush=True)

    missed = [(pair.caller, pair.callee) for pair in scoring.missed(pairs, edges) if pair.kind == kind]
    random.Random(scoring.SEED).shuffle(missed)
    for heading, found in {"missed": missed, **verdicts, "right": []}.items():
        for caller, callee in sorted(found[:show]):
            print(f"{heading}: {caller} -> {callee}")
            print_sites(outline, caller, callee)


def print_sites(outline: Outline, caller: str, callee: str) -> None:
    names = names_in(callee)
    spellings = names[-2:] if names[-1] in ("__init__", "__new__") else names[-1:]
    lines = {node.end_lineno for node in outline.mentions[caller] if spelling(node) in spellings}
    for line in sorted(lines)[:SITES_SHOWN]:
        print(f"    {line}: {outline.line(path_of(caller), line)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("projects", nargs="*", help=f"among {', '.join(PROJECTS)} (default: all)")
    parser.add_argument("--sample", type=int, default=SAMPLE, help="edges to judge; 0 for recall alone")
    parser.add_argument("--show", type=int, default=0, help="print this many missed, wrong, undecided edges")
    parser.add_argument("--kind", default="named", choices=KINDS, help="which missed pairs to print")
    arguments = parser.parse_args()
    if unknown := set(arguments.projects) - set(PROJECTS):
        parser.error(f"no data for {', '.join(sorted(unknown))}; choose among {', '.join(PROJECTS)}")
    print("| Figure | Atlas | Same name |\n|---|---|---|")
    for name in arguments.projects or PROJECTS:
        measure(PROJECTS[name], arguments.sample, arguments.show, arguments.kind)


if __name__ == "__main__":
    main()
