"""Structured answers, which follow a pydantic model or a JSON schema that the user gave."""

import json
from typing import Any

from dirt_kernel.chat.tools.arguments import faults
from dirt_kernel.errors import ArgumentError, ModelError


class Shape:
    """The schema that an answer must follow. `parse` turns the answer's text into data."""

    def __init__(self, shape: Any) -> None:
        self._model = shape if hasattr(shape, "model_json_schema") else None
        if self._model is None and not isinstance(shape, dict):
            raise ArgumentError(f"A schema is a pydantic model or a JSON schema, not {type(shape).__name__}.")
        self.schema: dict[str, Any] = shape.model_json_schema() if self._model else shape

    def parse(self, text: str) -> Any:
        try:
            if self._model:
                return self._model.model_validate_json(text)
            data = json.loads(text)
            if found := faults(data, self.schema):
                raise ValueError("; ".join(found))
        except ValueError as error:
            reason = " ".join(str(error).split())[:300]
            raise ModelError(f"The answer does not fit the schema: {reason}") from None
        return data
