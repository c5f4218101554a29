"""The projects whose real calls are on record in benchmarks/data/calls/."""

import gzip
import json
import statistics
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path

DATA = Path(__file__).parent.parent / "data" / "calls"
KINDS = ("named", "through", "property", "operator", "indirect")  # that a graph should find
# The model-labelled sample that each project counts in. The small projects share the one with no name.
SAMPLES = {name: name for name in ("django", "networkx", "sqlalchemy")} | dict.fromkeys(
    ("zuko", "lmfit", "scanpy", "gpytorch", "imblearn", "seaborn"), "research"
)


@dataclass(frozen=True)
class TracedPair:
    caller: str
    callee: str
    kind: str  # one of KINDS, or incidental
    accept: list[str]  # an edge to any of these finds the pair


@dataclass(frozen=True)
class Project:
    package: str
    version: str
    held_out: bool
    suite: str  # arguments to `python` that run tests, from the top of the source distribution
    needs: str = ""  # what those tests import
    source_folder: str = "."
    distribution: str = ""  # where it is not named as the package is

    @property
    def name(self) -> str:
        return self.distribution or self.package

    @property
    def requirement(self) -> str:
        return f"{self.name}=={self.version}"

    def traced_pairs(self) -> list[TracedPair]:
        lines = gzip.decompress((DATA / f"{self.package}.jsonl.gz").read_bytes()).splitlines()
        return [TracedPair(**json.loads(line)) for line in lines]

    def save(self, pairs: list[TracedPair], folder: Path) -> None:
        lines = "".join(f"{json.dumps(asdict(pair))}\n" for pair in pairs)
        (folder / f"{self.package}.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))


def judged_right(package: str) -> float:
    """The share of the model-labelled undecided edges that are right."""
    samples = defaultdict(list)
    for row in map(json.loads, (DATA / "judged.jsonl").read_text(encoding="utf-8").splitlines()):
        source = row["caller"].partition("/")[0]
        samples[SAMPLES.get(source)].append(row["right"])
    return statistics.mean(samples[SAMPLES.get(package)])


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
_SCANPY_FILES = (
    "clustering combat dendrogram embedding_density filter_rank_genes_groups get logging marker_gene_overlap "
    "plotting_utils qc_metrics rank_genes_groups read_10x readwrite settings sim utils"
)
_SCANPY_PLOTS = (
    "correlation dotplot_obj heatmap matrixplot_obj scatter_raw stacked_violin_obj tracksplot violin "
    "binary_scatter clustermap color_cycler dendrogram rank_genes_groups rankings scatterplots"
)
_SCANPY_TESTS = " ".join(
    [f"tests/test_{name}.py" for name in _SCANPY_FILES.split()]
    + [f"tests/test_plotting.py::test_{name}" for name in _SCANPY_PLOTS.split()]
)
_LMFIT_LEFT_OUT = "NIST_Strd ampgo basinhopping brute manypeaks_speed max_nfev"  # the slow ones
_LMFIT_TESTS = "tests " + " ".join(f"--ignore tests/test_{name}.py" for name in _LMFIT_LEFT_OUT.split())
_GPYTORCH_TESTS = (
    "test/constraints test/distributions test/functions test/kernels test/likelihoods test/means test/mlls "
    "test/models test/priors test/examples/test_svgp_gp_classification.py --ignore test/kernels/keops"
)
_IMBLEARN_TESTS = (
    "imblearn/combine imblearn/ensemble imblearn/metrics imblearn/model_selection imblearn/over_sampling "
    "imblearn/under_sampling imblearn/utils imblearn/tests/test_base.py imblearn/tests/test_pipeline.py "
    "--ignore imblearn/ensemble/tests/test_easy_ensemble.py"
)
_SEABORN_TESTS = (
    "tests/_core tests/_marks tests/_stats tests/test_axisgrid.py tests/test_base.py tests/test_matrix.py "
    "tests/test_rcmod.py tests/test_regression.py tests/test_statistics.py"
)
_TORCH = f"{_PYTEST} torch==2.13.0 numpy==1.26.4 scipy==1.17.1"
_SCIPY = f"{_PYTEST} numpy==2.3.5 scipy==1.16.3 pandas==2.3.3 scikit-learn==1.7.2 matplotlib==3.10.9"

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
        Project("sqlalchemy", "1.4.54", False, f"-m pytest -q {_SQLALCHEMY_TESTS}", "pytest==7.4.4", "lib"),
        Project("zuko", "1.4.1", False, "-m pytest -q tests", _TORCH),
        Project(
            "lmfit",
            "1.3.4",
            False,
            f"-m pytest -q --no-cov {_LMFIT_TESTS}",
            f"{_SCIPY} pytest-cov flaky emcee numdifftools",
        ),
        Project(
            "scanpy",
            "1.11.5",
            False,
            f"-m pytest -q {_SCANPY_TESTS}",
            f"{_SCIPY} anndata==0.12.6 igraph pytest-mock pytest-rerunfailures pytest-xdist",
            "src",
        ),
        Project(
            "gpytorch", "1.14.2", False, f"-m pytest -q {_GPYTORCH_TESTS}", f"{_TORCH} linear_operator==0.6"
        ),
        Project(
            "imblearn",
            "0.14.0",
            False,
            f"-m pytest -q {_IMBLEARN_TESTS}",
            _SCIPY,
            distribution="imbalanced-learn",
        ),
        Project("seaborn", "0.13.2", True, f"-m pytest -q {_SEABORN_TESTS}", _SCIPY),
    )
}
