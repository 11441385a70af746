"""A test kit for plugins: a scripted model, over HTTP or in process, and a host to hand to hooks."""

from citewell.sdk.testing.answer import Answer
from citewell.sdk.testing.conformance import RouteConformance, check_events
from citewell.sdk.testing.host import PluginHost, ScriptedContext
from citewell.sdk.testing.route import ScriptedRoute, collect
from citewell.sdk.testing.server import Received, ScriptedServer

__all__ = [
    "Answer",
    "PluginHost",
    "Received",
    "RouteConformance",
    "ScriptedContext",
    "ScriptedRoute",
    "ScriptedServer",
    "check_events",
    "collect",
]
