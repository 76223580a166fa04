"""cupyd, with its defaults; or, given a bucket size, with that and all in the main process."""

import sys

from cupyd import ETL, Extractor, Filter, Loader, Transformer

from benchmarks.programs.stream_work import Extracting, Filtering, Loading, Transforming, timed


class Extract(Extracting, Extractor): ...


class Transform(Transforming, Transformer): ...


class Keep(Filtering, Filter): ...


class Load(Loading, Loader): ...


if __name__ == "__main__":
    extract, transform, keep, load = Extract(), Transform(), Keep(), Load()
    if sys.argv[1:]:
        extract.configuration.bucket_size = int(sys.argv[1])
        for node in (extract, transform, keep, load):
            node.configuration.run_in_main_process = True
        for node in (keep, load):
            node.configuration.disable_safe_copy = True
    extract >> transform >> keep >> load
    timed(lambda: ETL(extract).run(show_progress=False, verbose=False))
