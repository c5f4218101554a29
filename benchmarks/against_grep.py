"""How much must be read to answer a question, with Atlas and with grep? `python -m benchmarks.against_grep`

data/questions.toml has 30 model-written questions on two research libraries. Each has what its answer must
hold, and the steps of a practised user of each tool: tool calls in the format text, and shell commands.
A step uses only the question and what earlier steps printed. `git grep -p` counts as grep: it names the
function around a hit, which saves reading the file. The figure is the characters that all steps print.
"""

import argparse
import subprocess
import tomllib
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from atlas_memory import Atlas
from atlas_memory.server.tools import call
from benchmarks.common import corpus, report

QUESTIONS = Path(__file__).parent / "data" / "questions.toml"


def with_atlas(atlas: Atlas, steps: list[dict]) -> str:
    tools = ("get_relations" if "entity_id" in step else "search_entities" for step in steps)
    return "\n".join(call(atlas, tool, step)[0] for tool, step in zip(tools, steps, strict=True))


def with_grep(root: Path, steps: list[str], scratch: str) -> str:
    Path(scratch, "attributes").write_text("*.py diff=python\n", encoding="utf-8")
    grep = f'git -c core.attributesFile="{scratch}/attributes" grep --no-index --heading -n "$@" -- "*.py"'
    runs = (
        subprocess.run(
            ["bash", "-c", f"gg() {{ {grep}; }}; {step}"], cwd=root, capture_output=True, text=True
        )
        for step in steps
    )
    return "".join(run.stdout for run in runs)


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Characters read to reach an answer, with Atlas and with grep."
    )
    parser.add_argument("--show", action="store_true", help="print what each tool gave")
    show = parser.parse_args().show
    totals = {"Atlas": Counter(), "grep": Counter()}
    for wheel, questions in tomllib.loads(QUESTIONS.read_text(encoding="utf-8")).items():
        root = corpus(wheel)
        with (
            TemporaryDirectory() as scratch,
            Atlas(root, atlas_format="text", memory_db_path=f"{scratch}/m.db") as atlas,
        ):
            for each in questions:
                printed = with_atlas(atlas, each["atlas"]), with_grep(root, each["grep"], scratch)
                for (tool, total), text in zip(totals.items(), printed, strict=True):
                    missing = [wanted for wanted in each["answer"] if wanted not in text]
                    total.update(
                        characters=len(text), calls=len(each[tool.lower()]), answered=not missing, asked=1
                    )
                    if show or missing:
                        print(f"--- {tool} misses {missing}: {each['ask']}", text if show else "", sep="\n")
    for tool, total in totals.items():
        summary = "{answered} of {asked} answered, {calls} calls, {characters:,} characters".format_map(total)
        report(tool, f"{summary}, {total['characters'] / totals['grep']['characters']:.2f}x")


if __name__ == "__main__":
    main()
