"""Describing the SDK's exceptions to the user."""

import httpx2
from mcp import MCPError
from mcp.client.oauth import OAuthError, PreRegistrationRequiredError
from pydantic import ValidationError

from dirt_kernel.errors import DirtError
from dirt_kernel.servers.oauth import LOGIN_PORT, LoginRequiredError

_LONGEST_CAUSE = 400
_STATUS_HINTS = {401: " (check its headers)", 403: " (check its headers)", 404: " (check its url)"}
# The SDK's own messages for these give advice about its Python API.
_OAUTH_CAUSES = {
    "access_denied": "access was denied",
    "insecure_server_url": "OAuth needs an https:// address",
    "issuer_not_listed": 'the server names another issuer. If that is right, set "issuer" under "oauth"',
    "resource_mismatch": "the server's OAuth metadata is for another address. Check its url",
    "pkce_not_advertised": "the authorisation server does not offer PKCE",
}


def innermost(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def describe(error: BaseException) -> str:
    """An error as words that can follow a server's name in a sentence."""
    match cause := innermost(error):
        case httpx2.HTTPStatusError(response=response):
            return describe_status(response)
        case httpx2.SSEError():
            return f"sent a stream that cannot be read: {cause}"
        case httpx2.TransportError():
            return f"cannot be reached: {str(cause) or type(cause).__name__}"
        case LoginRequiredError():
            return str(cause)
        case OAuthError():
            return f"could not be authorised: {describe_oauth(cause)}"
        case MCPError():
            return f"reported an error: {cause}"
        case ValidationError():
            fault = cause.errors()[0]
            return f"broke the protocol: {'.'.join(map(str, fault['loc']))}: {fault['msg']}"
        case OSError():
            return f"could not be run: {cause}"
    return f"failed: {str(cause) or type(cause).__name__}"


def describe_oauth(error: BaseException) -> str:
    """Why a login or a refresh failed, as a clause of its own."""
    match error:
        case PreRegistrationRequiredError():
            return (
                f"{error.issuer} does not register clients by itself. Register one there, with the redirect "
                f'URI http://127.0.0.1:{LOGIN_PORT}/callback, and set "client_id" under "oauth"'
            )
        case OAuthError(__cause__=DirtError() as cause):
            return str(cause)
        case OAuthError():
            return _OAUTH_CAUSES.get(error.reason, str(error))
    return str(error) or type(error).__name__


def describe_status(response: httpx2.Response) -> str:
    code = response.status_code
    return f"answered HTTP {code} {response.reason_phrase}{_STATUS_HINTS.get(code, '')}"


def one_line(text: str) -> str:
    return " ".join(text.split())[:_LONGEST_CAUSE].rstrip(".")
