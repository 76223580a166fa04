"""An item stream with Levada's defaults; or, given a number of workers, with a CPU-bound transformer on those."""

import sys

from benchmarks.programs.stream_work import HEAVY_ITEMS, Extracting, Filtering, Grinding, Loading, Transforming, timed
from levada import Extractor, Filter, Flow, Loader, Transformer


class Extract(Extracting, Extractor): ...


class Transform(Transforming, Transformer): ...


class Grind(Grinding, Transformer): ...


class Keep(Filtering, Filter): ...


class Load(Loading, Loader): ...


if __name__ == "__main__":
    extract = Extract()
    transform: Transformer = Transform()
    if sys.argv[1:]:
        extract.count = HEAVY_ITEMS
        transform = Grind(run_in_main_process=False, workers=int(sys.argv[1]))
    flow = Flow(extract >> transform >> Keep() >> Load())
    timed(lambda: flow.run().raise_for_status())
