"""Prometheus metrics.

BentoML's are switched off. They are labelled with the raw path, so every job and every mistyped address would add
series for good, even without the token. Ours are labelled with the route.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reelgate.serving.access import HEALTH
from reelgate.serving.uploads import QUEUES

SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ours: dict[str, Any] = {"namespace": "reelgate", "registry": self.registry}
        self.requests = Counter("requests", "Requests by route and status", ["route", "status"], **ours)
        self.seconds = Histogram("request_seconds", "Time to answer", ["route"], buckets=SECONDS, **ours)
        self.verdicts = Counter("verdicts", "Verdicts, and files that were unreadable", ["model", "verdict"], **ours)
        self.scores = Histogram("scores", "Scores", ["model"], buckets=[n / 10 for n in range(1, 11)], **ours)
        self.shadow = Counter("shadow", "Files that the shadow agreed on, or not, or skipped", ["outcome"], **ours)
        self.model = Gauge("model", "1 for the model in each role", ["role", "model"], **ours)
        self.problems = Gauge("problems", "Swaps that failed, and stores that cannot be reached", **ours)
        self.admitted = Gauge("admitted", "Uploads that are arriving, waiting or being scored", ["kind"], **ours)

    def set_status(self, models: Mapping[str, str | None], problems: Sequence[str]) -> None:
        self.problems.set(len(problems))
        self.model.clear()
        for role, version in models.items():
            if version:
                self.model.labels(role, version).set(1)


class MetricsMiddleware:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start" and (path := scope["path"]) not in HEALTH:
                # An upload may be refused before it is routed.
                route = path if path in QUEUES else getattr(scope.get("route"), "path", None) or "other"
                self.metrics.requests.labels(route, message["status"]).inc()
                self.metrics.seconds.labels(route).observe(time.perf_counter() - started)
            await send(message)

        await self.app(scope, receive, counted)
