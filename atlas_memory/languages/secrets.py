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
