import levada
import levada.node


def test_the_public_names():
    assert levada.__all__ == [
        *("Failure", "Flow", "Invalid", "NodeResult", "Problem", "Run", "RunError", "RunFailed", "Table"),
        *("approve", "aresume", "cancel", "get_run", "load", "resume", "run_node"),
    ]
    assert all(hasattr(module, name) for module in (levada, levada.node) for name in module.__all__)
