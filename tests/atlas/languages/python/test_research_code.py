"""Calls as research code makes them: through libraries, and across imports that no layout explains."""

import tomllib
from pathlib import Path

import pytest

from tests.support.indexes import fresh_contents

CASES = tomllib.loads(Path(__file__).with_name("research_code.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_calls_are_found_and_no_others(write, case):
    relations = fresh_contents(write(case["files"]))["relations"]
    calls = [[start, end] for start, end, type, *_ in relations if type == "calls"]
    assert [pair for pair in case.get("calls", []) if pair not in calls] == []
    assert [pair for pair in case.get("not_calls", []) if pair in calls] == []
