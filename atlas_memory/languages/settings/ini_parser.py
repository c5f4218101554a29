"""INI, as `configparser` reads it, but with lines. A value of several lines is a list."""

import re

from atlas_memory.languages.settings.tree import BrokenError, Node

_COMMENT = re.compile(r"(^|\s)[#;].*")


def parse(text: str, root: Node) -> None:
    section, option, column = root, None, 0
    for number, line in enumerate(text.split("\n"), 1):
        if not (content := _COMMENT.sub("", line).strip()):
            continue
        indentation = len(line) - len(line.lstrip())
        if option and indentation > column:
            if option.value:
                option.add(None, option.first, option.value)
            option.value, option.is_list = None, True
            option.add(None, number, content)
        elif content.startswith("["):
            if "]" not in content:
                raise BrokenError(number)
            section, option = root.add(content[1 : content.rindex("]")].strip(), number), None
        else:
            key, *value = re.split(r"[=:]", content, maxsplit=1)
            option, column = section.add(key.strip(), number, "".join(value).strip()), indentation
