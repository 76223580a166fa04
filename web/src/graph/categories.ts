import { Braces, FileText, GitFork, type LucideIcon, Plug, Puzzle, Sparkles, Table2 } from "lucide-react";

export interface Category {
  title: string;
  icon: LucideIcon;
  /** A CSS colour, for both themes. */
  colour: string;
}

const CATEGORIES = new Map<string, Category>([
  ["control", { title: "Control", icon: GitFork, colour: "light-dark(#b45f06, #f0ab5c)" }],
  ["data", { title: "Data", icon: Table2, colour: "light-dark(#2563c9, #7fb0ff)" }],
  ["files", { title: "Files", icon: FileText, colour: "light-dark(#3d7d1f, #90cf6d)" }],
  ["code", { title: "Code", icon: Braces, colour: "light-dark(#b8336a, #f48fb5)" }],
  ["connectors", { title: "Connectors", icon: Plug, colour: "light-dark(#087a96, #5cc8e3)" }],
  ["ai", { title: "AI", icon: Sparkles, colour: "light-dark(#7444d1, #b9a0fb)" }],
]);

/** Packages and users' nodes name categories of their own. */
export function categoryOf(name: string): Category {
  const title = name.charAt(0).toUpperCase() + name.slice(1);
  return CATEGORIES.get(name) ?? { title, icon: Puzzle, colour: "light-dark(#56636f, #a9b4bf)" };
}
