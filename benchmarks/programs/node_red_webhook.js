// The webhook on Node-RED, embedded, with nothing stored. The arguments are its flow and the port.
const { createServer } = require("node:http");
const { resolve } = require("node:path");
const express = require("express");
const RED = require("node-red");

const [flow, port] = process.argv.slice(2);
const app = express();
const server = createServer(app);

RED.init(server, {
  flowFile: resolve(flow),
  userDir: resolve("node-red-home"),
  httpAdminRoot: false,
  httpNodeRoot: "/",
  disableEditor: true,
  telemetry: { enabled: false, updateNotification: false },
  externalModules: { autoInstall: false, palette: { allowInstall: false }, modules: { allowInstall: false } },
  credentialSecret: false,
  logging: { console: { level: "warn" } },
  runtimeSyncDelivery: true,
});
RED.httpNode.disable("etag").disable("x-powered-by");
app.disable("x-powered-by").use(RED.httpNode);
// The route is there only once the flow has started.
RED.events.once("flows:started", () => server.listen(Number(port), "127.0.0.1"));
RED.start();
