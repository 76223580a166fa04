import gc
import tracemalloc

import pytest
from in_process import on_a_loop, serving, until

SIZE = 2_000_000


@pytest.mark.parametrize(
    ("step", "status"),
    [
        ("{type: noop, from: trigger}", "succeeded"),
        ('{type: set, config: {values: {x: "{{ trigger.absent }}"}}}', "failed"),
    ],
)
@on_a_loop
async def test_a_run_that_has_ended_gives_its_memory_back_without_the_collector(tmp_path, step, status):
    async with serving(tmp_path, f"steps: {{only: {step}}}") as service:
        gc.disable()
        tracemalloc.start()
        try:
            for _ in range(5):
                run_id = await service.start({"text": "x" * SIZE})
                await until(lambda: not service.engine.active)
            held, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
            gc.enable()
        assert service.row(run_id).status == status
    assert held < 2 * SIZE
