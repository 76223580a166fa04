"""A loop with a CPU-bound body, on a Dask cluster with the given number of workers."""

import sys

ITEMS = 200
EXPECTED = sum(range(ITEMS)) + ITEMS * 2_100_000


def main() -> None:
    from distributed import LocalCluster

    import levada
    from benchmarks.programs.stopwatch import stopwatch
    from levada.cluster.calls import close_clusters

    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=int(sys.argv[1]), threads_per_worker=1, **on_loopback) as cluster:  # type: ignore[no-untyped-call]
        flow = levada.load("grind.yaml")
        flow.run(list(range(16)), cluster=cluster.scheduler_address).raise_for_status()
        with stopwatch() as printed:
            printed["output"] = flow.run(list(range(ITEMS)), cluster=cluster.scheduler_address).output
        close_clusters()


if __name__ == "__main__":
    main()
