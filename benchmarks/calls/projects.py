"""The projects whose real calls are on record in benchmarks/data/calls/."""

import gzip
import json
import statistics
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path

DATA = Path(__file__).parent.parent / "data" / "calls"
JUDGED_APART = ("django", "networkx", "sqlalchemy")  # many of their edges are undecided


@dataclass(frozen=True)
class TracedPair:
    caller: str
    callee: str
    kind: str  # named, property, operator or indirect
    accept: list[str]  # an edge to any of these finds the pair


@dataclass(frozen=True)
class Project:
    package: str
    version: str
    held_out: bool
    suite: str  # arguments to `python` that run tests, from the top of the source distribution
    needs: str = ""  # what those tests import
    source_folder: str = "."

    @property
    def requirement(self) -> str:
        return f"{self.package}=={self.version}"

    def traced_pairs(self) -> list[TracedPair]:
        lines = gzip.decompress((DATA / f"{self.package}.jsonl.gz").read_bytes()).splitlines()
        return [TracedPair(**json.loads(line)) for line in lines]

    def save(self, pairs: list[TracedPair], folder: Path) -> None:
        lines = "".join(f"{json.dumps(asdict(pair))}\n" for pair in pairs)
        (folder / f"{self.package}.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))


def judged_right(package: str) -> float:
    """The share of the model-labelled undecided edges that are right. Small projects share one sample."""
    samples = defaultdict(list)
    for row in map(json.loads, (DATA / "judged.jsonl").read_text(encoding="utf-8").splitlines()):
        source = row["caller"].partition("/")[0]
        samples[source if source in JUDGED_APART else ""].append(row["right"])
    return statistics.mean(samples[package if package in JUDGED_APART else ""])


_PYTEST = "pytest==8.4.2"
_DJANGO_TESTS = (
    "aggregation annotations basic expressions forms_tests generic_views httpwrappers lookup many_to_many "
    "middleware model_fields model_forms queries serializers template_tests urlpatterns_reverse "
    "migrations.test_autodetector migrations.test_state admin_changelist"
)
_NETWORKX_TESTS = (
    "networkx/classes networkx/generators networkx/utils networkx/algorithms/bipartite "
    "networkx/algorithms/centrality networkx/algorithms/community networkx/algorithms/components "
    "networkx/algorithms/flow networkx/algorithms/isomorphism networkx/algorithms/operators "
    "networkx/algorithms/shortest_paths networkx/algorithms/traversal networkx/algorithms/tree"
)
_SQLALCHEMY_TESTS = (
    "--disable-asyncio "
    "test/sql/test_compiler.py test/sql/test_metadata.py test/sql/test_selectable.py test/sql/test_types.py "
    "test/engine/test_execute.py test/engine/test_reflection.py test/orm/test_query.py "
    "test/orm/test_relationships.py test/orm/test_session.py test/orm/test_unitofwork.py"
)

PROJECTS = {
    project.package: project
    for project in (
        Project("flask", "3.1.2", False, "-m pytest -q tests", f"{_PYTEST} asgiref python-dotenv", "src"),
        Project("click", "8.3.0", False, "-m pytest -q tests", _PYTEST, "src"),
        Project("jinja2", "3.1.6", False, "-m pytest -q tests", f"{_PYTEST} trio", "src"),
        Project("docutils", "0.21.2", False, "-m pytest -q test", _PYTEST),
        Project("markdown", "3.8.2", True, "-m unittest discover tests", "pyyaml"),
        Project("networkx", "3.5", False, f"-m pytest -q {_NETWORKX_TESTS}", _PYTEST),
        Project("django", "5.2", False, f"tests/runtests.py --parallel 1 {_DJANGO_TESTS}"),
        Project("sqlalchemy", "1.4.54", True, f"-m pytest -q {_SQLALCHEMY_TESTS}", "pytest==7.4.4", "lib"),
    )
}
