"""The places that notifications go to: any service that Apprise knows, a JSON webhook, and Prefect's blocks.

An address may be a secret, so none is ever printed, logged or stored.
"""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import httpx

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import digest
from reelgate.components.settings.sections import NotifySettings

# For secret addresses, since params.yaml is in git.
NOTIFY_URLS, WEBHOOK = "REELGATE_NOTIFY_URLS", "REELGATE_WEBHOOK"
# Apprise escapes Markdown and HTML, but mentions such as <at>name</at> and @everyone get through. So these characters
# are replaced by their full-width forms.
NO_MENTIONS = {ord(character): ord(character) + 0xFEE0 for character in "<>@"}
Message = dict[str, Any]


@dataclass(frozen=True)
class Receiver:
    name: str
    send: Callable[[Message], None]


def receivers(settings: NotifySettings) -> dict[str, Receiver]:
    """By a key that can be stored."""
    found = {slug: Receiver(slug, partial(_through_block, slug)) for slug in settings.blocks}
    if webhook := str(os.environ.get(WEBHOOK) or settings.webhook or ""):
        found[digest(webhook)] = Receiver("the webhook", partial(_post, webhook))
    for source, urls in {"notify.urls": settings.urls, NOTIFY_URLS: os.environ.get(NOTIFY_URLS, "").split()}.items():
        for number, url in enumerate(urls, 1):
            found[digest("apprise", url)] = Receiver(f"address {number} of {source}", partial(_through_apprise, url))
    return found


def _through_apprise(url: str, message: Message) -> None:
    import apprise

    logging.getLogger("apprise").disabled = True  # it logs addresses
    # Without these, each message would have the chat service load Apprise's logo from the web.
    service = apprise.Apprise(asset=apprise.AppriseAsset(app_id="reelgate", image_url_mask="", image_url_logo=""))
    if not service.add(url):
        raise ReelgateError("it is no address that Apprise knows; for a plain JSON POST use notify.webhook")
    link = (message["report"] or "").replace("_", "%5F")  # escaped as Markdown, it would break in Google Chat
    body = f"{message['message'].translate(NO_MENTIONS)} {link}".strip()
    title = f"reelgate, {message['workspace']}: {message['event']}".translate(NO_MENTIONS)
    if not service.notify(body, title, body_format=apprise.NotifyFormat.TEXT):
        raise ReelgateError("the service refused the message or did not answer")


def _post(url: str, message: Message) -> None:
    """Apprise's json:// has fixed fields of its own, and cannot send the documented ones."""
    if not (response := httpx.post(url, json=message, timeout=10)).is_success:
        raise ReelgateError(f"status {response.status_code}")


def _through_block(slug: str, message: Message) -> None:
    from prefect.blocks.core import Block

    block: Any = Block.load(slug)
    with block.raise_on_failure():
        block.notify(message["text"], subject=f"reelgate: {message['event']}")
