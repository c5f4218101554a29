"""Finding where in a text the secrets stand, by their names and by their forms.

It works on text and not on a parse, so that it also covers comments and broken files.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

LOOK_BACK = 500  # characters, for the start of a line

Span = tuple[int, int]

_CODE = re.compile(r"\.(pyi?|pyx|ipynb|[cm]?[jt]sx?|rs|jl|r|go|java|[ch](pp|xx)?|cc|cuh?|f\d*)$")
_SETTINGS = re.compile(r"\.(ya?ml|jsonc?|json5|toml|ini|cfg|conf|properties)$")
_ALL_SECRET = re.compile(r"(^|/|[._-])(secrets?|api[_-]?keys|passwords)(\.\w+)?\.\w+$|(^|/)secrets/[^/]*$")
_BRACKETED = (".json", ".jsonc", ".json5", ".toml")

_SURE_NAME = re.compile(
    r"(password|passwd|passphrase|secret|credential|authorization"
    r"|(api|secret|private|access|account|auth|app|client|license|encryption|signing|master|ssh|subscription"
    r"|wandb|openai|anthropic|comet|aws)_?key|(api|access|auth|bearer|refresh|hf|hub|github|bot)_?token)"
    r"s?(_|\d*$)|(^|_)(pwd?|creds)$|(db|sql|mail|smtp|ssh|user|admin)_?pass$"
)
_LIKELY_NAME = re.compile(r"token$|(^|_)(pass|pat|auth|jwt|bearer|cookie)$")
_PLAIN_NAME = re.compile(
    r"_(path|file|dir|url|name|env|var|type|length|size|field|header|required|prompt)$"
    r"|(^|_)(max|min|num|per|[be]os|eo[dt]|pad|unk|sep|cls|mask|stop|start|end|blank|special|image|id)_token$"
)
_HASH_NAME = re.compile(r"(sha\d*|md5|hash|commit|rev|revision|ref|tag|version|checksum|digest|id)s?$")
_NO_SECRET = re.compile(
    r"|true|false|yes|no|none|null|~|\?\?\?|<[^<>]*>|\[[A-Z]+\]|\*[\w-]+|%\(\w+\)s|\{\{?[^{}]*\}\}?"
    r"|(bearer |token )?(\$[A-Z_]+(?-i:(?<![a-z]))\d?|\$\d|\$\{\{[^{}]*\}\}|\$\{(?![^{}]*(,|:-[^}]))[^{}]*\})"
    r"|\$\(.*|`.*|(~|\.\.?)/\S*|[\w/.-]+\.(json|pem|txt)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+.\de]{1,9}")
_WORDS = re.compile(r"[A-Za-z]{0,16}+\d{0,4}+(?:[\W_]++[A-Za-z]{0,16}+\d{0,4}+)*+")
_RANDOM = re.compile(r"(?=.{24,200}\Z)(?=.*\d[a-zA-Z]+\d)(?=.*[a-zA-Z0-9]{20})(?!.*[g-z][a-z]{8})[\w+=-]+")

# `name: `, `"name" = `, `--name `, and Kubernetes' `name: NAME` with its `value: ` on the next line.
_NAMED = re.compile(
    r"""(?<![\w.-])(?:(?P<name>[\w.-]++)(?:["']?,?\s++["']?value)?(?P<closed>\\?["']\]?)?(?::\ str)?"""
    r"""[ \t]*+(?P<sign>[:?]?=(?!=)|:(?![:/]))|(?P<flag>--[\w-]++|login)"""
    r"""(?:(?P<listed>["']?(?:,\s*+|\s++-\ ))|[ \t]++)(?=[^\s=-]))[ \t]*+"""
    r"(?:(?:&[\w-]++|!!\w++)(?:[ \t]++|$))?",
    re.MULTILINE,
)
_STRING = (
    r'"""(?s:(.*?))"""|\'\'\'(?s:(.*?))\'\'\''
    r'|\\"([^"\n]*?)\\"|"((?:\\.|[^"\\\n])*+)"'
    r"|'((?:''|[^'\n])*+)'"
)
_QUOTED = re.compile(_STRING)
_WORD = re.compile(r"""(?:(?:Bearer|Basic|Token) +)?((?:\$\{[^{}\n]*+\}+|[^\s"'&;,)\]}\\`])*+)""")
_SHELL_WORD = re.compile(r"""(?:(?:Bearer|Basic|Token) +)?((?:\$\{[^{}\n]*+\}+|\\.|[^\s"'`])*+)""")
_REST_OF_LINE = re.compile(r"""["']?((?:[ \t]*+(?!(?<=\s)#)\S++)*+)""")
_LONG_QUOTE = re.compile(r""""([^"]{1,5000}+)"|'([^']{1,5000}+)'""")
_LEAD = re.compile(r"[ \t]*(?:[#;]+[ \t]*)?(?:- +)*(?:[\w ]+ )?[\"']?")
_ITEM = re.compile(rf"""(?:{_STRING}|([^\s,:=\[\]{{}}"']++))(?P<key>[ \t]*+[:=])?|(?P<bracket>[\[\]{{}}])""")
_ENTRY = re.compile(
    r"""[ \t]*+(?:- +)*+(?P<key>["']?[\w. -]++["']?(?::(?!\S)|[ \t]*+=(?!=|$)))?[ \t]*+""", re.M
)
_ALIAS = re.compile(r"\*([\w-]++)")
_ANCHOR = re.compile(r"&([\w-]++) +")
_LINE = re.compile(r"\n([ \t]*+)([^\n]*+)")
_TABLE = re.compile(r"^\[+([\w. -]++)\]+((?:\n(?!\[)|[^\n])*+)", re.MULTILINE)
# The forms that give a secret away in any text. In each, the group is the secret.
_FORMS = re.compile(
    r"""://[^\s/:@"']*+:(?![{$%<])([^\s/"']+)@"""
    r"""|https?://([\w-]{20,}+)@"""
    r"|(?<![\w-])((?:sk-|[sr]k_live_|gsk_|gh[pousr]_|github_pat_|glpat-|xox[abp]-|hf_|pypi-Ag|A[KS]IA|AIza)"
    r"(?!(?:[a-z]{0,15}+[_-])*+[a-z]{0,15}+\d{0,3}+(?![\w-]))[\w-]{16,}+)"  # and not hf_hub_download_to_cache
    r"|(?<![\w-])(eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+)"
    r"|(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks|office\.com/webhookb2)/([\w/@-]++)"
    r"|PRIVATE KEY-----((?:[\w\s+/=\\:,]|-(?!-)){32,}+)"
    r"|[?&](?:sig|X-Amz-Signature)=([\w%+/=-]{16,}+)"
    r"|Bearer +((?=[\w.+/=-]{0,40}\d)[\w.+/=-]{12,}+)"
    r"""|curl [^\n]{0,200}?(?:-u|--user) +["']?[\w.@-]++:(?!\$)([^\s"']++)"""
)


def secret_spans(path: str, text: str) -> list[Span]:
    """In order. They may overlap."""
    by_form = (found.span(found.lastindex or 0) for found in _FORMS.finditer(text))
    return sorted([*by_form, *_NamedValues(path.lower(), text).spans()])


@lru_cache(4096)
def _suspicion(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name).lower()
    if _PLAIN_NAME.search(words):
        return "none"
    if _SURE_NAME.search(words):
        return "sure"
    if _LIKELY_NAME.search(words):
        return "likely"
    return "key" if words.endswith("key") else "none" if _HASH_NAME.search(words) else "any"


def _is_secret(suspicion: str, value: str) -> bool:
    if suspicion == "any":
        return bool(_RANDOM.fullmatch(value))
    if _NO_SECRET.fullmatch(value) or (suspicion != "sure" and _NUMBER.fullmatch(value)):
        return False
    if suspicion != "key":
        return True
    return not re.search(r"[\s$]", value) and ("secret" in value.lower() or not _WORDS.fullmatch(value))


class _NamedValues:
    """Finds the values whose names say that they are secrets."""

    def __init__(self, path: str, text: str) -> None:
        self._path = path
        self._text = text
        self._is_code = bool(_CODE.search(path))
        self._is_settings = bool(_SETTINGS.search(path))
        self._done = 0  # the end of the last list or block, which is not gone through twice

    def spans(self) -> Iterator[Span]:
        text = self._text
        if self._is_settings and _ALL_SECRET.search(self._path):
            yield from self._items(0) if ".json" in self._path else self._entries(0, len(text))
        for table in _TABLE.finditer(text) if self._is_settings else ():
            if _suspicion(table[1].rpartition(".")[2]) == "sure":
                yield from self._entries(*table.span(2))
        self._done, aliases = 0, set()
        for named in _NAMED.finditer(text):
            suspicion = _suspicion(named["name"] or named["flag"])
            if suspicion in ("sure", "likely") and (alias := _ALIAS.match(text, named.end())):
                aliases.add(alias[1])
            if suspicion != "none" and named.end() >= self._done:
                yield from self._value(named, suspicion)
        for anchor in _ANCHOR.finditer(text) if aliases else ():
            if anchor[1] in aliases:
                yield from self._scalar(
                    _QUOTED.match(text, anchor.end()) or _WORD.match(text, anchor.end()), "sure"
                )

    def _value(self, named: re.Match[str], suspicion: str) -> Iterator[Span]:
        text, start = self._text, named.end()
        if suspicion == "any":
            bare = None if self._is_code else _WORD.match(text, start)
            yield from self._scalar(_QUOTED.match(text, start) or bare, "any")
            return
        before = text[max(named.start() - LOOK_BACK, 0) : named.start()].rpartition("\n")[2]
        first = text[start : start + 1]
        if (
            first in "\"'"
            and not (named["closed"] or named["listed"])
            and before.replace('\\"', "").count(first) % 2
        ):
            return  # The name ends a string, as in "Password: ".
        quoted = _QUOTED.match(text, start)
        if quoted or self._is_code:
            yield from self._scalar(quoted, "key" if self._is_code and suspicion == "likely" else suspicion)
        elif not self._is_settings:
            word = _SHELL_WORD.match(text, start)
            is_prose = (
                word and named["sign"] == ":" and re.match(r" +[^\s#]", text[word.end() : word.end() + 9])
            )
            yield from self._scalar(word, "key" if is_prose else suspicion)
        elif first in "[{" and not self._path.endswith((".ini", ".cfg")):
            yield from self._items(start) if suspicion == "sure" else ()
        elif self._path.endswith(_BRACKETED) or named["flag"] or not _LEAD.fullmatch(before):
            yield from self._scalar(_WORD.match(text, start), suspicion)
        else:
            yield from self._block(start, len(before), suspicion)

    def _scalar(self, found: re.Match[str] | None, suspicion: str) -> Iterator[Span]:
        group = found and (found.lastindex or 0)
        if found and group and _is_secret(suspicion, found[group]):
            self._done = max(self._done, found.end())
            yield found.span(group)

    def _block(self, start: int, column: int, suspicion: str) -> Iterator[Span]:
        """The rest of a line, and the lines that are indented below it."""
        text = self._text
        rest = _LONG_QUOTE.match(text, start) or _REST_OF_LINE.match(text, start)
        assert rest
        is_text = bool(re.fullmatch(r"[|>][-+\d]*", rest[0]))
        yield from () if is_text else self._scalar(rest, suspicion)
        first = end = text.find("\n", rest.end()) % (len(text) + 1)
        for line in _LINE.finditer(text, first):
            is_item = not rest[0] and len(line[1]) == column and line[2].startswith("- ")
            if line[2].strip() and len(line[1]) <= column and not is_item:
                break
            end = line.end()
        if suspicion == "key":
            return
        if is_text:
            self._done = end
            yield first, end
        elif suspicion == "sure" or not re.search(r":\s", text[first:end]):
            yield from self._entries(first, end)

    def _entries(self, start: int, end: int) -> Iterator[Span]:
        """The value on each of some lines."""
        text = self._text
        while start < end and (entry := _ENTRY.match(text, start)):
            start = entry.end()
            if text.startswith(("[", "{"), start):
                yield from self._items(start) if entry["key"] else ()
            elif not text.startswith(("#", "|", ">"), start):
                yield from self._scalar(
                    _QUOTED.match(text, start) or _REST_OF_LINE.match(text, start), "sure"
                )
            start = text.find("\n", max(start, self._done)) + 1 or end
        self._done = max(self._done, end)

    def _items(self, start: int) -> Iterator[Span]:
        """The values within the brackets that open here."""
        depth = 0
        for item in _ITEM.finditer(self._text, start):
            self._done = item.end()
            if item["bracket"]:
                depth += 1 if item["bracket"] in "[{" else -1
                if not depth:
                    return
            elif not item["key"]:
                yield from self._scalar(item, "sure")
