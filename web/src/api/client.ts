import useSWR, { type SWRConfiguration } from "swr";
import { parse } from "./json";

export class Refusal extends Error {
  constructor(
    /** 0 if the server could not be reached. */
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** Throws a `Refusal`. The browser's cookie is the credential. */
export async function call<T>(method: string, path: string, body?: unknown, signal?: AbortSignal): Promise<T> {
  const sent = body === undefined ? undefined : JSON.stringify(body);
  const response = await fetch(path, { method, body: sent, signal }).catch((error: unknown) => {
    throw signal?.aborted ? error : new Refusal(0, "unreachable", "The server cannot be reached. Is it still running?");
  });
  const text = await response.text();
  if (response.ok) return (text ? parse(text) : undefined) as T;
  const isOurs = response.headers.get("content-type")?.includes("json");
  const { error } = (isOurs ? parse(text) : {}) as { error?: { code: string; message: string } };
  throw new Refusal(response.status, error?.code ?? "unavailable", error?.message ?? response.statusText);
}

/** What a GET gives, shared by all that ask for it. A null path asks nothing. */
export function useGet<T>(path: string | null, options?: SWRConfiguration<T, Refusal>) {
  return useSWR<T, Refusal>(path, (key: string) => call<T>("GET", key), options);
}

/** A path with slashes in it, such as a file's or a step's, as part of a URL. */
export function inUrl(path: string): string {
  return path.split("/").map(encodeURIComponent).join("/");
}
