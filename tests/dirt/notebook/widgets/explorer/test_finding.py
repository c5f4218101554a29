import json

from dirt_kernel.chat.conversation.events import ToolCall
from dirt_kernel.notebook.widgets.explorer.finding import by_name, looked_up
from dirt_kernel.servers.results import ToolResult
from tests.support.graphs import neighbours_of

GRAPH = neighbours_of(
    "web.py::relogin calls auth.py::login_user",
    "web.py::View.get calls auth.py::login_user",
    "web.py::Form.get calls auth.py::login",
)


def call(arguments, rows=None, is_error=False):
    result = None if rows is None else ToolResult.of_text(json.dumps(rows), is_error=is_error)
    return ToolCall("1", "atlas-memory", "tool", arguments, result)


def test_a_whole_name_comes_before_a_beginning_and_a_beginning_before_a_part():
    assert by_name(GRAPH, "LOGIN", 9) == ["auth.py::login", "auth.py::login_user", "web.py::relogin"]


def test_every_word_must_be_in_the_id():
    assert by_name(GRAPH, "web form.g", 9) == ["web.py::Form.get"]
    assert by_name(GRAPH, " ", 9) == []


def test_a_call_lights_what_it_asked_about_and_then_what_it_got():
    rows = [{"from_id": "web.py::Form.get", "to_id": "auth.py::login", "type": "calls"}]
    assert looked_up(GRAPH, call({"entity_id": "login"}, rows)) == ["auth.py::login", "web.py::Form.get"]


def test_a_result_does_not_light_the_file_of_each_row():
    rows = [{"id": "auth.py::login", "path": "auth.py"}]
    assert looked_up(GRAPH, call({}, rows)) == ["auth.py::login"]


def test_an_ambiguous_name_and_a_failed_call_light_nothing():
    assert looked_up(GRAPH, call({"entity_id": "get"}, ["web.py::View.get"], is_error=True)) == []
