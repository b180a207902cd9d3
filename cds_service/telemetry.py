"""Logs and metrics. They hold routes, counts and timings: never an id, a value, a token or a FHIR address."""

import json
import logging
import os
import time
import traceback
from pathlib import Path

from flask import Flask, Response, g, request
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    REGISTRY,
    CollectorRegistry,
    Counter,
    Histogram,
    generate_latest,
    multiprocess,
)

from fhir_mappers import times

log = logging.getLogger("heartcard")

_SECONDS = Histogram(
    "heartcard_request_seconds",
    "Time to answer a request",
    ["route", "hook", "status"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8),
)
_CARDS = Counter("heartcard_cards", "Cards shown", ["hook", "indicator"])
_GAPS = Counter("heartcard_failed_searches", "FHIR searches that did not return everything", ["search"])


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": times.iso(record.created), "level": record.levelname.lower()}
        if record.name == log.name:
            line |= {"event": record.getMessage(), **getattr(record, "fields", {})}
        else:
            # A library fills its message with whatever it was handling, so only the template is kept.
            line |= {"logger": record.name, "event": str(record.msg) if record.args else record.funcName}
        if record.exc_info and record.exc_info[1]:
            frames = traceback.extract_tb(record.exc_info[2])
            line["error"] = type(record.exc_info[1]).__name__  # its text may quote the chart
            line["at"] = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames[:-9:-1])
        return json.dumps(line)


def log_as_json(level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    log.setLevel(level)


def count_failed_search(search: str) -> None:
    _GAPS.labels(search).inc()


def observe(app: Flask) -> None:
    @app.before_request
    def start() -> None:
        g.started = time.perf_counter()

    @app.after_request
    def finish(response: Response) -> Response:
        seconds = time.perf_counter() - g.get("started", time.perf_counter())
        route, hook = request.url_rule.rule if request.url_rule else "unknown", g.get("hook", "")
        _SECONDS.labels(route, hook, response.status_code).observe(seconds)
        for indicator in g.get("cards", ()):
            _CARDS.labels(hook, indicator).inc()
        if route not in ("/health", "/metrics"):
            fields = {"route": route, "status": response.status_code, "ms": round(1000 * seconds, 1)}
            fields |= {name: value for name in ("hook", "ehr", "cards", "cause") if (value := g.get(name))}
            log.info("request", extra={"fields": fields})
        return response

    @app.get("/metrics")
    def metrics() -> Response:
        registry = REGISTRY
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            multiprocess.MultiProcessCollector(registry := CollectorRegistry())
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
