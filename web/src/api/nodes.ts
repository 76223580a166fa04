import { useMemo } from "react";
import { useGet } from "./client";
import type { Json } from "./json";

export interface Schema {
  type?: string;
  format?: string;
  title?: string;
  description?: string;
  default?: Json;
  enum?: Json[];
  minimum?: number;
  maximum?: number;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
  [extension: `x-${string}`]: Json | undefined;
}

export interface NodeEntry {
  type: string;
  category: string;
  effect: "pure" | "read" | "write";
  summary: string;
  description: string;
  inputs: { name: string; takes: string; required: boolean }[];
  ports: { name: string; description: string }[];
  settings: Schema;
  reconfigures?: boolean;
}

/** Every node, by type. Empty until they have come. */
export function useNodes(): Map<string, NodeEntry> {
  const { data } = useGet<NodeEntry[]>("/nodes/registry", { revalidateOnFocus: false });
  return useMemo(() => new Map(data?.map((node) => [node.type, node])), [data]);
}
