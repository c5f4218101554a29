"""The bodies of requests and responses, as the OpenAPI document states them."""

import json
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from dirt_kernel.servers.results import ServerStatus

MAX_MESSAGES = 2000


class _Request(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _is_standard_json(cls, body: Any) -> Any:
        # Python's parser lets these in, and they could not be sent on to a server or a model.
        try:
            json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, TypeError) as error:
            raise ValueError("must be JSON without NaN, infinities or unpaired surrogates") from error
        return body


class ChatMessage(BaseModel):
    role: Literal["system", "user", "assistant"]
    content: str


class ChatRequest(_Request):
    model: str | None = None
    messages: list[ChatMessage] = Field(
        min_length=1,
        max_length=MAX_MESSAGES,
        fail_fast=True,
        description="The last one is the user's question.",
    )
    remember: bool = Field(True, description="Continue the service's history, and add this turn to it.")

    @field_validator("messages")
    @classmethod
    def _ends_with_a_question(cls, messages: list[ChatMessage]) -> list[ChatMessage]:
        if messages[-1].role != "user" or not messages[-1].content.strip():
            raise ValueError("the last message must be a question with the role 'user'")
        return messages


class ServerRequest(_Request):
    server_name: str


class CallRequest(ServerRequest):
    tool_name: str
    arguments: dict[str, Any] | None = None


class ReadRequest(ServerRequest):
    uri: str


class PromptRequest(ServerRequest):
    prompt_name: str
    arguments: dict[str, Any] | None = None


class FinishLoginRequest(ServerRequest):
    address: str | None = Field(None, description="The address that the browser ended on.")


class Log(BaseModel):
    text: str


class Login(BaseModel):
    url: str | None = Field(description="The address to open in a browser, if one is needed.")


class Logout(BaseModel):
    revoked: bool


class Problem(BaseModel):
    detail: str


class Cleared(BaseModel):
    status: Literal["cleared"]


class ServerNames(BaseModel):
    configured: list[str]
    active: list[str]


class Overview(BaseModel):
    servers: list[ServerStatus]
    problems: list[str]


class Outcome(BaseModel):
    success: bool
    server: str
    error: str | None = None


class Outcomes(BaseModel):
    results: dict[str, bool]


class CallResult(BaseModel):
    model_config = ConfigDict(extra="allow")

    content: list[dict[str, Any]]
    is_error: bool = Field(alias="isError")


class ServerSettings(BaseModel):
    """Secret values are masked. The server's other settings, such as `url`, follow these."""

    model_config = ConfigDict(extra="allow")

    name: str
    command: str | None
    args: list[str]
    env: dict[str, str]
    node_modules_path: str | None
    tools: list[str]
    roots: list[str] | None
