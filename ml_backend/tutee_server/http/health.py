"""Routes for probes and monitors."""

from flask import Blueprint, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from tutee.core.data import Json
from tutee.projects.jobs.dispatch import ROUNDS
from tutee.store.database import StoreError
from tutee.store.heartbeats import alive
from tutee_server.http.context import context
from tutee_server.http.metrics import StoreCollector

routes = Blueprint("health", __name__)


@routes.get("/health")
def health() -> Json:
    return {"status": "UP"}


@routes.get("/ready")
def ready() -> tuple[Json, int]:
    checks = {"store": True, "broker": context().jobs.reaches_broker(), "worker": False}
    try:
        with context().runtime.store.session() as db:
            checks["worker"] = alive(db)[ROUNDS] > 0
    except StoreError:
        checks["store"] = False
    return checks, 200 if all(checks.values()) else 503


@routes.get("/metrics")
def metrics() -> Response:
    return Response(generate_latest(StoreCollector(context().runtime)), content_type=CONTENT_TYPE_LATEST)
