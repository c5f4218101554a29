"""A model folder whose ONNX graph is one table look-up, so that a test knows each token's vector."""

import json

import numpy as np

VOCABULARY = ["[PAD]", "[UNK]", "car", "doctor", "cat", "ask"]
FLOAT, INT64 = 1, 7


def save_lookup_model(folder, **files):
    """Token n gives the nth unit vector. `files` are further JSON files, by path."""
    size = len(VOCABULARY)
    table = _message((1, size), (1, size), (2, FLOAT), (8, "table"), (9, np.eye(size, dtype="<f4").tobytes()))
    node = _message((1, "table"), (1, "input_ids"), (2, "last_hidden_state"), (4, "Gather"))
    inputs = [(11, _tensor(name, INT64)) for name in ("input_ids", "attention_mask", "token_type_ids")]
    graph = _message((1, node), (2, "lookup"), (5, table), *inputs, (12, _tensor("last_hidden_state", FLOAT)))
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {
            "type": "WordLevel",
            "unk_token": "[UNK]",
            "vocab": {word: n for n, word in enumerate(VOCABULARY)},
        },
    }
    for path, content in {"tokenizer.json": tokenizer, **files}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(json.dumps(content))
    (folder / "model.onnx").write_bytes(_message((1, 8), (7, graph), (8, _message((2, 13)))))
    return folder


def _tensor(name, element_type):
    return _message((1, name), (2, _message((1, _message((1, element_type))))))


def _message(*fields):
    """Protocol buffers, by the field numbers of onnx.proto."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += _varint(number << 3) + _varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += _varint(number << 3 | 2) + _varint(len(data)) + data
    return encoded


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
