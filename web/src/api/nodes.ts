import useSWR from "swr";
import { call } from "./client";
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

const REGISTRY = "/nodes/registry";
const NONE = new Map<string, NodeEntry>();
let asking: Promise<Map<string, NodeEntry>> | undefined;

/** A server's first answer takes a moment, so those who ask meanwhile share it. */
export function loadNodes(): Promise<Map<string, NodeEntry>> {
  return (asking ??= call<NodeEntry[]>("GET", REGISTRY)
    .then((nodes) => new Map(nodes.map((node) => [node.type, node])))
    .finally(() => (asking = undefined)));
}

/** Every node, by type. Empty until they have come. */
export function useNodes(): Map<string, NodeEntry> {
  return useSWR(REGISTRY, loadNodes, { revalidateOnFocus: false, compare: isAlike }).data ?? NONE;
}

function isAlike(one = NONE, other = NONE): boolean {
  return one === other || JSON.stringify([...one]) === JSON.stringify([...other]);
}
