import tracemalloc

from levada.data.items import MOST_BYTES_IN_MEMORY, Collector
from levada.data.work import Work

MEGABYTE = 1 << 20


def test_a_few_large_items_are_gathered_and_read_in_flat_memory():
    collector = Collector(Work(), lambda data: False)
    tracemalloc.start()
    try:
        for number in range(100):
            collector.append(bytes([number]) * MEGABYTE, MEGABYTE)
        firsts = [item[0] for item in collector.finish()]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert firsts == list(range(100))
    assert peak < 5 * MOST_BYTES_IN_MEMORY
