# The warmest reading of each sensor, from a flow written in Python.
# Needs nothing. Try `levada run readings.py --input '{"limit": 10}'`, or `python readings.py`.

from levada import Flow, nodes
from levada.node import Record, node

FAULTY = 999


def celsius(record: Record) -> float:
    return round((record["fahrenheit"] - 32) / 1.8, 1)


@node(effect="pure")
def too_warm(sensors: list[Record], *, limit: float) -> list[str]:
    """Name the sensors that have been above a limit."""
    return [each["sensor"] for each in sensors if each["warmest"] > limit]


sound = nodes.data_filter("sound", condition=f"record.fahrenheit != {FAULTY}")
warmest = nodes.aggregator(
    "warmest", group_by="sensor", aggregations=[{"field": "celsius", "function": "max", "alias": "warmest"}]
)

flow = Flow(
    nodes.file_reader(path="readings.csv")
    >> sound
    >> nodes.column_mapper(mappings=[{"target": "celsius", "expression": celsius}])
    >> warmest
    >> too_warm(limit="{{ trigger.limit }}"),
    input={"type": "object", "properties": {"limit": {"type": "number", "default": 12}}},
    output={"too_warm": "{{ too_warm }}", "warmest": warmest, "faulty": sound["unmatched"]},
    tests=[
        {
            "name": "a faulty reading warms no freezer",
            "input": {"limit": 0},
            "expect": {
                "output": {
                    "too_warm": ["cellar"],
                    "warmest": [{"sensor": "cellar", "warmest": 14}, {"sensor": "freezer", "warmest": -5}],
                    "faulty": [{"sensor": "freezer", "fahrenheit": FAULTY}],
                }
            },
        }
    ],
)

if __name__ == "__main__":
    print(flow.run({}).raise_for_status().output["too_warm"])
