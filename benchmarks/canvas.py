"""How soon the canvas opens a flow of 200 steps, and how smoothly it drags one: `python -m benchmarks.canvas`."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

from playwright.sync_api import Page, sync_playwright

STEPS = 200
CHAINS = 10
RUNS = 3

# Both are timed in the page, so that the driver's own delays are left out.
OPENED = """steps => new Promise(done => {
    const look = () => document.querySelectorAll(".react-flow__edge").length >= steps
        ? requestAnimationFrame(() => done(performance.now())) : requestAnimationFrame(look);
    look();
})"""
DRAGGED = """async card => {
    const {x, y} = card.getBoundingClientRect(), frames = [];
    const send = (type, by) => card.dispatchEvent(new MouseEvent(type, {
        bubbles: true, view: window, clientX: x + 20 + by, clientY: y + 10 + by,
    }));
    send("mousedown", 0);
    for (let by = 0, last = await new Promise(requestAnimationFrame); by < 240; by += 2) {
        send("mousemove", by);
        const now = await new Promise(requestAnimationFrame);
        frames.push(now - last);
        last = now;
    }
    send("mouseup", 240);
    if (card.getBoundingClientRect().x < x + 200) throw new Error("the step did not move");
    return frames;
}"""


@contextmanager
def served(folder: Path) -> Iterator[str]:
    """Gives the address that signs in."""
    steps = {
        f"s{at}": {"type": "noop", "from": f"s{at - CHAINS}" if at >= CHAINS else "trigger"} for at in range(STEPS)
    }
    (folder / "large.json").write_text(json.dumps({"steps": steps}))
    command = [sys.executable, "-m", "levada", "serve", str(folder), "--port", "0"]
    env = os.environ | {"LEVADA_HOME": str(folder / ".home")}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            yield next(found[1] for line in server.stdout or () if (found := re.search(r"Sign in: (\S+)", line)))
        finally:
            server.terminate()


def measure(page: Page, sign_in: str) -> dict[str, float]:
    """In milliseconds. The processor time of the page's thread changes little on a busy machine."""
    page.request.get(sign_in, max_redirects=0)
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy() -> float:
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return next(1000 * float(metric["value"]) for metric in metrics if metric["name"] == "TaskDuration")

    page.goto("/".join(sign_in.split("/")[:3]) + "/#/edit/large.json", wait_until="commit")
    opened, opening = page.evaluate(OPENED, STEPS), busy()
    frames = page.locator('[data-step="s12"]').evaluate(DRAGGED)
    return {
        "Opens, with nothing cached": opened,
        "Processor time to open": opening,
        "A frame of a drag": median(frames),
        "A frame of a drag, 95th percentile": quantiles(frames, n=20)[-1],
        "Processor time for a frame": (busy() - opening) / len(frames),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, served(Path(folder)) as sign_in, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        results = []
        for _ in range(RUNS):
            with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
                results.append(measure(context.new_page(), sign_in))
    for name in results[0]:
        print(f"{name}: {median(result[name] for result in results):.0f} ms")


if __name__ == "__main__":
    main()
