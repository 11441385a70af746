import msgspec
import pytest

from citewell.sdk import Message, Request, ToolCall
from citewell.sdk.testing import PluginHost, RouteConformance
from citewell_llm_qwen_local import Settings, llm_routes, settings_page
from citewell_llm_qwen_local.settings import QWEN3_8_27B

HISTORY = [
    Message("user", "One"),
    Message("assistant", "Answer", reasoning="first"),
    Message("user", "Two"),
    Message("assistant", reasoning="second", tool_calls=(ToolCall("a", "search", "{}"),)),
    Message("tool", "Found", tool_call_id="a"),
]


def route_for(host=None, **section):
    return llm_routes(msgspec.convert(section, Settings), host or PluginHost())[0]


def options(model, **asked):
    body = route_for(models=[model]).body(Request(model["id"], HISTORY, **asked))
    return {name: body[name] for name in body.keys() - {"model", "messages", "stream", "stream_options"}}


class TestConformance(RouteConformance):
    def route(self, url, host):
        return route_for(host, baseURL=url, apiKeyEnv=self.KEY_NAME, models=[QWEN3_8_27B])


def test_dormant_without_models():
    assert (route_for().name, route_for().models) == ("qwen-local", [])


def test_a_models_budgets_beat_the_routes():
    plain, own = route_for(models=[{"id": "a"}, {"id": "b", "contextWindow": 4096, "maxTokens": 512}]).models
    assert (plain.context_window, plain.max_tokens, own.context_window, own.max_tokens) == (262_144, 32_768, 4096, 512)


def test_a_bare_model_leaves_everything_to_the_server():
    assert options({"id": "m"}) == {}


def test_the_preset():
    assert options(QWEN3_8_27B) == {"reasoning_effort": "xhigh", "temperature": 1.0, "top_p": 0.95, "top_k": 20}
    assert options(QWEN3_8_27B, effort="off") == {
        "reasoning_effort": "none",
        "chat_template_kwargs": {"enable_thinking": False},
        "temperature": 0.7,
        "top_p": 0.8,
        "top_k": 20,
        "presence_penalty": 1.5,
    }
    assert options(QWEN3_8_27B, temperature=0)["temperature"] == 0


def test_the_schema_offers_the_preset():
    assert msgspec.json.schema(Settings)["$defs"]["Settings"]["properties"]["models"]["x-presets"] == [QWEN3_8_27B]


@pytest.mark.parametrize(
    ("mode", "wire", "expected"),
    [
        ("chat-template-kwargs", None, {"chat_template_kwargs": {"enable_thinking": False}}),
        ("top-level", None, {"enable_thinking": False}),
        ("omit", "none", {"reasoning_effort": "none"}),
        ("omit", None, {}),
    ],
)
def test_off_modes(mode, wire, expected):
    model = {"id": "m", "reasoning": {"efforts": [{"id": "off", "wire": wire}], "offMode": mode}}
    assert options(model, effort="off") == expected
    assert options(model) == {}


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_reasoning_is_replayed_only_on_turns_without_calls(field):
    messages = route_for(models=[{"id": "m"}], reasoningField=field).body(Request("m", HISTORY))["messages"]
    assert messages[1] == {"role": "assistant", "content": "Answer", field: "first"}
    assert messages[3].keys() == {"role", "content", "tool_calls"}


def test_without_preserve_thinking_nothing_is_replayed():
    route = route_for(models=[QWEN3_8_27B | {"id": "m", "preserveThinking": False}])
    body = route.body(Request("m", HISTORY, effort="off"))
    assert body["chat_template_kwargs"] == {"preserve_thinking": False, "enable_thinking": False}
    assert "reasoning_content" not in body["messages"][1]


@pytest.mark.parametrize(
    ("models", "cause"),
    [
        ([{"id": "m"}, {"id": "m"}], "listed twice"),
        ([{"id": "m", "reasoning": {"efforts": [{"id": "off"}, {"id": "off"}]}}], "listed twice"),
        ([{"id": "m", "reasoning": {"efforts": [{"id": "low"}]}}], "needs a wire value"),
        ([{"id": "m", "reasoning": {"defaultEffort": "low"}}], "not one of the declared"),
    ],
)
def test_bad_settings_name_their_cause(models, cause):
    with pytest.raises(msgspec.ValidationError, match=cause):
        route_for(models=models)


def test_the_settings_page():
    page = settings_page()
    assert page.title == "Qwen 本地 (vLLM)" and page.script.parts[-2:] == ("page", "index.js")
