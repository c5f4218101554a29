"""The input and output files of a Make or Snakemake rule."""

import re

from atlas_memory.languages import language_of, naming
from atlas_memory.languages.outline import Outline
from atlas_memory.model import RelationType

_WILDCARD = re.compile(r"(\{+(?:[^{}]|\{[\d,]+\})*\}+|\$[({]\w+[)}]|[%*])+")
_BUILT = (".o", ".so", ".a", ".d", ".pyc")


def add_file(found: Outline, rule: str, type: RelationType, text: str, folder: str, line: int) -> None:
    """A rule uses the source files that it needs, and reads or writes the rest. A wildcard becomes `*`."""
    path = naming.within(folder, _WILDCARD.sub("*", text[: naming.LONGEST_NAME]))
    if (
        not path
        or path.endswith(_BUILT)
        or not re.fullmatch(r"[\w./*+@=-]*\w[\w./*+@=-]*\.[\w*]+|\*\.\w+", path)
    ):
        return
    if type == "reads" and language_of(path) and not path.endswith(".json"):
        found.mention(rule, line, *naming.file_names(path, [""]))
    else:
        found.refer(rule, path, type, line)
