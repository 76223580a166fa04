import levada
import levada.node


def test_the_public_names():
    assert levada.__all__ == [
        *("Bulker", "DeBulker", "Extractor", "Failure", "Filter", "Flow", "Invalid", "Loader", "NodeResult"),
        *("Problem", "Run", "RunError", "RunFailed", "Step", "Table", "Transformer"),
        *("approve", "aresume", "cancel", "get_run", "load", "nodes", "resume", "run_node", "step"),
    ]
    assert all(hasattr(module, name) for module in (levada, levada.node) for name in module.__all__)
