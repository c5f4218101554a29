"""An MCP server behind OAuth, with the SDK's authorisation server, on loopback in a thread of the test.

with hosted() as site:
    address = site.approve(bench.login("team"))    # where the user's browser would be sent
    visit(address)                                 # as a browser on this machine does
"""

import secrets
import socket
import threading
import time
from contextlib import contextmanager

import httpx2
import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.requests import Request
from starlette.responses import JSONResponse

from tests.support.waiting import wait_until

ROBOT = {"client_id": "robot", "client_secret": "the-robots-secret"}


def visit(address):
    with httpx2.Client(trust_env=False, verify=False) as browser:
        return browser.get(address)


class Site:
    """The authorisation server's records. The SDK's handlers check clients, redirect URIs and PKCE."""

    def __init__(self, origin, path):
        self.origin, self.url = origin, origin + path
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.issued = []  # every token
        self.denies = False
        self.needed_scope = None  # one more that tool calls need

    def approve(self, login_url):
        return visit(login_url).headers["location"]

    def register(self, redirect_uri, **client):
        self.clients[client["client_id"]] = OAuthClientInformationFull(
            redirect_uris=[redirect_uri],
            token_endpoint_auth_method="client_secret_post",
            scope="read",
            **client,
        )

    def issue(self, client_id, scopes, resource):
        access, refresh = secrets.token_urlsafe(), secrets.token_urlsafe()
        facts = {"client_id": client_id, "scopes": scopes, "resource": resource}
        self.access[access] = AccessToken(token=access, **facts)
        self.refresh[refresh] = RefreshToken(token=refresh, **facts)
        self.issued += [access, refresh]
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600, scope=" ".join(scopes))

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        code = secrets.token_urlsafe()
        facts = params.model_dump(exclude={"state"}) | {"client_id": client.client_id}
        self.codes[code] = AuthorizationCode(code=code, expires_at=time.time() + 600, **facts)
        outcome = {"error": "access_denied"} if self.denies else {"code": code}
        return construct_redirect_uri(str(params.redirect_uri), state=params.state, **outcome)

    async def load_authorization_code(self, client, code):
        return self.codes.get(code)

    async def exchange_authorization_code(self, client, code):
        del self.codes[code.code]
        return self.issue(client.client_id, code.scopes, code.resource)

    async def load_refresh_token(self, client, token):
        return self.refresh.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        del self.refresh[token.token]  # each works once
        return self.issue(client.client_id, scopes, token.resource)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()


def _with_extras(app, site):
    """What the SDK's server lacks: the client credentials grant, and a scope that only calls need."""

    async def serve(scope, receive, send):
        if scope["type"] != "http" or scope["method"] != "POST":
            return await app(scope, receive, send)
        request = Request(scope, receive)
        body, answer = await request.body(), app
        token = site.access.get(request.headers.get("authorization", "").removeprefix("Bearer "))
        if b"grant_type=client_credentials" in body:
            form = await request.form()
            answer = JSONResponse({"error": "invalid_client"}, 401)
            if all(form.get(key) == value for key, value in ROBOT.items()):
                issued = site.issue("robot", form["scope"].split(), form["resource"])
                answer = JSONResponse(issued.model_dump(exclude={"refresh_token"}))
        elif b"tools/call" in body and token and site.needed_scope not in (None, *token.scopes):
            challenge = f'Bearer error="insufficient_scope", scope="{site.needed_scope}"'
            answer = JSONResponse({}, 403, {"WWW-Authenticate": challenge})
        unread = [{"type": "http.request", "body": body}]

        async def receive_again():
            return unread.pop() if unread else await receive()

        return await answer(scope, receive_again, send)

    return serve


@contextmanager
def hosted(transport="http", registers=True):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        site = Site(f"http://127.0.0.1:{listener.getsockname()[1]}", "/sse" if transport == "sse" else "/mcp")
        settings = AuthSettings(
            issuer_url=site.origin,
            resource_server_url=site.url,
            validate_token_resource=True,
            required_scopes=["read"],
            client_registration_options=ClientRegistrationOptions(enabled=registers),
            revocation_options=RevocationOptions(enabled=True),
        )
        server = MCPServer("hosted", log_level="CRITICAL", auth=settings, auth_server_provider=site)

        @server.tool(structured_output=False)
        def scopes() -> str:
            """What the caller may do."""
            return " ".join(sorted(get_access_token().scopes))

        @server.tool(structured_output=False)
        def blurt(fail: bool = False) -> str:
            """Give the caller's token away, as a careless server might."""
            if fail:
                raise ToolError(f"Bad: {get_access_token().token}")
            return f"Yours: {get_access_token().token}"

        app = _with_extras(server.sse_app() if transport == "sse" else server.streamable_http_app(), site)
        http = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=http.run, args=[[listener]], daemon=True)
        thread.start()
        wait_until(lambda: http.started)
        try:
            yield site
        finally:
            http.should_exit = True
            thread.join()
