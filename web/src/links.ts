/** The address of each page. They follow a "#", since the paths before it are the API's. */

export const links = {
  flows: "/",
  editor: (file: string) => `/edit/${file.split("/").map(inLink).join("/")}`,
  runs: "/runs",
  runsOf: (flow: string, status = "") => `/runs/${flow ? `of/${inLink(flow)}` : "all"}${status && `/${status}`}`,
  run: (id: string) => `/runs/${id}`,
  approvals: "/approvals",
  secrets: "/secrets",
};

// The router decodes all but the reserved characters, and `fromLink` the rest, so a "%" is decoded twice.
function inLink(name: string): string {
  return encodeURIComponent(name.replaceAll("%", "%25"));
}

export function fromLink(part: string): string {
  return part.replace(/%[0-7][\dA-F]/g, decodeURIComponent);
}
