import random
from contextlib import suppress

import pytest

from citewell.models.breaker import Breaker
from citewell.sdk import ModelError


class Clock:
    now = 0

    def __call__(self):
        return self.now


def call(breaker, code=None):
    """Whether the call got through."""
    through = False
    with suppress(ModelError), breaker.call():
        through = True
        if code:
            raise ModelError(code, "failed")
    return through


def test_one_call_probes_and_its_outcome_decides():
    breaker = Breaker(clock := Clock())
    assert [call(breaker, "SERVER") for _ in range(6)] == [True] * 5 + [False]
    clock.now = 30
    assert call(breaker, "TIMEOUT") and breaker.state == "open"
    clock.now = 60
    with breaker.call():
        assert breaker.state == "half-open" and not call(breaker)
    assert breaker.state == "closed" and call(breaker)


def test_a_stopped_probe_lets_the_next_call_probe():
    breaker = Breaker(clock := Clock())
    for _ in range(5):
        call(breaker, "SERVER")
    clock.now = 30
    with pytest.raises(KeyboardInterrupt), breaker.call():
        raise KeyboardInterrupt
    assert call(breaker) and breaker.state == "closed"


@pytest.mark.parametrize("seed", range(50))
def test_it_opens_on_five_in_a_row_or_half_of_twenty(seed):
    rng, breaker, failures = random.Random(seed), Breaker(Clock()), []
    while breaker.state == "closed":
        code = rng.choice([None, "AUTH", "INVALID_REQUEST", "SERVER", "TRANSPORT"])
        assert call(breaker, code)
        failures.append(code in ("SERVER", "TRANSPORT"))
        assert (breaker.state == "open") == (failures[-5:] == [True] * 5 or sum(failures[-20:]) >= 10)
