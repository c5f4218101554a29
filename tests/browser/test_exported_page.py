"""`atlas export` to HTML, opened from disk in a browser that has no network."""

import pytest
from playwright.sync_api import expect

from atlas_memory.export import export_graph
from tests.support.graphs import graph_of

HOSTILE = "</script><script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'> <!-- $data"
HOSTILE_FILE = '"><img/src=x>&.py'


@pytest.fixture
def open_export(lab, tmp_path):
    context = lab.page.context.browser.new_context(offline=True)
    page = context.new_page()
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("console", lambda message: errors.append(message.text))
    file = tmp_path / "atlas.html"

    def open_page(graph):
        export_graph(graph, file)
        page.goto(file.as_uri())
        return page

    yield open_page
    context.close()
    assert (set(requests) - {file.as_uri()}, errors) == (set(), [])  # Firefox reports no request for a file


def test_a_reader_goes_from_the_map_through_the_graph_and_back(open_export):
    callers = (f"web.py::view{n} calls auth.py::login" for n in range(20))
    page = open_export(graph_of(*callers, "auth.py::login calls db.py::query inferred"))
    heading = page.locator(".atlas-heading h3")

    page.locator('circle[data-spot="auth.py::login"]').click()
    expect(heading).to_have_text("login")
    expect(page.locator(".atlas-wires .atlas-inferred")).to_have_count(1)
    page.get_by_role("button", name="8 more").click()
    expect(page.locator(".atlas-card")).to_have_count(22)
    page.get_by_title("db.py::query").click()
    expect(heading).to_have_text("query")
    page.go_back()
    expect(heading).to_have_text("login")
    page.get_by_role("button", name="calls").click()
    expect(page.locator(".atlas-card")).to_have_count(1)
    page.get_by_label("Search").fill("view1")
    page.keyboard.press("Enter")
    expect(heading).to_have_text("view1")


def test_hostile_names_and_docstrings_stay_text(open_export):
    graph = graph_of(f"{HOSTILE_FILE} imports m.py")
    graph.nodes[HOSTILE_FILE].update(docstring=HOSTILE, signature=HOSTILE)
    page = open_export(graph)
    page.get_by_label("Search").fill("&")
    page.get_by_role("option").click()
    expect(page.locator("aside p, aside pre")).to_have_text([HOSTILE, HOSTILE])
    assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]


def test_a_docstring_is_searched_and_loses_only_the_line_breaks_that_wrapped_it(open_export):
    long = "A line that is long enough to have been wrapped"
    kept = f"\n- {long}\n    indented\n{long}\nReturns: one\nshort\nlines"
    graph = graph_of("m.py imports os")
    graph.nodes["m.py"]["docstring"] = f"{long}\nhere, and {long}{kept}"
    page = open_export(graph)
    page.get_by_label("Search").fill("WRAPPED indented")
    page.keyboard.press("Enter")
    expect(page.locator(".atlas-heading h3")).to_have_text("m.py")
    assert page.locator("aside p").text_content() == f"{long} here, and {long}{kept}"


def test_an_empty_project_says_what_to_do(open_export):
    expect(open_export(graph_of()).locator("aside")).to_contain_text("atlas index")
