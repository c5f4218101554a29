from tests.support.kernel import Kernel

# Libraries that Dirt imports, and optional ones that those look for.
NAMES = ["mcp", "ollama", "networkx", "pydantic", "yaml", "brotli", "zstandard", "h2", "trio"]


def test_a_projects_modules_run_for_the_user_and_never_for_dirt(write, scripted):
    project = write({f"{name}.py": f"open('{name}.ran', 'w')" for name in NAMES})
    write(
        {
            "tools.py": "def answer() -> int:\n    import secret\n    return secret.NUMBER",
            "secret.py": "NUMBER = 42",
        }
    )
    scripted.call("answer")
    scripted.say("Done.")
    with Kernel(project) as kernel:
        kernel.run("%load_ext dirt_kernel\nimport dirt_kernel, tools")
        kernel.run("dirt_kernel.get_workbench().add_tool(tools.answer)")
        kernel.run("graph = %atlas graph\nreply = %mcp ask What is the answer?")
        assert kernel.value("reply.tool_calls[0].result.text") == "42"
        assert list(project.glob("*.ran")) == []
        kernel.run("import brotli")
        assert list(project.glob("*.ran")) == [project / "brotli.ran"]
