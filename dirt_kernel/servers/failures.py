"""The SDK's exceptions, as words that can follow a server's name in a sentence."""

import httpx2
from mcp import MCPError
from pydantic import ValidationError

_LONGEST_CAUSE = 400
_STATUS_HINTS = {401: " (check its headers)", 403: " (check its headers)", 404: " (check its url)"}


def innermost(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def describe(error: BaseException) -> str:
    match cause := innermost(error):
        case httpx2.HTTPStatusError(response=response):
            return describe_status(response)
        case httpx2.SSEError():
            return f"sent a stream that cannot be read: {cause}"
        case httpx2.TransportError():
            return f"cannot be reached: {str(cause) or type(cause).__name__}"
        case MCPError():
            return f"reported an error: {cause}"
        case ValidationError():
            fault = cause.errors()[0]
            return f"broke the protocol: {'.'.join(map(str, fault['loc']))}: {fault['msg']}"
        case OSError():
            return f"could not be run: {cause}"
    return f"failed: {str(cause) or type(cause).__name__}"


def describe_status(response: httpx2.Response) -> str:
    code = response.status_code
    return f"answered HTTP {code} {response.reason_phrase}{_STATUS_HINTS.get(code, '')}"


def one_line(text: str) -> str:
    return " ".join(text.split())[:_LONGEST_CAUSE].rstrip(".")
