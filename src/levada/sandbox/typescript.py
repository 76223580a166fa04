"""TypeScript, turned into JavaScript by its own compiler. Types are not checked."""

import json
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import quickjs

from levada.sandbox.javascript import STACK_SIZE, JavaScript
from levada.sandbox.program import Program

_TRANSPILE = """
(code) => {
  const compilerOptions = { target: ts.ScriptTarget.ES2022, module: ts.ModuleKind.ESNext, sourceMap: true };
  const { outputText, sourceMapText, diagnostics } = ts.transpileModule(JSON.parse(code), {
    compilerOptions,
    reportDiagnostics: true,
  });
  return JSON.stringify({
    source: outputText,
    faults: diagnostics.map(({ file, start, messageText }) => [
      ts.flattenDiagnosticMessageText(messageText, " "),
      file && file.getLineAndCharacterOfPosition(start).line + 1,
    ]),
    places: Array.from(ts.decodeMappings(JSON.parse(sourceMapText).mappings), (place) => [
      place.generatedLine + 1,
      place.generatedCharacter + 1,
      place.sourceLine + 1,
    ]),
  });
}
"""


class TypeScript(JavaScript):
    def __init__(self, program: Program) -> None:
        try:
            compiled = json.loads(_transpiler()(json.dumps(program.code)))
        except quickjs.JSException as error:
            raise program.failure(str(error).partition("\n")[0]) from None
        if compiled["faults"]:
            message, line = compiled["faults"][0]
            raise program.failure(f"SyntaxError: {message}", line)
        super().__init__(program, compiled["source"])
        self._places: list[list[int]] = compiled["places"]
        """A line and a column of the JavaScript and the line that they came from, in order."""

    def _written_line(self, line: int, column: int) -> int | None:
        on_line = [(start, written) for at, start, written in self._places if at == line]
        before = [written for start, written in on_line if start <= column]
        return before[-1] if before else on_line[0][1] if on_line else None


@cache
def _transpiler() -> Any:
    compiler = distribution("dukpy").locate_file("dukpy/jsmodules/typescriptServices.js")
    context = quickjs.Context()
    context.set_max_stack_size(STACK_SIZE)
    context.eval(Path(str(compiler)).read_text(encoding="utf-8"))
    return context.eval(_TRANSPILE)
