/** The positions in a step's path within a run, such as `each/3/send`. */

export function positionsIn(path: string): number[] {
  return path
    .split("/")
    .filter((_, at) => at % 2 === 1)
    .map(Number);
}

export function atPositions(path: string, positions: number[]): string {
  return path
    .split("/")
    .map((part, at) => (at % 2 === 1 ? (positions[(at - 1) / 2] ?? part) : part))
    .join("/");
}

export function withoutPositions(path: string): string {
  return path.replace(/^on_failure\.\d+\./, "on_failure/").replace(/\/\d+\//g, "/");
}
