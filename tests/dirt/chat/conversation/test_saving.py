"""Saved conversations, and the files that saving must not replace."""

import json
from pathlib import Path

import pytest

from dirt_kernel import Conversation, DirtError

FORMATS = Path(__file__).parents[3] / "formats"
CONVERSATION = FORMATS / "conversation-1.json"

both_kinds = pytest.mark.parametrize("name", ["talk.json", "talk.md"])


def talk(*answers):
    said = (pair for answer in answers for pair in (("user", "Well?"), ("assistant", answer)))
    return Conversation.from_messages({"role": role, "content": content} for role, content in said)


def assert_needs_force(conversation, path, cause):
    before = path.read_bytes()
    with pytest.raises(DirtError, match=f"{cause}.*--force"):
        conversation.save(path)
    assert path.read_bytes() == before
    conversation.save(path, force=True)
    assert path.read_bytes() != before


def test_a_conversation_of_version_1_opens_whole(tmp_path):
    conversation = Conversation.load(CONVERSATION)
    assert conversation.turns[0].answer.tool_calls[0].result.data == 4
    conversation.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_bytes()) == json.loads(CONVERSATION.read_bytes()) | {
        "version": 2
    }


@both_kinds
@pytest.mark.parametrize(
    "content",
    [
        b"# Project\n",
        b"## You\n\nare welcome.\n",
        b'{"cells": []}',
        b"\x80\x04\x95",
        b'{"format": "dirt-conversation", "version": 99}',
        (FORMATS / "recording-1.json").read_bytes(),
    ],
    ids=lambda content: ascii(content[:20]),
)
def test_a_file_of_another_kind_needs_force(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert_needs_force(talk("Yes."), tmp_path / name, "would be lost")


@both_kinds
@pytest.mark.parametrize("answers", [(), ("One.",), ("One.", "")])
def test_a_file_with_more_answers_needs_force(tmp_path, name, answers):
    talk("One.", "Two.").save(tmp_path / name)
    assert_needs_force(talk(*answers), tmp_path / name, r"more answers \(2\)")


@both_kinds
def test_an_empty_file_and_its_own_are_replaced_however_an_editor_saved_them(tmp_path, name):
    (path := tmp_path / name).touch()
    for answers in (), (), ("One.  \n\n## You\n\né",), ("Uno.",), ("Uno.", "Dos."):
        talk(*answers).save(path)
        path.write_text(path.read_text("utf-8").rstrip(), "utf-8-sig", newline="\r\n")
    assert "Dos." in path.read_text("utf-8")


@pytest.mark.parametrize(("old", "new"), [("Es 4.", "Es 4. Checked."), ("-->\n", "-->\nMy notes\n")])
def test_an_edited_export_needs_force(tmp_path, old, new):
    Conversation.load(CONVERSATION).save(path := tmp_path / "talk.md")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    assert_needs_force(talk("Yes."), path, "was edited")


def test_an_export_without_a_seal_is_replaced_unless_it_was_added_to(tmp_path):
    text = Conversation.load(CONVERSATION).to_markdown()
    (path := tmp_path / "talk.md").write_text(text, "utf-8")
    talk("Yes.").save(path)
    assert "Yes." in path.read_text()
    path.write_text(f"{text}\nMy notes\n", "utf-8")
    assert_needs_force(talk("Yes."), path, "was edited")
