import json
from pathlib import Path

import pytest

from atlas_memory.languages import secrets
from atlas_memory.languages.secrets import MASK, is_private, masked

SECRET = "zq7hunter"
KEY = "zq7" + "A1b2C3d4" * 4
FILES = {
    "a.yaml": f"""
        password: {SECRET} and {SECRET}  # rotate it
        # db_password: {SECRET}
        flow: {{user: me, apiKey: {SECRET}, port: 1}}
        quoted_token: '{SECRET}'
        api_keys:
        - {SECRET}
        - "{SECRET}"
        private_key: |
          {SECRET}
          {SECRET}
        client_secret:
          {SECRET}
        passphrase: "{SECRET}
          {SECRET}"
        credentials:
          a: {SECRET}
          b: [{SECRET}]
        env:
          - name: HF_TOKEN
            value: {SECRET}
          - POSTGRES_PASSWORD={SECRET}
        shared: &shared {SECRET}
        smtp_pass: *shared
        fallback_token: ${{oc.env:TOKEN,{SECRET}}}
        url: postgres://me:{SECRET}@host/db?sslmode=on&access_token={SECRET}
        llm: sk-{KEY}
        tracker: {KEY}
        service_key: {KEY}
        header: "Authorization: Bearer {SECRET}"
        last: kept
    """,
    "a.toml": f'''
        password = """
        {SECRET}
        """
        pin_secret = 70007
        api_keys = [
          "{SECRET}",
        ]
        [secrets]
        db = "{SECRET}"
        [other]
        last = "kept"
    ''',
    "a.json": json.dumps(
        {
            "token": f'{SECRET}"{SECRET}',
            "credentials": {"a": [SECRET]},
            "args": ["--api-key", SECRET, f"--token={SECRET}"],
            "prompt": "Password: ",
            "pem": f"-----BEGIN PRIVATE KEY-----\n{KEY}\n-----END PRIVATE KEY-----",
            "last": "kept",
        }
    ),
    "a.ini": f"[db]\napi key = {SECRET}\npassword = [{SECRET};{SECRET}\n  {SECRET}\n[other]\nlast = kept",
    "conf/secrets.yaml": f"anything: {SECRET}\nlast: {SECRET}",
    "a.sh": f"""
        export TOKEN={SECRET} WANDB_API_KEY="{SECRET}"
        : ${{DB_PASSWORD:={SECRET}}} ${{HF_TOKEN:-{SECRET}}}
        python a.py --password {SECRET} hub.token={SECRET}
        wandb login {KEY}
        curl -u me:{SECRET} -H 'X-Api-Key: {SECRET}' host
    """,
    "Makefile": f"API_KEY ?= {SECRET}\nall:\n\techo",
    "Snakefile": f'TOKEN = "{SECRET}"',
    "a.md": f"# Access\n    export OPENAI_API_KEY={SECRET}\npassword: {SECRET}",
    "a.ipynb": json.dumps(
        {"nbformat": 4, "cells": [{"cell_type": "markdown", "source": f"Use `TOKEN={SECRET}`"}]}
    ),
    "keys.py": f"""
        API_KEY = "{SECRET}"
        DATABASE = dict(url="postgres://me:{SECRET}@host", options={{"password": "{SECRET}"}})
        def connect(hub="hf_{KEY}"):
            environ["HF_TOKEN"] = '{SECRET}'
    """,
    "tox.ini": f"password = {SECRET}",
    ".env": f"A={SECRET}",
    "mcp_config.json": json.dumps({"a": SECRET}),
}


def test_no_secret_is_in_the_index_an_export_or_a_source(lab, project, tmp_path):
    atlas = lab(FILES)
    (project / "link.ini").symlink_to(".env")
    assert list(atlas.status()["problems"]) == ["link.ini", "tox.ini"]
    assert [each.signature for each in atlas.search("last", limit=5)].count("last: kept") == 4
    atlas.export(tmp_path / "all.json")
    rows = atlas.search("", limit=500, include_source=True)
    assert not [each.source for each in rows if "zq7" in repr(each) or "70007" in repr(each)]
    assert atlas.entity("a.yaml::password").signature == f"password: {MASK}"
    assert atlas.entity("a.yaml::last").line_start == 30
    for file in (tmp_path / "all.json", *atlas.settings.index_path.parent.glob("index.db*")):
        assert b"zq7" not in file.read_bytes()


@pytest.mark.parametrize(
    "line",
    [
        "max_tokens: 512",
        "sort_key: name",
        "obsm_key: X_pca",
        "monitor_key: val/acc_top5",
        "key: ${{ runner.os }}-pip",
        "pad_token: <pad>",
        "eos_token: end",
        "tokenizer: bert-base-uncased",
        "special_tokens: [a, b]",
        "use_auth_token: true",
        "password: ${oc.env:PASSWORD}",
        "token: ${{ secrets.TOKEN }}",
        "api_key: null",
        "api_key_env: OPENAI_API_KEY",
        "password_file: /run/db",
        "author: Ada",
        "num_pass: 2",
        "rev: 0123456789abcdef0123456789abcdef01234567",
        "model: meta-llama/Meta-Llama-3-8B-Instruct",
        "config: Wav2Vec2ClassificationConfig",
        "call: hf_hub_download_to_cache",
        "url: https://host:8080/a@b",
    ],
)
def test_an_ordinary_setting_keeps_its_value(line):
    assert masked("a.yaml", line) == line


def test_in_code_only_a_literal_is_masked():
    code = 'token = next(tokens)\ndef f(password: str, key="name"): return input("Password: ") + "a"\n'
    assert masked("a.py", f'{code}API_KEY = "{SECRET}"') == f'{code}API_KEY = "{MASK}"'
    for file in Path(secrets.__file__).parent.rglob("*.py"):
        assert masked(file.name, file.read_text()).count("\n") == file.read_text().count("\n")


def test_private_files_are_known_by_their_paths():
    private = (
        ".env a/.env.local prod.env .envrc mcp_config.json .cursor/mcp.json .mcp.json id_rsa a/b.pem .netrc"
    )
    private += " claude_desktop_config.json .codex/config.toml .aws/config gcp-credentials.json kaggle.json"
    assert [path for path in private.split() if not is_private(path)] == []
    ordinary = (
        "env.yaml environment.yml credentials.py .env.py docs/mcp.md tokenizer.json keys.md conf/env/a.yaml"
    )
    assert [path for path in ordinary.split() if is_private(path)] == []


@pytest.mark.parametrize(
    "piece",
    [
        "token:",
        "password: [",
        'secret="',
        "a",
        " ",
        "://a:",
        "secret:\n ",
        "[a",
        "sk-",
        'secret="""',
        "key: a ",
    ],
)
@pytest.mark.parametrize("path", ["a.yaml", "a.sh"])
def test_a_long_odd_text_is_masked_in_one_pass(path, piece):
    """A pattern that backtracks would meet the suite's timeout."""
    text = piece * (100_000 // len(piece))
    assert masked(path, text).count("\n") == text.count("\n")
