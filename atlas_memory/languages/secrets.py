"""Keeping secrets out: the files that are never read, and the values that are masked in the rest."""

import re

MASK = "•••"  # `***` would be an alias in YAML, and a pattern in a script

_PRIVATE = re.compile(
    r"""(^|/)(
        \.(env|envrc|flaskenv|renviron|secrets?)([._-][^/]*)? | [^/]*\.env(\.[^/]*)?
      | ([^/]*[._-])?mcp([._-]?(config|settings|servers))?(\.\w+)?\.(jsonc?|json5|ya?ml|toml)([.~][^/]*)?
      | (claude_desktop_config|\.claude|opencode)\.jsonc?([.~][^/]*)?
      | \.(claude|codex|continue|gemini|zed|docker)/(settings|config)[^/]* | \.continue/mcpservers/.*
      | [^/]*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|keytab|tfvars|tfstate)
      | id_(rsa|dsa|ecdsa|ed25519)[^/]* | \.(ssh|aws|azure|gnupg|kube|secrets)/.* | kubeconfig | rclone\.conf
      | [._]netrc | \.(pypirc|npmrc|pgpass|htpasswd|s3cfg|boto|cdsapirc|my\.cnf)
      | ([^/]*[._-])?credentials(\.(json|ya?ml|toml|ini|cfg|txt|csv))?
      | (client_secret[^/]*|[^/]*service[_-]?account[^/]*|kaggle|token|auth)\.json
      | \.?((hf|api|access|auth)[_-])?token(\.txt)? | \.?(api[_-]?keys?|passwords?|secrets?)(\.txt)?
    )$""",
    re.VERBOSE,
)
# Each starts with a plain character, which makes it quick to look for.
_HINTS = (
    re.compile(r"""=(?<=[a-zA-Z \]]=) ?["'][^\s"']{6}"""),
    re.compile(r""": (?<=["']: )["'][^\s"']{6}"""),
    re.compile(r"""://[^\s/:@]*+:[^\s/@]++@"""),
)
_TELLING = re.compile(r"key|token|secret|passw|pwd|://|sk-|hf_|gh[pousr]_|akia|aiza|xox")


def is_private(path: str) -> bool:
    """Whether a file is there to hold secrets, and so is never read."""
    path = path.lower()
    return bool(_PRIVATE.search(path)) and not path.endswith((".py", ".ipynb"))


def masked(path: str, text: str) -> str:
    """The same lines, with a mask in place of each secret. In code, only string literals can be one."""
    from atlas_memory.languages.secret_spans import secret_spans  # Its patterns are slow to compile.

    pieces: list[str] = []
    position = 0
    for start, end in secret_spans(path, text):
        if end > position:
            pieces += text[position:start], re.sub(r"\S[^\r\n]*", MASK, text[max(start, position) : end])
            position = end
    return "".join((*pieces, text[position:]))


def masked_python(text: str) -> str:
    """Like `masked`, for the lines that give a name to a literal. Doing all would slow a first index."""
    lines: dict[int, int] = {}
    for hint in _HINTS:
        end = -1
        for found in hint.finditer(text):
            if found.start() > end:
                start, end = (
                    text.rfind("\n", 0, found.start()) + 1,
                    text.find("\n", found.end()) % (len(text) + 1),
                )
                if _TELLING.search(text[start:end].lower()):
                    lines[start] = end
    pieces: list[str] = []
    position = 0
    for start, end in sorted(lines.items()):
        pieces += text[position:start], masked("a.py", text[start:end])
        position = end
    return "".join((*pieces, text[position:]))
