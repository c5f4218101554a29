import re

from playwright.sync_api import expect

from tests.support.hosted_server import hosted
from tests.support.toy_server import entry, write_config

OPEN = """
from dirt_kernel import Workbench
from dirt_kernel.notebook.widgets.panel import ServerPanel
bench = Workbench("mcp_config.json")
ServerPanel(bench)
"""


def test_the_panel_runs_a_server_and_shows_its_tools_calls_and_stderr(open_notebook, project):
    write_config(project, toy=entry(), absent={"command": "no-such-program"})
    notebook = open_notebook(OPEN)
    panel = notebook.widget()
    toy, tools = panel.get_by_role("group", name="toy"), panel.get_by_role("region", name="Tools")
    expect(toy).to_have_attribute("data-state", "stopped")
    expect(tools).to_contain_text("Start a server")
    expect(panel.get_by_role("group", name="absent").get_by_role("status")).to_contain_text("no-such-program")

    toy.get_by_role("button", name="Start toy").click()
    expect(toy).to_have_attribute("data-state", "running")
    count = notebook.value("len(bench.list_tools('toy'))")
    expect(toy).to_contain_text(f"{count} tools")
    expect(tools.locator("details")).to_have_count(count)
    tools.get_by_role("searchbox").fill("WHOLE numbers")
    tools.locator("summary").click()
    expect(tools.locator("details")).to_contain_text("add(a: integer, b: integer)%mcp form toy add")

    first = notebook.value("bench.call('toy', 'pid').text")
    toy.get_by_role("button", name="Restart toy").click()
    toy.get_by_role("button", name="toy", exact=True).click()
    expect(
        toy.locator("pre").filter(has_text=re.compile("toy is starting.*toy is starting", re.S))
    ).to_be_visible()
    assert notebook.value("bench.call('toy', 'pid').text") != first

    notebook.value("bench.call('toy', 'fail', {'message': '<b>bold</b>'}).is_error")
    newest = panel.locator(".dirt-call").first
    expect(newest).to_contain_text(re.compile(r'fail message="<b>bold</b>"[\d.]+ m?s'))
    expect(newest.get_by_role("img", name="failed")).to_be_visible()

    toy.get_by_role("button", name="Stop toy").click()
    expect(toy).to_have_attribute("data-state", "stopped")
    expect(tools).to_contain_text("Start a server")

    notebook.value("None", setup="bench.submit(bench.call_async('toy', 'crash'))")
    expect(toy).to_have_attribute("data-state", "failed")
    expect(toy.get_by_role("alert")).to_be_visible()
    expect(toy.locator("pre")).to_contain_text("toy is crashing")


def test_the_panel_offers_to_reload_edited_settings_and_logs_in(open_notebook, project):
    write_config(project, toy=entry())
    notebook = open_notebook(OPEN)
    panel = notebook.widget()
    team = panel.get_by_role("group", name="team")
    with hosted() as site:
        write_config(project, toy=entry(), team={"url": site.url})
        panel.get_by_role("button", name="Reload settings").click()
        team.get_by_role("button", name="Start team").click()
        expect(panel.get_by_role("button", name="Reload settings")).to_have_count(0)
        team.get_by_role("button", name="Log in").dblclick()
        address = site.approve(team.get_by_role("link").get_attribute("href"))
        team.get_by_role("textbox").fill(address)
        team.get_by_role("textbox").press("Enter")
        expect(team).to_have_attribute("data-state", "running")
        expect(team.get_by_role("form")).to_have_count(0)
        expect(panel.get_by_role("alert")).to_have_count(0)
        team.get_by_role("button", name="Log out").click()
        expect(team.get_by_role("button", name="Log out")).to_be_hidden()
        assert site.access == {}
