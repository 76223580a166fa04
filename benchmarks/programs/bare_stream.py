"""The same methods in a loop written by hand."""

from benchmarks.programs.stream_work import Extracting, Filtering, Loading, Transforming, timed


def run() -> None:
    loader = Loading()
    transform, keep, load = Transforming().transform, Filtering().filter, loader.load
    for item in Extracting().extract():
        item = transform(item)
        if keep(item) is not None:
            load(item)
    loader.finalize()


if __name__ == "__main__":
    timed(run)
