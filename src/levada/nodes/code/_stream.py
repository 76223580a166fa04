"""What the six stream nodes share."""

import ast
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, ClassVar

from levada.node import Context, Data, Node, PositiveInt, PythonCode
from levada.streams.classes import StreamStep
from levada.streams.stage import Stage
from levada.workers import UserCode


class StreamNode(Node):
    kind: ClassVar[type[StreamStep]]

    code: PythonCode | None = None
    """Python that defines the class or a plain function."""
    import_path: str | None = None
    """The class or function, as `module:name`, from the flow's folder."""
    bucket_size: PositiveInt = 1000
    """The most items that it is handed, or asked for, at a time."""
    run_in_main_process: bool = True
    """If false, it runs in a worker process. So does every stream with a timeout."""

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        code, import_path = config.get("code"), config.get("import_path")
        if code is not None and import_path is not None:
            raise ValueError('takes "code" or "import_path", not both')
        UserCode.check(code, import_path, entry=None)
        if isinstance(code, str):
            cls._entry(code)

    @classmethod
    def _entry(cls, source: str) -> str:
        return _find_entry(source, cls.kind.__name__, cls.kind.method_name)

    def _stage(self, given: Any, context: Context) -> Stage:
        code = None
        if self.code is not None or self.import_path:
            entry = self._entry(self.code) if isinstance(self.code, str) else None
            code = UserCode.of(self.code, self.import_path, context.folder, entry)
        return Stage(self.kind, code, given, self.bucket_size, workers=int(not self.run_in_main_process))


class TakingNode(StreamNode):
    input_key: str | None = None
    """A key or an attribute of each item: the step works on that part."""

    def run(self, items: Data, context: Context) -> Stage:
        return self._stage(items, context)._replace(input_key=self.input_key)


class SpreadingNode(TakingNode):
    """It keeps nothing between items, so they may be shared among processes."""

    workers: PositiveInt = 1
    """With more than one, that many worker processes share the items, whose order is kept."""

    def run(self, items: Data, context: Context) -> Stage:
        stage = super().run(items, context)
        return stage._replace(workers=self.workers) if self.workers > 1 else stage


class TravellingNode(SpreadingNode):
    """Its worker processes are on the cluster, if the run has one. The ends of a stream stay with their files."""

    @classmethod
    def cluster_work(cls, config: Mapping[str, Any]) -> str | None:
        has_workers = config.get("workers", 1) != 1 or config.get("run_in_main_process", True) is not True
        return "its items go to its workers, bucket by bucket" if has_workers else None

    def run(self, items: Data, context: Context) -> Stage:
        stage = super().run(items, context)
        return stage._replace(is_remote=True) if stage.workers and context.cluster else stage


@lru_cache(maxsize=256)
def _find_entry(source: str, base_name: str, method: str | None) -> str:
    """The last class that has the method or the base; else the function named as the method, or `run`, or alone."""
    body = ast.parse(source).body
    for each in reversed(body):
        if isinstance(each, ast.ClassDef):
            bases = [ast.unparse(base).rpartition(".")[2] for base in each.bases]
            if base_name in bases or method in _functions(each.body):
                return each.name
    functions = _functions(body)
    for name in (method, "run", functions[0] if len(functions) == 1 else None):
        if name and name in functions:
            return name
    function = f' or a function "{method}"' if method else ""
    raise ValueError(f'needs "code" to define a subclass of {base_name}{function}')


def _functions(body: list[ast.stmt]) -> list[str]:
    return [each.name for each in body if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)]
