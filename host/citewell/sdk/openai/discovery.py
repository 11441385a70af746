"""The models that a server lists, with their capacity wherever that server puts it."""

from msgspec import Struct

from citewell.sdk.llm import DiscoveredModel
from citewell.sdk.openai.endpoint import Endpoint

SECONDS = 10


class _Meta(Struct):
    n_ctx: object = None


class _Listed(Struct):
    id: str
    max_model_len: object = None  # vLLM, SGLang
    context_window: object = None  # DeepSeek
    context_length: object = None  # relays
    meta: _Meta | None = None  # llama.cpp

    @property
    def capacity(self) -> int | None:
        stated = (self.max_model_len, self.context_window, self.context_length, self.meta and self.meta.n_ctx)
        return next((tokens for tokens in stated if type(tokens) is int and tokens > 0), None)


class _Listing(Struct):
    data: list[_Listed] | None
    """Null from an Ollama that has no models yet."""


async def discover_models(endpoint: Endpoint) -> list[DiscoveredModel]:
    listing = await endpoint.fetch("/models", None, _Listing, SECONDS)
    return list({model.id: DiscoveredModel(model.id, model.capacity) for model in listing.data or ()}.values())
