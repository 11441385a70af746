"""A test kit for plugins: a scripted model, over HTTP or in process, and a host to hand to hooks."""

from citewell.sdk.testing.answer import Answer
from citewell.sdk.testing.host import PluginHost
from citewell.sdk.testing.route import ScriptedRoute, collect
from citewell.sdk.testing.server import Received, ScriptedServer

__all__ = ["Answer", "PluginHost", "Received", "ScriptedRoute", "ScriptedServer", "collect"]
