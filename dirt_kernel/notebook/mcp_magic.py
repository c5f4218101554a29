"""The verbs of `%mcp`. Each is a call to the workbench."""

import keyword
import sys
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from IPython.display import display

from dirt_kernel.chat.backends import ModelInfo
from dirt_kernel.chat.conversation.events import Answer, Decision, ToolCall
from dirt_kernel.chat.conversation.files import has_content
from dirt_kernel.config import ServerConfig
from dirt_kernel.errors import ArgumentError, ConfigError, DirtError, ModelError
from dirt_kernel.notebook import assistant
from dirt_kernel.notebook.assistant import failures, proposals, tasks, tools
from dirt_kernel.notebook.assistant.failures import Failure
from dirt_kernel.notebook.cells import RunningCell
from dirt_kernel.notebook.progress import ProgressBar, can_redraw
from dirt_kernel.notebook.turn_view import CellView, History, TerminalView
from dirt_kernel.notebook.verbs import Command, JsonObject, Magic, Pair, Prose, json_object
from dirt_kernel.notebook.widgets.running_answers import RunningAnswers
from dirt_kernel.servers.results import Prompt, Resource, ServerStatus, Tool, ToolResult
from dirt_kernel.views import Link, Listing, Message, Table
from dirt_kernel.workbench import Workbench, get_workbench, tables
from dirt_kernel.workbench.user_dialog import UserDialog

if TYPE_CHECKING:
    from dirt_kernel.notebook.widgets.chat import ChatWidget
    from dirt_kernel.notebook.widgets.form import ToolForm
    from dirt_kernel.notebook.widgets.panel import ServerPanel


def _input(prompt: str) -> str | None:
    """The user's line, or None if there is nobody to ask. A running cell gets no widget clicks."""
    try:
        return input(prompt).strip()
    except (EOFError, NotImplementedError, OSError):  # nbval, nbconvert and pipes have nobody to ask
        return None


_user = UserDialog(_input)
_LOGIN_GRACE_SECONDS = 10  # between the browser's return and a running server


def _approve(call: ToolCall) -> Decision | None:
    if (call.server, call.tool) != (tools.SERVER, tools.RUN):
        return _user.approve(call)
    agrees = _user.confirm(
        f"The model wants to run:\n\n{proposals.visible(call.arguments['code'])}\n\nRun it?"
    )
    return None if agrees is None else "once" if agrees else "no"


def _ask_for_address(bench: Workbench, server: str) -> None:
    """Prompts until the login has ended, by the browser or by a pasted address, or there is nobody to ask."""
    login = bench.submit(bench.finish_login_async(server))
    prompt = "Then press Enter. If the last page does not load, paste its address here: "
    try:
        while (address := _input(prompt)) is not None:
            try:
                if address:
                    bench.finish_login(server, address)
                if wait([login], _LOGIN_GRACE_SECONDS).done:
                    return
                prompt = "The browser has not come back. Paste its address, or press Enter to wait: "
            except ArgumentError as error:
                prompt = f"{error}\nAddress: "
    finally:
        login.cancel()


class McpMagic(Magic):
    """Start MCP servers, call their tools, and chat with a model that uses them."""

    name, default_verb = "mcp", "list"
    guesses: ClassVar[dict[str, str]] = {
        **{verb: f"%atlas {verb}" for verb in ("index", "search", "relations", "note", "notes", "graph")},
        **dict.fromkeys(("who", "what", "why", "how", "where", "which", "explain"), "%mcp ask QUESTION"),
        **dict.fromkeys(("status", "servers", "ls"), "%mcp list"),
        **dict.fromkeys(("reset", "new"), "%mcp clear"),
        **dict.fromkeys(("write", "code", "generate"), "%mcp cell TASK"),
        **dict.fromkeys(("debug", "error"), "%mcp fix"),
    }

    def __init__(self, cell: RunningCell, user_variables: dict[str, Any]) -> None:
        super().__init__()
        self._cell, self._user_variables = cell, user_variables
        self._declined: list[ServerConfig] = []

    def list_(self) -> Table[ServerStatus]:
        """The servers, with their state and tool count."""
        return get_workbench().servers()

    def config(self, path: str | None = None) -> Table[ServerConfig]:
        """Read the settings again, with this file among them, and show them."""
        bench = get_workbench()
        bench.load_config(path)
        return tables.configs(bench.configs.values(), bench.problems)

    def add(self, name: str, *command_or_url: Command, root: list[str] | None = None) -> Table[ServerStatus]:
        """Add a server until the kernel ends, and start it afresh. Each --root is a folder to offer it."""
        return get_workbench().add(name, *command_or_url, roots=root)

    def trust(self, *, yes: bool = False) -> Message:
        """Show and allow the commands in the project's mcp_config.json."""
        bench = get_workbench()
        bench.load_config()
        if not bench.untrusted:
            return Message("\n".join([*bench.problems, "Nothing waits for trust."]))
        if not yes and _user.trust(bench.untrusted) is False:
            raise ConfigError(" ".join(["Nothing was trusted.", *bench.problems]))
        trusted = (f"Trusted {server.name}: {server.describe()}" for server in bench.trust())
        return Message("\n".join([*bench.problems, *trusted]))

    def start(self, *server: str) -> Table[ServerStatus]:
        """Start these servers, or all, side by side."""
        return self._using(*server).start(*server)

    def stop(self, *server: str) -> Table[ServerStatus]:
        """Stop these servers, or all."""
        return get_workbench().stop(*server)

    def restart(self, *server: str) -> Table[ServerStatus]:
        """Stop these servers, or all, and start them again."""
        return self._using(*server).restart(*server)

    def login(self, server: str) -> Message:
        """Log in to a hosted server with OAuth."""
        bench = self._using(server)
        if url := bench.login(server):
            display(Link(f"Open this link to log in to {server}:", url))
            _ask_for_address(bench, server)
        bench.finish_login(server)
        return Message("A replay needs no login." if bench.replaying else f"Logged in to {server}.")

    def logout(self, server: str) -> Message:
        """Delete a hosted server's tokens, and ask it to revoke them."""
        bench = self._using(server)
        bench.logout(server)
        return Message("A replay keeps the login." if bench.replaying else f"Logged out of {server}.")

    def logs(self, server: str) -> Listing:
        """The end of a server's stderr and log messages."""
        return Listing(get_workbench().logs(server) or f"{server} has logged nothing.")

    def tools(self, server: str | None = None) -> Table[Tool]:
        """The tools of one server, or of all."""
        return self._using(server).list_tools(server)

    def resources(self, server: str | None = None) -> Table[Resource]:
        """The resources of one server, or of all."""
        return self._using(server).resources(server)

    def read(self, server: str, uri: str) -> ToolResult:
        """The content of a resource."""
        return self._using(server).read(server, uri)

    def prompts(self, server: str | None = None) -> Table[Prompt]:
        """The prompts of one server, or of all."""
        return self._using(server).prompts(server)

    def prompt(self, server: str, name: str, *pairs: Pair, args: JsonObject | None = None) -> ToolResult:
        """A prompt's messages, with its arguments filled in."""
        arguments = {key: str(value) for key, value in {**(args or {}), **dict(pairs)}.items()}
        return self._using(server).prompt(server, name, arguments)

    def call(
        self, server: str, tool: str, *pairs: Pair, args: JsonObject | None = None, body: str = ""
    ) -> ToolResult:
        """Call a tool. With %%mcp, the cell's body holds the arguments as JSON."""
        arguments = {**json_object(body or {}), **(args or {}), **dict(pairs)}
        with ProgressBar() as bar:
            return self._using(server).call(
                server, tool, arguments, convert=True, on_progress=bar.update, on_elicit=_user.elicit
            )

    def ask(
        self,
        question: Prose | None = None,
        *,
        model: str | None = None,
        into: str | None = None,
        schema: object = None,
        new: bool = False,
        body: str = "",
    ) -> Answer:
        """Ask the model, which may use the tools. @name describes a variable, cell or file."""
        if into is not None and (not into.isidentifier() or keyword.iskeyword(into)):
            raise ArgumentError(f"--into takes the name of a variable, not {into!r}.")
        if not (text := f"{self.scope.question(question or '')}\n{body}".strip()):
            raise ArgumentError("The question is missing. Usage: %mcp ask QUESTION")
        if new:
            get_workbench().clear()
        schema = json_object(schema) if isinstance(schema, str) and schema.startswith("{") else schema
        answer = self._answer(
            text, model=model, schema=schema, **assistant.options(text, self.scope.variables)
        )
        if into:
            self._user_variables[into] = answer
        return answer

    def fix(
        self, hint: Prose | None = None, *, model: str | None = None, again: bool = False, body: str = ""
    ) -> Answer | Message:
        """Explain the last error, and propose a corrected cell or a change to a project file."""
        if not (failure := failures.last()):
            return Message("No cell has failed, so there is nothing to fix.")
        return self._propose(f"{self.scope.question(hint or '')}\n{body}".strip(), failure, model, again)

    def cell(
        self, task: Prose | None = None, *, model: str | None = None, again: bool = False, body: str = ""
    ) -> Answer:
        """Write a new cell below, checked against your variables and the project. It is not run."""
        if not (text := f"{self.scope.question(task or '')}\n{body}".strip()):
            raise ArgumentError("The task is missing. Usage: %mcp cell TASK")
        return self._propose(text, None, model, again)

    def models(self) -> Table[ModelInfo]:
        """The installed chat models."""
        return get_workbench().models()

    def model(self, model: str | None = None) -> Message:
        """Choose the model, or show which one answers."""
        return Message(f"The model is {get_workbench().model(model).name}.")

    def pull(self, name: str) -> Message:
        """Download a model into Ollama."""
        with ProgressBar() as bar:
            get_workbench().pull(name, bar.update)
        return Message(f"Pulled {name}. Choose it with `%mcp model {name}`.")

    def history(self) -> History:
        """The conversation so far."""
        return History(get_workbench().conversation.turns)

    def clear(self) -> Message:
        """Start a new conversation."""
        get_workbench().clear()
        return Message("The conversation is cleared.")

    def save(self, path: str, *, force: bool = False) -> Message:
        """Save the conversation: as Markdown if the name ends in .md, else as JSON to load."""
        get_workbench().save_conversation(path, force=force)
        return Message(f"Saved the conversation to {path}.")

    def load(self, path: str) -> History:
        """Go on with a saved conversation."""
        get_workbench().load_conversation(path)
        return self.history()

    def record(self, path: str, *, force: bool = False) -> Message:
        """From now on, save every answer and tool result to this file. --force starts it afresh."""
        get_workbench().record(path, force=force)
        held = not force and has_content(Path(path).expanduser())
        kept = " What it holds stays until it is recorded again; --force starts afresh." if held else ""
        return Message(f"Recording to {path}.{kept} `%mcp live` ends this.")

    def replay(self, path: str, *, if_no_model: bool = False) -> Message:
        """From now on, answer from a recording, with no model and no servers."""
        bench, reason = get_workbench(), ""
        if if_no_model:
            bench.go_live()
            try:
                return Message(f"The model {bench.model().name} will answer, so nothing is replayed.")
            except ModelError as error:
                reason = f"{error}\nUntil then, answers come from a recording. "
        bench.replay(path)
        return Message(f"{reason}Replaying {path}. `%mcp live` ends this.")

    def live(self) -> Message:
        """Stop recording or replaying."""
        get_workbench().go_live()
        return Message("Answers come from the model and the servers, and are not recorded.")

    def chat(self) -> "ChatWidget":
        """The chat widget, on the same conversation."""
        from dirt_kernel.notebook.widgets.chat import ChatWidget

        return ChatWidget(self._using())

    def panel(self) -> "ServerPanel":
        """A widget with every server, its tools and the recent calls."""
        from dirt_kernel.notebook.widgets.panel import ServerPanel

        return ServerPanel(get_workbench())

    def form(self, server: str, tool: str) -> "ToolForm":
        """A form for one tool."""
        from dirt_kernel.notebook.widgets.form import ToolForm

        return ToolForm(self._using(server), server, tool)

    def nest_asyncio(self) -> Message:
        """Let your own asyncio.run() work in a cell. Dirt does not need this."""
        if sys.version_info >= (3, 14):
            raise DirtError("nest-asyncio breaks asyncio on Python 3.14. Write `await` in the cell instead.")
        import nest_asyncio

        nest_asyncio.apply()
        return Message("asyncio.run() now works in a cell.")

    def _answer(self, question: str, **options: Any) -> Answer:
        RunningAnswers.of(get_workbench()).finish_in_cell(_approve)
        view = CellView() if can_redraw() else TerminalView()
        answer = self._using().ask(
            question,
            key=self._cell.next_turn_key(),
            on_event=view,
            approve=_approve,
            on_elicit=_user.elicit,
            **options,
        )
        if isinstance(view, CellView):
            self._cell.on_result(lambda result: view.make_way() if result is answer else None)
        return answer

    def _propose(self, text: str, failure: Failure | None, model: str | None, again: bool) -> Answer:
        bench, variables = get_workbench(), self.scope.variables
        task = tasks.Task(text, variables, bench.project, failure)
        answer = self._answer(task.question, model=model, **assistant.options(text, variables, task.guide))
        with suppress(SyntaxError):  # which the answer shows as a doubt
            code, edit = task.proposal(answer.text)
            if edit:
                proposals.offer_edit(edit, bench.project, None if answer.replayed else _user.confirm)
            if code:
                proposals.insert_once(code, task.question, self._cell.id, again=again)
        return answer

    def _using(self, *servers: str | None) -> Workbench:
        """The workbench, once the user has had a chance to trust these servers, or all."""
        bench, names = get_workbench(), set(filter(None, servers))
        waiting = [] if bench.replaying else bench.untrusted
        is_needed = (
            names.intersection(server.name for server in waiting) if names else waiting != self._declined
        )
        if waiting and is_needed:
            if _user.trust(waiting):
                bench.trust()
            self._declined = bench.untrusted
        return bench
