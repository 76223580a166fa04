"""librdkafka's mock cluster, as a program. Each line of input calls one of its functions, and gets a line back."""

import ctypes
import json
import sys
from pathlib import Path

import confluent_kafka

(path,) = (Path(confluent_kafka.__file__).parent.parent / "confluent_kafka.libs").glob("librdkafka*")
library = ctypes.CDLL(str(path))


def call(name, *arguments, gives=ctypes.c_int):
    function = getattr(library, f"rd_kafka_{name}")
    function.restype = gives
    return function(*(each.encode() if isinstance(each, str) else each for each in arguments))


client = ctypes.c_void_p(call("new", 0, None, None, ctypes.c_size_t(0), gives=ctypes.c_void_p))
cluster = ctypes.c_void_p(call("mock_cluster_new", client, 1, gives=ctypes.c_void_p))
print(call("mock_cluster_bootstraps", cluster, gives=ctypes.c_char_p).decode(), flush=True)
for line in sys.stdin:
    name, *arguments = json.loads(line)
    print(call(f"mock_{name}", cluster, *arguments), flush=True)
