from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.models.prompt import Evidence, Prompt
from citewell.sdk import Message, estimate_messages

sizes = st.lists(st.integers(1, 2000), max_size=6)


@settings(derandomize=True, deadline=None)
@given(sizes, st.lists(sizes, max_size=3), st.integers(0, 10_000))
def test_fitting_keeps_the_rules_the_question_the_newest_history_and_the_best_passages(earlier, searches, budget):
    history = [[Message("user", f"{n}"), Message("assistant", "答" * size)] for n, size in enumerate(earlier)]
    results = [
        Evidence("", {10 * at + n: f"[{10 * at + n}] " + "文" * size for n, size in enumerate(found)}, tool_call_id="c")
        for at, found in enumerate(searches)
    ]
    question = Message("user", "question")
    fitted = Prompt("rules", history, [question, *results]).fit(budget)

    rules, *kept = fitted.messages[: -1 - len(results)]
    turn = fitted.messages[-1 - len(results) :]
    assert (rules.text, turn[0]) == ("rules", question)
    assert kept == [message for pair in history for message in pair][2 * len(history) - len(kept) :]
    assert fitted.tokens == estimate_messages(fitted.messages) <= max(budget, 450)
    text = "".join(message.text for message in turn)
    for result in results:
        present = [number in fitted.given for number in result.passages]
        assert present == [f"[{number}]" in text for number in result.passages] == sorted(present, reverse=True)
        assert all(present) or (present[0] and not kept)


def test_a_rounds_reasoning_goes_before_any_passage():
    evidence = Evidence("", {1: "[1] first", 2: "[2] second"}, tool_call_id="call")
    prompt = Prompt("rules", [], [Message("user", "why?"), Message("assistant", reasoning="想" * 2000), evidence])
    assert prompt.fit(3000).messages[2].reasoning
    fitted = prompt.fit(1000)
    assert fitted.given == {1, 2} and fitted.tokens <= 1000
