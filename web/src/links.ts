/** The address of each page. They follow a "#", since the paths before it are the API's. */

export const links = {
  flows: "/",
  editor: (file: string) => `/edit/${file.split("/").map(encodeURIComponent).join("/")}`,
  runs: "/runs",
  runsOf: (flow: string) => `/runs/of/${encodeURIComponent(flow)}`,
  run: (id: string) => `/runs/${id}`,
  approvals: "/approvals",
  secrets: "/secrets",
};
