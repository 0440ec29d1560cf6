"""Who may use the service: with a token whoever bears it, and without one this machine's own programs and pages."""

import hmac
import ipaddress
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reelgate.serving.settings import TOKEN

HEALTH = ("/livez", "/healthz", "/readyz")
HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data: blob:; media-src blob:; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


class AccessMiddleware:
    """It looks at each connection, so a Bento that someone serves on every address is closed too."""

    def __init__(self, app: ASGIApp, token: str, hosts: Sequence[str]) -> None:
        self.app, self.token, self.hosts = app, token, {_name(host) for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        await (self._refusal(scope) or self.app)(scope, receive, with_headers)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers, path = Headers(scope=scope), scope["path"]
        if "\n" in path:  # it would miss our app, and BentoML's answer is not JSON
            return JSONResponse({"error": "Not Found"}, 404)
        # The console's own files hold no data, and it needs them to ask for the token.
        page = scope["method"] == "GET" and (path.startswith("/console/") or (path == "/" and wants_page(headers)))
        if path in HEALTH or (page and self.token):
            return None
        if self.token:  # a browser never adds it by itself, so no other site can use it
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self.token.encode()):
                return None
            error = "The token is missing or wrong. Send it as 'Authorization: Bearer TOKEN'."
            return JSONResponse({"error": error}, 401, {"www-authenticate": "Bearer"})
        if not is_loopback(scope["server"][0]):
            return _forbidden(f"Beyond loopback the service needs a token. Start it with {TOKEN} set.")
        # A name that someone points at 127.0.0.1 would make their page our own.
        host = headers.get("host", "localhost")
        if not is_loopback(_name(host)) and _name(host) not in self.hosts:
            return _forbidden(f"This Host is not ours. Add it to serving.hosts, or start the service with {TOKEN} set.")
        origin = headers.get("origin", f"//{host}").partition("//")[2]
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if not page and (foreign or (origin != host and _name(origin) not in self.hosts)):
            return _forbidden("Pages of other sites may not use this service.")
        return None


def wants_page(headers: Headers) -> bool:
    return "text/html" in headers.get("accept", "")


def _name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _forbidden(error: str) -> JSONResponse:
    return JSONResponse({"error": error}, 403)
