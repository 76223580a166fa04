"""Flow tests: the real engine, with mocks, a virtual clock and a throw-away store."""

from levada.testing.cases import Case, flow_tests, run_flow

__all__ = ["Case", "flow_tests", "run_flow"]
