"""The BentoML service."""

import os

import bentoml

from reelgate.serving.access import Access
from reelgate.serving.api import make_app
from reelgate.serving.runtime import Runtime
from reelgate.serving.settings import TOKEN, Setup

runtime = Runtime(Setup.find())
DAY = 86_400


# One process takes the requests, and the runtime's workers score them within limits of its own. BentoML's metrics
# and access log would grow with every path that anyone asks for.
@bentoml.service(
    name="reelgate",
    workers=1,
    traffic={"timeout": DAY},
    metrics={"enabled": False},
    logging={"access": {"enabled": False}},
)
@bentoml.asgi_app(make_app(runtime), path="/")
class Service:
    def __init__(self) -> None:
        runtime.start()

    def __is_ready__(self) -> bool:
        return bool(runtime.production.version)

    @bentoml.on_shutdown
    def stop(self) -> None:
        runtime.stop()


Service.add_asgi_middleware(Access, token=os.environ.get(TOKEN, "").strip(), hosts=runtime.settings.hosts)  # type: ignore[attr-defined]
