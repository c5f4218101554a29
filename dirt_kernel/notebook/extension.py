"""Hooking `%mcp` and `%atlas` into IPython, and out again."""

import re
import sys
from collections.abc import Callable
from contextlib import ExitStack
from tokenize import TokenInfo
from typing import Any, cast

from IPython.core.error import UsageError
from IPython.core.inputtransformer2 import HelpEnd
from IPython.core.interactiveshell import ExecutionResult, InteractiveShell
from IPython.core.magic import needs_local_scope, no_var_expand

from atlas_memory.errors import AtlasError
from dirt_kernel.chat.conversation.events import Answer
from dirt_kernel.errors import DirtError
from dirt_kernel.notebook import entities, outputs
from dirt_kernel.notebook.assistant import failures
from dirt_kernel.notebook.atlas_magic import AtlasMagic
from dirt_kernel.notebook.cells import RunningCell
from dirt_kernel.notebook.completion import matcher_for, matchers_of
from dirt_kernel.notebook.expansion import Scope
from dirt_kernel.notebook.mcp_magic import McpMagic
from dirt_kernel.notebook.mentions import user_variables
from dirt_kernel.notebook.turn_view import answer_html
from dirt_kernel.notebook.verbs import Magic
from dirt_kernel.workbench import Workbench, get_workbench

_OUR_LINE = re.compile(r"(?:^|=)\s*%(?:mcp|atlas)\s")

_loaded: dict[InteractiveShell, ExitStack] = {}
_closed: dict[InteractiveShell, Workbench] = {}  # by an unload, which may be half of `%reload_ext`


class _HelpEndElsewhere(HelpEnd):
    """IPython takes a line that ends in `?` as a request for help. Ours are questions."""

    @classmethod
    def find(cls, tokens_by_line: list[list[TokenInfo]]) -> Any:
        return super().find([line for line in tokens_by_line if not _is_ours(line)])  # type: ignore[no-untyped-call]


def load(shell: InteractiveShell) -> None:
    unload(shell)
    undo = _loaded[shell] = ExitStack()
    undo.callback(_close_workbench, shell)
    if previous := _closed.pop(shell, None):
        get_workbench().take_over(previous)
        if previous.recording:
            print(f"Still recording to {previous.recording.name}. `%mcp live` ends this.")

    cell, atlas = RunningCell(), AtlasMagic(shell)
    undo.callback(atlas._close)
    undo.callback(entities.use(atlas))
    undo.callback(outputs.watch(shell))
    undo.callback(failures.forget)
    failures.note(shell.last_execution_result)  # which may be why the extension is loaded
    magics = [McpMagic(cell, shell.user_ns), atlas]
    for magic in magics:
        shell.register_magic_function(_as_function(magic, shell), "line_cell", magic.name)
        for kind in ("line", "cell"):
            undo.callback(shell.magics_manager.magics[kind].pop, magic.name, None)

    def share_settings(*_: object) -> None:
        """Let `%config` and the variables reach the workbench, also one that replaced a closed one."""
        settings, shared = get_workbench().settings, cast(list[object], shell.configurables)
        if settings not in shared:
            settings.update_config(shell.config)
            shared[:] = [*(other for other in shared if not isinstance(other, type(settings))), settings]

    share_settings()
    for event, hook in (
        ("pre_run_cell", share_settings),
        ("pre_run_cell", cell.began),
        ("post_run_cell", cell.ended),
        ("post_run_cell", failures.note),
        ("post_run_cell", _end_cell),
    ):
        shell.events.register(event, hook)
        undo.callback(shell.events.unregister, event, hook)

    html = cast(Any, shell.display_formatter).formatters["text/html"]
    html.for_type(Answer, answer_html)  # with links to the code, which only a notebook can follow
    undo.callback(html.pop, Answer, None)

    matchers_of(shell).append(matcher := matcher_for(magics))
    undo.callback(matchers_of(shell).remove, matcher)

    transformers = shell.input_transformer_manager.token_transformers
    place = transformers.index(HelpEnd)
    transformers[place] = _HelpEndElsewhere
    undo.callback(transformers.__setitem__, place, HelpEnd)


def unload(shell: InteractiveShell) -> None:
    if undo := _loaded.pop(shell, None):
        undo.close()


def _close_workbench(shell: InteractiveShell) -> None:
    _closed[shell] = get_workbench()
    _closed[shell].close()


def _end_cell(outcome: ExecutionResult | None) -> None:
    if outcome and not (outcome.info and outcome.info.cell_id):  # such as a cell within a cell, by `%run`
        return
    try:
        get_workbench().end_cell(bool(outcome and outcome.success))
    except DirtError as error:
        print(error, file=sys.stderr)


def _as_function(magic: Magic, shell: InteractiveShell) -> Callable[..., Any]:
    def run(line: str, cell: str | None = None, local_ns: dict[str, Any] | None = None) -> Any:
        # Outside a function, the local variables are the shell's own, the hidden ones too.
        own = user_variables() | ({} if local_ns is shell.user_ns else local_ns or {})
        try:
            return magic(line, cell, Scope(own))
        except (DirtError, AtlasError) as error:
            raise UsageError(str(error)) from None  # a subclass would get a traceback
        except KeyboardInterrupt as interrupt:
            vars(interrupt)["_render_traceback_"] = lambda: ["Interrupted."]  # IPython shows this instead
            raise

    run.__doc__ = f"{magic.__doc__}\n\n" + "\n".join(
        f"{v.usage}\n    {v.summary}" for v in magic.verbs.values()
    )
    wrapped: Callable[..., Any] = no_var_expand(needs_local_scope(run))
    return wrapped


def _is_ours(line: list[TokenInfo]) -> bool:
    first = next((token for token in line if token.string.strip()), None)
    return bool(first and _OUR_LINE.search(first.line))
