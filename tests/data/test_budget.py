import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from levada.data.budget import Budget, memory_limit
from levada.data.work import Cancelled, Work
from levada.problems import Failure


@pytest.mark.parametrize(("text", "limit"), [("512MB", 512 * 10**6), (" 1.5 gib", 3 * 2**29), ("2G", 2 * 10**9)])
def test_the_limit_is_a_size(monkeypatch, text, limit):
    monkeypatch.setenv("LEVADA_MEMORY_LIMIT", text)
    assert memory_limit() == limit


@pytest.mark.parametrize("text", ["lots", "512", "-1GB", "1MB"])
def test_a_limit_that_is_no_workable_size_is_refused(monkeypatch, text):
    monkeypatch.setenv("LEVADA_MEMORY_LIMIT", text)
    with pytest.raises(Failure, match=f'LEVADA_MEMORY_LIMIT is "{text}"'):
        memory_limit()


def test_the_default_limit_leaves_half_the_memory(monkeypatch):
    monkeypatch.delenv("LEVADA_MEMORY_LIMIT", raising=False)
    assert memory_limit() <= os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2


def gets_a_place(budget, weight):
    """A cancelled step gives up as soon as it would have to wait."""

    def enter():
        with budget.place(weight):
            return True

    work = Work()
    work.cancel()
    try:
        return work.run(enter)
    except Cancelled:
        return False


@pytest.mark.parametrize(
    ("running", "next_in_line", "admitted"),
    [("heavy", "heavy", False), ("heavy", "light", True), ("light", "alone", False), ("alone", "light", False)],
)
def test_a_query_waits_only_for_those_that_it_does_not_fit_beside(running, next_in_line, admitted):
    budget = Budget(512 * 10**6)
    with budget.place(running):
        assert gets_a_place(budget, next_in_line) == admitted
    assert gets_a_place(budget, next_in_line)


def test_a_query_that_waits_gets_the_place_that_is_given_up():
    budget, order = Budget(512 * 10**6), []

    def second():
        with budget.place("heavy"):
            order.append("second")

    with ThreadPoolExecutor(1) as pool, budget.place("heavy"):
        pool.submit(second)
        order.append("first")
    assert order == ["first", "second"]
