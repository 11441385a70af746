"""What Prometheus can ask of this process. Nothing here is touched for a token."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, metrics

metrics.disable_created_metrics()  # type: ignore[no-untyped-call]
REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)
SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160)


def _histogram(name: str, meaning: str, *labels: str) -> Histogram:
    return Histogram(f"citewell_{name}_seconds", meaning, labels, registry=REGISTRY, buckets=SECONDS)


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(f"citewell_{name}", meaning, labels, registry=REGISTRY)


def _gauge(name: str, meaning: str, *labels: str) -> Gauge:
    return Gauge(f"citewell_{name}", meaning, labels, registry=REGISTRY)


requests = _counter("http_requests", "HTTP requests", "status")
turns = _counter("turns", "Turns that have ended", "model", "status")
tokens = _counter("tokens", "Tokens that turns have used", "model", "kind")
first_token = _histogram("first_token", "From a stored question to the first token that is shown", "model")
tool_time = _histogram("tool", "One call of a tool", "tool", "status")
running = _gauge("generations_running", "Answers that are being written")
tasks = _gauge("tasks", "Tasks on the event loop")
breakers = _gauge("breaker_state", "1 for the state that a route's breaker is in", "route", "state")
