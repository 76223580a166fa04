import pytest


def test_lists_and_tables_agree(draws, assert_kinds_agree):
    for _ in range(8):
        config = {"count": draws.choice([None, 0, 1, 5, 10**30]), "offset": draws.choice([0, 0, 3, 10**30])}
        assert_kinds_agree("limit", config, draws.rows(a=draws.kind()))


@pytest.mark.parametrize(
    ("config", "kept"),
    [({"count": 2}, [0, 1]), ({"count": 0}, []), ({"offset": 3}, [3, 4]), ({"offset": 4, "count": 9}, [4])],
)
def test_keeps_the_stretch_that_is_asked_for(out_of, kind, config, kept):
    assert out_of("limit", config, kind([{"n": n} for n in range(5)])) == [{"n": n} for n in kept]
