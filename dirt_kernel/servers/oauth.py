"""The SDK's OAuth client, set up from one server's settings and its token file."""

import hashlib
from typing import Any

import httpx2
from mcp.client.auth.extensions.client_credentials import SignedJWTParameters
from mcp.client.oauth import (
    AuthContext,
    AuthorizationRequiredError,
    Challenge,
    OAuthApp,
    OAuthError,
    RegisteredClient,
    ServerSettings,
    UserAuth,
    client_credentials,
)

from dirt_kernel import network, platforms
from dirt_kernel.config import ServerConfig
from dirt_kernel.config.tokens import TokenFile
from dirt_kernel.errors import ConfigError

# Where the browser comes back, if it is free. A constant port lets a client's registration be reused.
LOGIN_PORT = 8767
_CHALLENGE_KEY = "challenge"
_CHALLENGE_SECONDS = 60 * 60
# A client that was registered beforehand has its redirect URI fixed there.
_FIXED_CLIENT_KEYS = {"client_id", "client_metadata_url", "redirect_uri"}


class LoginRequiredError(AuthorizationRequiredError):
    """A request needs a login. Its text can follow the server's name."""

    def __init__(self, config: ServerConfig, lacks_scope: bool) -> None:
        need = "a login with more permissions" if lacks_scope else "a login"
        need += ", or other headers" if config.headers and not lacks_scope else ""
        name = platforms.quote(config.name)
        super().__init__(f"needs {need}. Run `%mcp login {name}` or `dirt login {name}`")
        self.lacks_scope = lacks_scope


class OAuthClient:
    """One server's OAuth client. Its `auth` adds the token to requests, and refreshes it.

    It never opens a browser. Where a login is needed, a request raises LoginRequiredError.
    """

    def __init__(self, config: ServerConfig) -> None:
        assert config.url
        self._config, self._url = config, network.connectable(config.url)
        self.file = TokenFile(config.url)
        self.needs_browser = config.oauth.get("grant_type") != "client_credentials"
        try:
            self.auth = self._new_auth(
                server_settings=self._settings,
                authorization_handler=self._require_login,
                client_metadata_url=config.oauth.get("client_metadata_url"),
            )
        except (ValueError, OAuthError) as error:
            raise ConfigError(f"The settings of {config.name!r} do not suit OAuth: {error}.") from None

    async def last_challenge(self) -> Challenge | None:
        """The challenge with which the server last refused a request, of any process."""
        saved = await self.file.get(_CHALLENGE_KEY)
        return Challenge.model_validate_json(saved) if saved else None

    async def finish(self, address: str) -> None:
        """Exchanges the code in the address that the browser ended on for tokens."""
        await self.auth.finish_authorization(address)
        await self.file.put(_CHALLENGE_KEY, None)

    async def logout(self) -> bool:
        """Deletes the tokens. Gives whether the authorisation server revoked them too."""
        try:
            return self.file.has_tokens and await self.auth.delete_tokens()
        finally:
            self.file.delete()

    def _new_auth(self, **options: Any) -> UserAuth:
        def new_client() -> httpx2.AsyncClient:
            return httpx2.AsyncClient(**network.client_options(self._url))

        app = OAuthApp("Dirt", store=self.file, http_client_factory=new_client, **options)
        # The SDK pauses after refused credentials, which must not hold up corrected ones.
        credentials = hashlib.sha256(repr(self._config.oauth).encode()).hexdigest()[:8]
        return app.auth(self._url, user_id="local", account=None if self.needs_browser else credentials)

    async def _require_login(self, auth: UserAuth, challenge: Challenge | None) -> None:
        if challenge:
            await self.file.put(_CHALLENGE_KEY, challenge.model_dump_json(), _CHALLENGE_SECONDS)
        raise LoginRequiredError(self._config, bool(challenge and challenge.insufficient_scope))

    async def _settings(self, context: AuthContext) -> ServerSettings:
        oauth = self._config.oauth
        client = await self._configured_client() if oauth.get("client_id") else None
        try:
            return ServerSettings(
                client=client,
                issuer=oauth.get("issuer"),
                grant=None if self.needs_browser else client_credentials,
                scopes=oauth.get("scopes", None if self.needs_browser else []),
                allow_fixed_redirect_uri=not _FIXED_CLIENT_KEYS.isdisjoint(oauth),
            )
        except ValueError as error:
            raise OAuthError(f'its "oauth" setting is not valid: {error}') from None

    async def _configured_client(self) -> RegisteredClient:
        oauth = self._config.oauth
        client_id, signer = oauth["client_id"], None
        if key := oauth.get("private_key"):
            signer = SignedJWTParameters(
                issuer=client_id,
                subject=client_id,
                signing_key=key,
                signing_algorithm=oauth.get("signing_algorithm", "RS256"),
            ).create_assertion_provider()
        return RegisteredClient(
            issuer=oauth.get("issuer") or await self._first_issuer(client_id),
            client_id=client_id,
            client_secret=oauth.get("client_secret") or None,
            assertion_provider=signer,
        )

    async def _first_issuer(self, client_id: str) -> str:
        """The issuer that the server named first, kept so that it cannot redirect the secret later."""
        key = f"issuer/{client_id}"
        if (issuer := await self.file.get(key)) is None:
            issuer = (await self._new_auth().discover()).authorization_server.issuer
            await self.file.put(key, issuer)
        return issuer
