"""How each family of models writes a call. To add one, add a row here and a sample to `dialects.toml`."""

# ruff: noqa: RUF001  # DeepSeek's tokens are spelt with full-width bars

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from dirt_kernel.chat.tools.dialects.readers import (
    NAME,
    Reader,
    Reading,
    elements,
    gemma_call,
    json_after,
    json_by_name,
    json_objects,
    python_calls,
)
from dirt_kernel.chat.tools.written_calls import WrittenCall


@dataclass(frozen=True)
class Dialect:
    """One way to write calls: the tokens that open them, their reader, and the tokens that close them."""

    opens: Sequence[str]
    reader: Reader
    closes: Sequence[str] = ()

    def read(self, text: str, position: int) -> Reading:
        """The calls that follow one another from `position`, and where their last token ends."""
        calls: list[WrittenCall] = []
        while found := self.reader(text, _after(self._before_a_call, text, position)):
            calls += found[0]
            position = _after(self._after_a_call, text, found[1])
        return (calls, position) if calls else None

    @cached_property
    def _before_a_call(self) -> re.Pattern[str]:
        return re.compile(rf"(?:{any_of(self.opens)}|[\s,;])*+")

    @cached_property
    def _after_a_call(self) -> re.Pattern[str]:
        return re.compile(rf"(?:\s*+(?:{any_of([*self.closes, *_ENDS_OF_A_MESSAGE])}))*+")


def any_of(tokens: Sequence[str]) -> str:
    """A pattern for these tokens, the longest first."""
    return "|".join(map(re.escape, sorted(tokens, key=len, reverse=True))) or "(?!)"


def _after(pattern: re.Pattern[str], text: str, position: int) -> int:
    return found.end() if (found := pattern.match(text, position)) else position


def _tagged(reader: Reader, *tags: str, opens: Sequence[str] = (), closes: Sequence[str] = ()) -> Dialect:
    return Dialect([*(f"<{tag}>" for tag in tags), *opens], reader, [*(f"</{tag}>" for tag in tags), *closes])


_ENDS_OF_A_MESSAGE = ("<|im_end|>", "<|eom_id|>", "<|eot_id|>", "</s>")
_USUAL_TAGS = ("tool_call", "tool_calls", "function_call", "function_calls")
_SPACE = r"(?:\w+:|｜DSML｜)?"  # a tag's namespace

# A closing tag that the model left out ends where the next tag begins.
_QWEN_XML = elements(
    rf"{NAME}>",
    r"<parameter=(?P<key>[^<>]++)>(?P<value>.*?)"
    r"(?:</parameter>|(?=<parameter=|</function>\s*+(?:<|\Z)|</tool_call>))",
    r"</function>|(?=</tool_call>)",
)
_GLM_XML = elements(
    NAME,
    r"<arg_key>(?P<key>[^<>]++)</arg_key>\s*+<arg_value>(?P<value>.*?)"
    r"(?:</arg_value>|(?=<arg_key>|</tool_call>))",
    r"(?=</tool_call>)",
)
_INVOKE_XML = elements(
    rf"""<?{_SPACE}(?:invoke )?name=["']{NAME}["']>""",
    rf"""<{_SPACE}parameter name=["'](?P<key>[^"'<>]++)["'][^<>]*+>(?P<value>.*?)"""
    rf"(?:</{_SPACE}parameter>|(?=<{_SPACE}parameter |</{_SPACE}invoke>))",
    rf"</{_SPACE}invoke>",
)

DIALECTS = {
    "Hermes, Qwen, Granite 4, Jamba, Hunyuan, xLAM, LongCat, Nemotron": _tagged(
        json_objects, *_USUAL_TAGS, "longcat_tool_call", "TOOLCALL"
    ),
    "Qwen3-Coder, MiMo, Step, Seed": _tagged(_QWEN_XML, "tool_call", "seed:tool_call", opens=["<function="]),
    "Functionary 3.1, Llama 3.1": _tagged(
        json_after(rf"{NAME}>"), "tool_call", opens=["<function="], closes=["</function>"]
    ),
    "Functionary 3.2": Dialect([">>>"], json_after(rf"(?<=>){NAME}\n")),
    "GLM": _tagged(_GLM_XML, "tool_call"),
    "Claude, MiniMax, DeepSeek 3.2, Muse": _tagged(
        _INVOKE_XML,
        *_USUAL_TAGS,
        *("minimax:tool_call", "atem:function_calls", "｜DSML｜function_calls", "｜DSML｜tool_calls"),
        opens=["<invoke "],
    ),
    "Olmo 3": _tagged(python_calls, *_USUAL_TAGS),
    "Llama 3, Granite 3": Dialect(["<|python_tag|>", "<|tool_call|>"], json_objects, ["<|/tool_call|>"]),
    "Llama 4, LFM2": Dialect(
        ["<|python_tag|>", "<|python_start|>", "<|tool_call_start|>"],
        python_calls,
        ["<|python_end|>", "<|tool_call_end|>"],
    ),
    "Mistral Nemo": Dialect(["[TOOL_CALLS]"], json_objects),
    "Mistral": Dialect(["[TOOL_CALLS]"], json_after(rf"{NAME}(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?")),
    "Firefunction, Phi-4-mini": Dialect(["functools"], json_objects),
    "Command": Dialect(["<|START_ACTION|>"], json_objects, ["<|END_ACTION|>"]),
    "InternLM": Dialect(["<|action_start|>", "<|plugin|>"], json_objects, ["<|action_end|>"]),
    "GigaChat": Dialect(["<|message_sep|>", "function call<|role_sep|>", "<|function_call|>"], json_objects),
    "HyperCLOVA X": Dialect(["<|im_start|>assistant -> tool/function_call"], json_objects),
    "Apertus": Dialect(["<|tools_prefix|>"], json_by_name, ["<|tools_suffix|>"]),
    "Gemma 4, FunctionGemma": Dialect(
        ["<|tool_call>", "<start_function_call>"], gemma_call, ["<tool_call|>", "<end_function_call>"]
    ),
    "DeepSeek R1, 3, 3.1": Dialect(
        ["<｜tool▁calls▁begin｜>", "<｜tool▁call▁begin｜>"],
        json_after(rf"(?:function<｜tool▁sep｜>)?{NAME}(?:<｜tool▁sep｜>|\s*```json)"),
        ["```", "<｜tool▁call▁end｜>", "<｜tool▁calls▁end｜>"],
    ),
    "Kimi K2": Dialect(
        ["<|tool_calls_section_begin|>", "<|tool_call_begin|>"],
        json_after(rf"(?:functions\.)?{NAME}:\d+\s*<\|tool_call_argument_begin\|>"),
        ["<|tool_call_end|>", "<|tool_calls_section_end|>"],
    ),
    "gpt-oss": Dialect(
        ["<|start|>assistant", "<|channel|>commentary", "<|channel|>analysis"],
        json_after(rf"to=(?:functions\.)?{NAME}[^{{}}\n]{{0,80}}<\|message\|>"),
        ["<|call|>"],
    ),
}

# Calls with no token around them. They may be anything else too, so they count only at a reply's end.
UNMARKED = (Dialect([], json_objects, ["</tool_call>"]), Dialect([], python_calls))
