import re
import subprocess
import sys
from pathlib import Path


def test_every_parser_gives_a_result_or_a_clear_error():
    command = [sys.executable, "-m", "fuzz", "--seed", "1", "--inputs", "200"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stdout + done.stderr
    counts = re.findall(r"(\d+) accepted, (\d+) refused, 0 faults", done.stdout)
    assert [int(accepted) + int(refused) for accepted, refused in counts] == [200] * 5
    assert all(int(accepted) >= 10 for accepted, _ in counts)
