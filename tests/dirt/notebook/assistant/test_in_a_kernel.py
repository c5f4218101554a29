"""`%mcp fix`, `%mcp cell`, the model's tools and notes, with a real kernel and Atlas and a scripted model."""

import json

import pytest

from tests.support.kernel import Kernel
from tests.support.scripted_ollama import ScriptedOllama
from tests.support.waiting import wait_until

LAB = '''def calibrate(values, gain=1.0):
    """Apply the detector's gain to raw values."""
    return [value * gian for value in values]


def smooth(values, window=3):
    """A moving average of a noisy trace."""
'''
SETUP = """%load_ext dirt_kernel
import pandas as pd
from dirt_kernel import get_workbench
df = pd.DataFrame({"mass_kg": [1.0, 3.0]})
api_key = "kq83hs02mz71bb45"
"""


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    root, model = tmp_path_factory.mktemp("project"), ScriptedOllama()
    (root / "pyproject.toml").touch()
    (root / "lab.py").write_text(LAB)
    model.install("seeing:latest", ("completion", "tools", "vision"))
    environment = {"OLLAMA_HOST": model.host, "EMBEDDING_PROVIDER": "none", "DIRT_MODEL": "scripted"}
    with Kernel(root, **environment) as kernel:
        kernel.root, kernel.model, kernel.environment = root, model, environment
        kernel.run(SETUP)
        yield kernel
    model.close()


@pytest.fixture
def kernel(started):
    started.run("%mcp live\n%mcp clear")
    return started


def block(code):
    return f"Here it is.\n```python\n{code}\n```"


def told(kernel, request=-1):
    return "\n".join(message.get("content", "") for message in kernel.model.requests[request]["messages"])


def test_fix_shows_the_model_the_error_and_inserts_its_cell_once(kernel):
    kernel.attempt("mean = df['mass'].mean()", cell_id="broken")
    for _ in range(3):
        kernel.model.say(block("mean = df['mass_kg'].mean()"))
    cell = kernel.run("%mcp fix it is in kg", cell_id="fixer")
    for part in "KeyError: 'mass'", "mean = df['mass']", "Did you mean `mass_kg`?", "2 rows", "it is in kg":
        assert part in told(kernel)
    assert "kq83hs" not in told(kernel)
    assert "tools" not in kernel.model.requests[-1]
    assert (cell.inserted, kernel.value("'mean' in dir()")) == ("mean = df['mass_kg'].mean()", False)
    assert kernel.run("%mcp fix it is in kg", cell_id="fixer").inserted is None
    assert kernel.run("%mcp fix --again it is in kg", cell_id="fixer").inserted

    kernel.run("pass", cell_id="broken")
    assert "nothing to fix" in kernel.run("%mcp fix").text


def test_a_fault_in_a_project_file_is_a_diff_that_waits_for_approval(kernel):
    kernel.run("%atlas note calibrate The gain is per detector.\nfrom lab import calibrate")
    kernel.attempt("calibrate([1, 2], 2)")
    fixed = "def calibrate(values, gain=1.0):\n    return [value * gain for value in values]"
    for _ in range(3):
        kernel.model.say(block(f"{fixed}\n\ncalibrate([1, 2], 2)"))
    for replies in None, ["n"]:
        cell = kernel.run("%mcp fix", replies=replies)
        assert "+    return [value * gain" in cell.text
        assert (cell.inserted, (kernel.root / "lab.py").read_text()) == (None, LAB)
    for part in "value * gian", "The gain is per detector.", "lab.py, line 3":
        assert part in told(kernel)
    kernel.run("%mcp fix", replies=["y"])
    assert (kernel.root / "lab.py").read_text() == LAB.replace("gian", "gain")
    assert kernel.value("calibrate([1, 2], 2)") == [2, 4]


def test_a_cell_is_checked_against_the_project_and_its_faults_go_back(kernel):
    good = "from lab import smooth\nline = smooth(df['mass_kg'], window=5)"
    for code in "df = pd.DataFrame({'a': [1, 2]})\nsmooth(df)", good.replace("window", "width"), good:
        kernel.model.say(block(code))
    cell = kernel.run("%%mcp cell\na moving average of the masses in df")
    for part in "smooth(values, window=3) (from lab import smooth)", "import pandas as pd", "mass_kg":
        assert part in told(kernel, -3)
    assert "overwrites my `df`" in told(kernel, -2)
    assert "Add `from lab import smooth`" in told(kernel, -2)
    assert "unexpected keyword argument 'width'" in told(kernel)
    assert cell.inserted == good


def test_run_all_inserts_no_copy_after_a_restart_or_on_another_machine(kernel, tmp_path):
    for _ in range(3):
        kernel.model.say(block("one = 1"))
    first = kernel.run("%mcp cell set one", cell_id="writer")
    (saved := tmp_path / "shared.ipynb").write_text(json.dumps(first.outputs, default=str))
    with Kernel(kernel.root, **kernel.environment) as other:
        other.run("%load_ext dirt_kernel\n%config ChatSettings.muted_servers = ['atlas-memory']")
        restarted = other.run("%mcp cell set one", cell_id="writer")
        other.run(f"%env XDG_CACHE_HOME={tmp_path}\n%env JPY_SESSION_NAME={saved}")
        shared = other.run("%mcp cell set one", cell_id="writer")
    assert [cell.inserted for cell in (first, restarted, shared)] == ["one = 1", None, None]


def test_a_question_on_that_error_or_this_plot_gets_its_cell(kernel):
    kernel.run("import math\ncounts = {'empty_run': 0}")
    kernel.attempt("math.pi / min(counts.values())")
    kernel.model.say("Zero.")
    assert "Sent counts, In[" in kernel.run("%mcp ask Why did that fail?").text
    assert "math.pi / min(counts.values())" in told(kernel)
    assert "empty_run" in told(kernel)
    assert "ZeroDivisionError" in told(kernel)

    kernel.run("import matplotlib.pyplot as plt\nplt.plot([1, 5])\nplt.title('Drift');")
    for model, images in ("scripted", 0), ("seeing", 1):
        kernel.model.say("A rise.")
        kernel.run(f"%mcp ask --new --model {model} What does this plot show?")
        assert "Drift" in told(kernel)
        assert len(kernel.model.requests[-1]["messages"][-1].get("images", ())) == images


def test_an_unknown_reference_gets_a_notice(kernel):
    kernel.model.say("So.")
    assert "@dff was not sent" in kernel.run('%mcp ask Is @dff like @df["mass_kg"]?').text
    assert '`df["mass_kg"]` is a Series' in told(kernel)


def test_the_model_looks_unasked_but_only_inside_the_project(kernel, tmp_path):
    (outside := tmp_path / "private.txt").write_text("my diary")
    kernel.run("print('converged')")
    kernel.model.calls(
        ("describe_variable", {}),
        ("describe_variable", {"name": "df.mass_kg"}),
        ("read_cell", {"number": kernel.value("len(In)") - 2}),
        ("read_project_file", {"path": "lab.py"}),
        ("read_project_file", {"path": str(outside)}),
    )
    kernel.model.say("So.")
    kernel.run("%mcp ask Hello?")
    for part in (
        "`df` is a DataFrame",
        "a Series",
        "It printed:\nconverged",
        "def smooth",
        "outside the project",
    ):
        assert part in told(kernel)
    assert "my diary" not in told(kernel)
    assert "kq83hs" not in told(kernel)

    kernel.model.say("So.")
    kernel.run("%config ChatSettings.notebook_tools = False\n%mcp ask Hello?")
    kernel.run("%config ChatSettings.notebook_tools = True")
    assert "run_python" not in json.dumps(kernel.model.requests[-1]["tools"])


def test_code_runs_only_on_a_yes_each_time_and_never_in_a_replay(kernel, tmp_path):
    code = (
        "import matplotlib.pyplot as plt\nruns.append(1)\nprint('hi')\nplt.title('Peak')\nplt.show()\n6 * 7"
    )
    for each in code, "runs.append(2)", "runs[9]":
        kernel.model.call("run_python", code=each)
    kernel.model.say("So.")
    kernel.run(f"runs = []\n%mcp record {tmp_path / 'run.json'}")
    cell = kernel.run("answer = %mcp ask Try it.", replies=["y", "always", "y"])
    assert code in cell.prompts[0]
    calls = kernel.value("[(c.status, c.result.text, len(c.result.images)) for c in answer.tool_calls]")
    assert [(status, images) for status, _, images in calls] == [("done", 1), ("denied", 0), ("failed", 0)]
    assert all(part in calls[0][1] for part in ("hi", "Peak", "42"))
    assert "IndexError" in calls[2][1]
    kernel.run(f"%mcp clear\n%mcp replay {tmp_path / 'run.json'}\nanswer = %mcp ask Try it.")
    assert kernel.value("(answer.replayed, runs)") == (True, [1])


def test_running_code_can_be_stopped_from_a_cell_and_from_the_widget(kernel):
    spin = "import sys, time\nspun = 0\nwhile True:\n    spun += 1\n    time.sleep(0.01)"
    kernel.model.call("run_python", code=f"import os, signal\nos.kill(os.getpid(), signal.SIGINT)\n{spin}")
    kernel.attempt("%mcp ask Spin.", replies=["y"])
    assert kernel.value("get_workbench().conversation.turns[-1].calls[0].status") == "stopped"

    kernel.model.call("run_python", code=spin)
    kernel.run("spun = 0\nchat = %mcp chat\nasked = chat.send('Spin.')")
    wait_until(lambda: kernel.value("bool(chat.pending)"))
    kernel.run("chat.decide('once')")
    wait_until(lambda: kernel.value("spun"))  # which prints, beside the running code
    kernel.run("chat.stop()")
    wait_until(lambda: kernel.run("before = spun\ntime.sleep(0.1)") and kernel.value("spun == before"))


def test_a_fix_replays_and_changes_no_file(kernel, tmp_path):
    kernel.run(f"%mcp record {tmp_path / 'run.json'}")
    kernel.attempt("df.mas")
    kernel.model.say(block("df.mass_kg"))
    kernel.run("%mcp fix", cell_id="recorded")
    kernel.run(f"%mcp clear\n%mcp replay {tmp_path / 'run.json'}\nunrelated = 1")
    assert kernel.run("%mcp fix", cell_id="replayed").inserted == "df.mass_kg"


def test_what_the_user_says_to_remember_reaches_a_later_conversation_within_its_share(kernel):
    for _ in range(4):
        kernel.model.say("Saved.")
    kernel.run("%mcp ask Remember that run 7 was miscalibrated.\n" * 2)
    assert kernel.run("%atlas notes .").text.count("Run 7 was miscalibrated.") == 1
    kernel.run("for n in range(60):\n    %atlas note . --source agent Sample {n} {'is cloudy, ' * 20}")
    kernel.run("%mcp ask --new Hello?")
    system = kernel.model.requests[-1]["messages"][0]["content"]
    assert "- Run 7 was miscalibrated." in system
    assert 0 < system.count("Sample") < 20
    kernel.run("%mcp ask Remember that we spoke of run 8?")
    assert "run 8" not in kernel.run("%atlas notes . --limit 99").text


def test_cells_keep_their_numbers_after_a_reset(kernel):
    kernel.run("%reset -f")
    kernel.attempt("[][3]")
    kernel.model.say("Empty.")
    kernel.run("%mcp ask What went wrong?")
    assert "this cell:\n[][3]" in told(kernel)


def test_a_remote_model_is_announced_once(kernel):
    kernel.model.install("big:cloud")
    for _ in range(2):
        kernel.model.say("So.")
    texts = [kernel.run("%mcp ask --model big:cloud Hello?").text for _ in range(2)]
    assert ["leaves this machine" in text for text in texts] == [True, False]
