"""The five tools, through the SDK's client, on a server in this process."""

import json
import threading

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from atlas_memory import AtlasError
from atlas_memory.indexing.indexer import Indexer
from atlas_memory.queries.rows import MAX_NEIGHBOURS
from atlas_memory.server.answers import MAX_ANSWER_CHARACTERS
from atlas_memory.server.app import build_server
from atlas_memory.server.definitions import TOOLS
from atlas_memory.server.tools import call
from tests.support import needs
from tests.support.atlases import connected
from tests.support.waiting import wait_until


@pytest.fixture
def tools(atlas):
    with connected(build_server(atlas)) as client:
        yield client


def test_the_tools_have_the_stand_alone_servers_parameters_and_defaults(tools):
    listed = tools.portal.call(tools.client.list_tools).tools
    defaults = {
        tool.name: {name: each.get("default") for name, each in tool.input_schema["properties"].items()}
        for tool in listed
    }
    assert defaults == {
        "search_entities": {
            "query": None,
            "entity_type": None,
            "mode": "keyword",
            "path": None,
            "format": None,
        }
        | {"limit": 10, "offset": 0, "include_source": False, "include_relations": False},
        "get_relations": {"entity_id": None, "direction": "both", "relation_type": None}
        | {"limit": 20, "offset": 0, "depth": 1, "format": None},
        "list_observations": {"entity_id": None, "limit": 10, "offset": 0, "format": None},
        "add_observation": {"entity_id": None, "content": None, "source": "agent"},
        "exec_code": {"code": None},
    }
    assert [tool.name for tool in listed if tool.annotations.read_only_hint] == list(defaults)[:3]


def test_the_definitions_and_instructions_fit_in_4000_characters(tools):
    listed = tools.portal.call(tools.client.list_tools).tools
    definitions = json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in listed])
    assert len(definitions) + len(tools.client.instructions) < 4000


def test_an_entity_comes_without_null_fields_and_with_its_source_on_request(tools):
    assert tools("search_entities", query="login", limit=1) == [
        {"id": "auth.py::login", "name": "login", "path": "auth.py", "type": "function"}
        | {"signature": "def login(user, password)", "docstring": "Start a session."}
        | {"line_start": 15, "line_end": 20}
    ]
    [check] = tools("search_entities", query="check", limit=1, include_source=True)
    assert "docstring" not in check
    assert (
        check["source"].strip() == 'def check(record, password):\n    return record["hash"] == hash(password)'
    )


def test_an_entity_comes_with_its_relations_on_request(tools):
    [login] = tools("search_entities", query="login", limit=1, include_relations=True)
    callees = tools("get_relations", entity_id="login", direction="out", relation_type="calls")
    assert login["relations"]["called_by"] == ["views.py::sign_in"]
    assert sorted(login["relations"]["calls"]) == sorted(each["to_id"] for each in callees) != []
    assert login["relations"]["part_of"] == ["auth.py"]
    assert "more_relations" not in login


def test_relations_past_the_limit_are_counted(tools, shop):
    callers = "".join(f"def caller{n}(): popular()\n" for n in range(MAX_NEIGHBOURS + 3))
    (shop / "busy.py").write_text(f"def popular(): ...\n{callers}")
    [popular] = tools("search_entities", query="popular", limit=1, include_relations=True)
    assert len(popular["relations"]["called_by"]) == MAX_NEIGHBOURS
    assert popular["more_relations"] == {"called_by": 3}


def test_relations_are_filtered_and_followed_to_a_depth(tools):
    [caller] = tools("get_relations", entity_id="login", direction="in", relation_type="calls")
    assert caller.pop("id")
    assert caller == {"from_id": "views.py::sign_in", "to_id": "auth.py::login"} | {
        "type": "calls",
        "confidence": "resolved",
        "line": 4,
        "lines": [4],
    }
    further = tools("get_relations", entity_id="check", direction="in", relation_type="calls", depth=2)
    assert [each["from_id"] for each in further] == ["auth.py::login", "views.py::sign_in"]


def test_a_saved_note_is_listed(tools, clock):
    note = tools("add_observation", entity_id="auth.login", content="缓存")
    assert tools("list_observations", entity_id="auth.py::login") == [note]
    assert note.pop("id")
    assert note == {"entity_id": "auth.py::login", "content": "缓存", "source": "agent"} | {
        "created_at": clock.now,
        "access_count": 0,
        "stale": False,
    }


def test_a_script_gives_its_result_or_its_error(tools):
    needs.program("node")
    answer = tools("exec_code", code="console.log('hi'); return mem.get('login').path")
    assert answer == {"success": True, "result": "auth.py", "logs": ["hi"]}
    assert tools("exec_code", code="return nothing").keys() == {"success", "error", "hint"}


def test_a_second_block_counts_the_rest_only_when_there_is_some(tools):
    [everything] = map(json.loads, tools.blocks("search_entities", query="", limit=100))
    rows, remark = tools.blocks("search_entities", query="", limit=2, offset=1)
    assert json.loads(rows) == everything[1:3]
    assert remark == f"{len(everything) - 3} more. To get them, call again with offset=3."
    assert "a higher limit" in tools.blocks("search_entities", query="", limit=0)[1]


@pytest.mark.parametrize("nothing", [None, "", "null", "None", [], {}])
def test_empty_optional_and_empty_unknown_arguments_are_passed_over(tools, nothing):
    for tool, required in [
        ("search_entities", {"query": "login"}),
        ("get_relations", {"entity_id": "login"}),
    ]:
        empty = dict.fromkeys([*TOOLS[tool].optional, "invented"], nothing)
        assert tools(tool, **required, **empty) == tools(tool, **required) != []


def test_values_are_read_as_small_models_write_them(tools):
    sloppy = {"entity_type": "Method", "limit": "1", "offset": 0.0, "include_source": "True"}
    assert "self.started" in tools("search_entities", query="open", **sloppy)[0]["source"]
    assert tools("get_relations", entity_id="login()", direction="incoming", relation_type="all") == tools(
        "get_relations", entity_id="login", direction="in"
    )


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("get_relations", {"entity_id": "logon"}, "auth.py::login"),
        ("get_relations", {"entity_id": "qqqqqq"}, "Search for it"),
        ("get_relations", {"entity_id": ""}, "get_relations needs entity_id"),
        ("get_relations", {}, "get_relations needs entity_id"),
        ("get_relations", {"name": "login"}, "It takes entity_id, direction"),
        ("get_relations", {"entity_id": "login", "direction": "up"}, "one of in, out, both"),
        ("search_entities", {"query": "x", "limit": -1}, "limit must be a whole number from 0"),
        ("search_entities", {"query": "x", "limit": "ten"}, "limit must be a whole number"),
        ("add_observation", {"entity_id": "login", "content": "x" * 30_000}, "Shorten it"),
        ("find", {}, "The tools are search_entities"),
    ],
)
def test_an_error_says_what_to_do_next(tools, tool, arguments, advice):
    assert advice in tools.error(tool, **arguments)


def test_an_ambiguous_name_lists_its_candidates(tools, shop):
    (shop / "admin.py").write_text("def login(): ...\n")
    assert "admin.py::login, auth.py::login" in tools.error("list_observations", entity_id="login")


def test_no_answer_passes_the_size_limit_and_a_cut_one_leads_to_the_rest(tools, shop):
    body = "".join(f'    line_{n} = "\\"缓存\\""\n' for n in range(1500))
    (shop / "big.py").write_text("".join(f"def big_{n}():\n{body}" for n in range(5)), encoding="utf-8")
    found = []
    while len(found) < 5:
        blocks = tools.blocks(
            "search_entities", query="big", entity_type="function", include_source=True, offset=len(found)
        )
        assert sum(map(len, blocks)) <= MAX_ANSWER_CHARACTERS
        found += json.loads(blocks[0])
        assert len(found) == 5 or blocks[1].endswith(f"offset={len(found)}.")
    assert len({entity["id"] for entity in found}) == 5
    *kept, advice = found[0]["source"].split("\n")
    assert f"search for big.py:{found[0]['line_start'] + len(kept)}-" in advice


def test_the_longest_note_still_fits_an_answer(tools):
    tools("add_observation", entity_id="login", content="\x01" * 20_000)
    [block] = tools.blocks("list_observations", entity_id="login")
    assert len(block) <= MAX_ANSWER_CHARACTERS
    assert "`atlas notes` shows all" in json.loads(block)[0]["content"]


def test_a_call_that_indexing_outlasts_says_that_it_is_partial(atlas, tools, monkeypatch):
    allowed, refresh = threading.Event(), Indexer.refresh
    monkeypatch.setattr(Indexer, "refresh", lambda *arguments: allowed.wait() and refresh(*arguments))
    atlas.run_in_background(hold=0.05)
    try:
        assert "partial" in tools.blocks("search_entities", query="login")[1]
        assert "partial" in tools.error("get_relations", entity_id="login")
    finally:
        allowed.set()
    wait_until(lambda: len(tools.blocks("search_entities", query="login")) == 1)
    assert tools("search_entities", query="login")[0]["id"] == "auth.py::login"


VALUES = (
    st.sampled_from(["login", "auth.py", "in", "calls", "class", "::", ".", "\0", "\ud800", "1e999", "a/"])
    | st.text(max_size=8)
    | st.integers()
    | st.floats()
    | st.lists(st.none(), max_size=1)
)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(list(TOOLS)[:4]), st.data())
def test_any_arguments_give_json_or_a_clear_error(atlas, tool, data):
    required, optional = (dict.fromkeys(names, VALUES) for names in TOOLS[tool][1:3])
    arguments = data.draw(st.fixed_dictionaries(required, optional=optional))
    try:
        answer = json.loads(call(atlas, tool, arguments)[0])
    except AtlasError:
        return
    assert isinstance(answer, dict if tool == "add_observation" else list)
