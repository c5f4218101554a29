"""`%mcp ask` and its neighbours in a real kernel, with a scripted model."""

import pytest

from tests.support.kernel import Kernel


@pytest.fixture
def chat(notebook):
    notebook.run("%config ChatSettings.muted_servers = ['atlas-memory']\n%mcp live\n%mcp clear")
    return notebook


def said(chat):
    return [message["content"] for message in chat.model.requests[-1]["messages"][1:]]


def test_an_answer_streams_after_its_calls_and_shows_once(chat):
    chat.model.call("add", a=1, b=2)
    chat.model.say(
        "The sum is **three** in all, and that is the whole of what there is to say of it.",
        thinking="Hm.",
        delay=0.05,
    )
    cell = chat.run("%mcp ask What is 1 + 2?")
    assert any("The sum" in frame and "say of it" not in frame for frame in cell.frames)
    assert cell.html.count("<strong>three</strong>") == 1
    assert cell.html.index("add(a=1, b=2)") < cell.html.index(">Thinking<") < cell.html.index("The sum")
    assert "200 tokens in" in cell.result["text/plain"]
    assert "Waiting" not in cell.text


def test_a_wait_and_a_thought_without_its_opening_tag_leave_no_stray_text(chat):
    chat.run("from dirt_kernel.chat import silence\nsilence.FIRST_REPORT_SECONDS = 0.01")
    chat.model.reply({"content": "Pondering.\n"}, {"content": "</think>Yes."}, delay=0.3)
    cell = chat.run("answer = %mcp ask Really?")
    chat.run("silence.FIRST_REPORT_SECONDS = 5")
    assert any("silent for" in frame for frame in cell.frames)
    assert "Waiting" not in cell.html
    assert cell.html.index(">Thinking<") < cell.html.index("Pondering.") < cell.html.index("Yes.")
    chat.model.reply({"content": "No."})
    assert "Thinking" not in chat.run("answer = %mcp ask Sure?").html


def test_a_model_at_a_named_endpoint_can_be_chosen(chat):
    chat.run(f"%config ChatSettings.endpoints = {{'lab': 'http://{chat.model.host}/v1'}}")
    assert "scripted:latest@lab" in chat.run("%mcp model @lab").text
    chat.model.say("Yes.")
    assert "scripted:latest@lab" in chat.run("%mcp ask --model scripted@lab Really?").text
    chat.run("%config ChatSettings.model = None\n%config ChatSettings.endpoints = {}")


def test_an_assigned_answer_still_shows(chat):
    chat.model.say("Yes.")
    assert "Yes." in chat.run("answer = %mcp ask Really?").text
    assert chat.value("answer.text") == "Yes."


@pytest.mark.parametrize(
    "question",
    [
        "Who calls login?",
        "What's Bob's x??",
        r"Is $x^{2}$ in {\"a\": {\"b\": 1}}?",
        "Why (not this?",
        'Say """?',
    ],
)
def test_a_question_reaches_the_model_as_typed(chat, question):
    chat.model.say("So.")
    cell = chat.run(f"x = 1\nif x:\n    %mcp ask {question}\nprint('after')")
    assert said(chat) == [question]
    assert "after" in cell.text


def test_help_still_works_elsewhere(chat):
    assert "pinfo" in chat.value("get_ipython().transform_cell('%mcp?')")
    assert "pinfo" in chat.value("get_ipython().transform_cell('%mcp ask Why?\\nlen?')")


def test_the_conversation_goes_on_and_a_cell_run_again_replaces_its_turn(chat):
    for reply in "One.", "Two.", "Uno.":
        chat.model.say(reply)
    chat.run("%mcp ask First?", cell_id="a")
    chat.run("%mcp ask Second?", cell_id="b")
    assert said(chat) == ["First?", "One.", "Second?"]
    chat.run("%mcp ask First, in Spanish?", cell_id="a")
    assert said(chat) == ["First, in Spanish?"]
    history = chat.run("%mcp history").text
    assert "One." not in history
    assert history.index("Uno.") < history.index("Two.")


def test_questions_in_a_loop_each_keep_their_turn(chat):
    for _ in range(4):
        chat.model.say("Done.")
    for _ in range(2):
        chat.run("for n in 1, 2:\n    %mcp ask Step $n?")
    assert chat.value("[turn.question for turn in get_workbench().conversation.turns]") == [
        "Step 1?",
        "Step 2?",
    ]


def test_options_variables_and_settings_reach_the_model(chat):
    chat.model.install("other:latest")
    chat.model.say("Before.")
    chat.model.say("It has two rows.")
    chat.model.say('{"rows": 2}')
    chat.run("%mcp ask Earlier?")
    chat.run("import pandas, pydantic\ndf = pandas.DataFrame({'height': [1.5, 2]})")
    chat.run("class Size(pydantic.BaseModel): rows: int")
    chat.run("%config ChatSettings.seed = 7\n%config ChatSettings.system_prompt = 'Be brief.'")
    chat.run("%%mcp ask --model other --into size --schema Size --new\nHow long is @df?\nIn {df} rows.")
    request = chat.model.requests[-1]
    assert (request["model"], request["options"]["seed"]) == ("other:latest", 7)
    assert request["messages"][0]["content"] == "Be brief."
    assert "height (float64)" in said(chat)[0]
    assert said(chat)[0].endswith("How long is @df?\nIn {df} rows.")
    assert chat.value("size.data.rows") == 2


def test_a_call_with_an_effect_is_asked_about_or_denied_with_the_setting(chat):
    def remember(note, **options):
        chat.model.call("remember", note=note)
        chat.model.say("Right.")
        return chat.run(f"%mcp ask Remember {note}", **options)

    assert '"approve"' in remember("nobody asked").text
    assert "Denied by the user" in remember("no", replies=[""]).text
    assert 'remember(note="once")' in remember("once", replies=["o"]).prompts[0]
    remember("always", replies=["a"])
    assert '["once", "always", "unasked"]' in remember("unasked").text


def test_an_interrupt_stops_the_model_and_the_conversation_goes_on(chat):
    chat.model.hang("I was saying")
    cell = chat.attempt("%mcp ask Talk on", interrupt_on="I")
    assert cell.error.startswith("KeyboardInterrupt")
    assert chat.model.hung_up.wait(30)
    chat.model.say("As I said.")
    assert "As I said." in chat.run("%mcp ask Go on").text
    assert said(chat)[0] == "Talk on"


def test_models_are_listed_pulled_and_chosen(chat):
    chat.run("%mcp pull fresh:1b")
    assert "fresh:1b" in chat.run("%mcp models").html
    assert "fresh:1b" in chat.run("%mcp model fresh:1b").text
    assert "ollama pull absent" in chat.attempt("%mcp model absent").error
    assert chat.value("get_workbench().settings.model") == "fresh:1b"


def test_a_conversation_is_saved_loaded_and_exported(chat):
    chat.model.say("Forty-two.")
    chat.run("%mcp ask The answer?\n%mcp save talk.json\n%mcp save 'my talk.md'\n%mcp clear")
    assert "Forty-two." in chat.run("%mcp load talk.json").text
    assert "Forty-two." in (chat.root / "my talk.md").read_text()


def test_a_recorded_notebook_replays_with_no_model_and_no_servers(chat):
    cells = ["%mcp call toy add a=1 b=2", "%mcp ask And doubled?"]
    chat.model.call("add", a=3, b=3)
    chat.model.say("Six.")
    for number, code in enumerate(["%mcp record run.json", *cells]):
        chat.run(code, cell_id=f"recorded {number}")

    with Kernel(chat.root) as bare:
        bare.run("%load_ext dirt_kernel\nimport psutil")
        assert "ollama serve" in bare.attempt("%mcp ask Anyone?").error
        assert "ollama serve" in bare.run("%mcp clear\n%mcp replay run.json --if-no-model").text
        assert bare.run(cells[0]).text == "[replayed] 3"
        answer = bare.run(cells[1]).text
        assert all(part in answer for part in ("add(a=3, b=3)", "Six.", "replayed"))
        assert 'but was "And doubled?"' in bare.attempt("%mcp ask And tripled?").error
        assert bare.value("psutil.Process().children()") == []


def test_a_recording_outlasts_its_line_a_reload_a_rewording_and_a_failure(chat):
    setup = "%config ChatSettings.muted_servers = ['atlas-memory']\n%mcp record kept.json"
    for reply in "One.", "Two.", "Uno.":
        chat.model.say(reply)
    with Kernel(chat.root, OLLAMA_HOST=chat.model.host) as kernel:
        kernel.run(f"%load_ext dirt_kernel\n{setup}", cell_id="setup")
        kernel.run("%mcp ask First?", cell_id="a")
        assert "Still recording to kept.json" in kernel.run("%reload_ext dirt_kernel", cell_id="reload").text
        kernel.run("%mcp ask Second?", cell_id="b")
        assert "--force starts afresh" in kernel.run(setup, cell_id="setup").text
        kernel.run("%mcp ask First, in Spanish?", cell_id="a")
        assert "the script is over" in kernel.attempt("%mcp ask Second?", cell_id="b").error
        assert "Two." in kernel.run("%mcp history").text
    assert "One." not in (chat.root / "kept.json").read_text()
    chat.run("%mcp replay kept.json")
    assert "Uno." in chat.run("%mcp ask First, in Spanish?").text
    assert "Two." in chat.run("%mcp ask Second?").text


@pytest.mark.parametrize("verb", ["save", "record"])
def test_another_file_is_replaced_only_by_force(chat, verb):
    (path := chat.root / "README.md").write_text("# Mine")
    assert "--force" in chat.attempt(f"%mcp {verb} README.md").error
    assert path.read_text() == "# Mine"
    chat.run(f"%mcp {verb} README.md --force\n%mcp list")
    assert "Mine" not in path.read_text()
