"""Finding the weights by which bug reports are ranked, for `python -m benchmarks.bug_reports --fit`.

They make the fixed functions, and the fixed files, likeliest under a softmax over each report's pool.
The pool depends on the weights in use, so fit again after a large change. For the score that is printed, each
project is ranked by weights that were fitted on the others.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from atlas_memory.model import ids
from atlas_memory.search import reports
from atlas_memory.search.clues import passages, read_clues
from benchmarks.bug_reports import Case, fixed_functions, opened, shares, success
from benchmarks.common import report

PENALTY = 0.01  # on the squares of the weights, in units of each signal's spread
FILE_SHARE = 1.0  # of the loss, beside the functions'
UNFITTED = ("note",)  # the projects have none


class Pool(NamedTuple):
    project: str
    case: Case
    functions: set[str]
    ids: list[str]
    signals: reports.Signals


def pools() -> list[Pool]:
    found = []
    for root, atlas, cases in opened(test=False, embed=True):
        searcher = atlas._queries.searcher
        for case in cases:
            neighbours = searcher._semantic.nearest(passages(case.text), None, 1)
            with atlas._index.reading() as connection:
                code = searcher._matcher.postings(connection)
                graph = searcher._matcher.structure(connection, code)
                keys, signals = reports.pooled(
                    connection, read_clues(case.text), graph, code.lengths > 0, neighbours, {}
                )
            named = [graph.ids[key] for key in keys[: reports.POOL].tolist()]
            found.append(
                Pool(root.name.rpartition("-")[0], case, fixed_functions(atlas, case), named, signals)
            )
    return found


def fit(training: list[Pool], names: list[str]) -> np.ndarray:
    values = np.array([[pool.signals[name] for name in names] for pool in training])  # pool, signal, entity
    spread = values.std(axis=(0, 2)) + 1e-9
    values /= spread[:, None]
    in_function = np.array([[id in pool.functions for id in pool.ids] for pool in training])
    in_file = np.array([[ids.path_of(id) in pool.case.lines for id in pool.ids] for pool in training])
    targets = in_function / np.maximum(in_function.sum(axis=1, keepdims=True), 1)
    has_file = in_file.any(axis=1, keepdims=True)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(weights @ values, axis=1)
        chances = np.exp(logs)
        of_file = (chances * in_file).sum(axis=1, keepdims=True) + ~has_file
        total = -(targets * logs).sum() - FILE_SHARE * np.log(of_file).sum()
        slopes = chances * targets.sum(axis=1, keepdims=True) - targets
        slopes += FILE_SHARE * has_file * chances * (1 - in_file / of_file)
        gradient = np.einsum("pse,pe->s", values, slopes)
        return total / len(values) + PENALTY * weights @ weights, gradient / len(
            values
        ) + 2 * PENALTY * weights

    return minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x / spread


def cross_validated(everything: list[Pool], names: list[str]) -> list[tuple[bool, bool | None]]:
    outcomes = []
    for project in {pool.project for pool in everything}:
        weights = fit([pool for pool in everything if pool.project != project], names)
        for pool in (each for each in everything if each.project == project):
            order = np.argsort(-weights @ np.array([pool.signals[name] for name in names]))
            outcomes.append(success([pool.ids[place] for place in order], pool.case, pool.functions))
    return outcomes


def fit_reports() -> None:
    everything = pools()
    names = [name for name in everything[0].signals if name not in UNFITTED]
    fitted = []
    for mode, used in {"keyword": [name for name in names if name != "meaning"], "hybrid": names}.items():
        report(f"Bug reports, {mode}, each project unseen", shares(cross_validated(everything, used)))
        fitted.append(dict(zip(used, fit(everything, used), strict=True)))
    for name in names:
        print(f'    "{name}": ({fitted[0].get(name, 0):.2f}, {fitted[1][name]:.2f}),')
