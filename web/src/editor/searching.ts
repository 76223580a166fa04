import type { NodeEntry } from "../api/nodes";

type Searched = Pick<NodeEntry, "type" | "category" | "summary" | "description">;

/** The nodes that have every word: those with the words in their types first, then in their summaries. */
export function search<T extends Searched>(nodes: T[], query: string): T[] {
  const words = query
    .toLowerCase()
    .split(/[\s_]+/)
    .filter(Boolean);
  function distance({ type, category, summary, description }: T): number {
    const parts = type.toLowerCase().split(/[_.]/);
    const texts = [type, `${summary} ${category}`, description].map((text) => text.toLowerCase());
    const ranks = words.map((word) =>
      [parts.includes(word), ...texts.map((text) => text.includes(word))].indexOf(true),
    );
    return ranks.includes(-1) ? Infinity : ranks.reduce((sum, rank) => sum + rank, parts.length / 100);
  }
  if (!words.length) return nodes;
  return nodes
    .map((node) => ({ node, distance: distance(node) }))
    .filter(({ distance }) => distance < Infinity)
    .sort((one, other) => one.distance - other.distance)
    .map(({ node }) => node);
}
