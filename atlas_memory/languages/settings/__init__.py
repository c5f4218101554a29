"""Settings files. Each format parses its text to a `tree`, from which `entities` makes the settings."""

from atlas_memory.languages.outline import Outline
from atlas_memory.languages.standalone import Standalone

MAX_JSON_BYTES = 100 * 1024


class Yaml(Standalone):
    name = "yaml"
    suffixes: tuple[str, ...] = (".yaml", ".yml")

    def outline(self, text: str, found: Outline) -> None:
        from atlas_memory.languages.settings import entities, yaml_parser

        entities.add(yaml_parser.parse, text, found)


class Toml(Standalone):
    name = "toml"
    suffixes: tuple[str, ...] = (".toml",)

    def outline(self, text: str, found: Outline) -> None:
        from atlas_memory.languages.settings import brackets, entities

        entities.add(brackets.parse_toml, text, found)


class Json(Standalone):
    name = "json"
    suffixes: tuple[str, ...] = (".json", ".jsonc")

    def size_problem(self, path: str, size: int, max_bytes: int) -> str | None:
        too_large = (
            f"JSON of over {MAX_JSON_BYTES // 1024} KB is taken for data" if size > MAX_JSON_BYTES else None
        )
        return super().size_problem(path, min(size, MAX_JSON_BYTES), max_bytes) or too_large

    def outline(self, text: str, found: Outline) -> None:
        from atlas_memory.languages.settings import brackets, entities

        entities.add(brackets.parse_json, text, found)


class Ini(Standalone):
    name = "ini"
    suffixes: tuple[str, ...] = (".ini", ".cfg")

    def outline(self, text: str, found: Outline) -> None:
        from atlas_memory.languages.settings import entities, ini_parser

        entities.add(ini_parser.parse, text, found)
