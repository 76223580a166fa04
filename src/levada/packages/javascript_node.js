// Runs before a package's module: it makes `node`, and hands each event to the module's function for it.
// `javascript_module.py` is the other side.
"use strict";
// A value is refused many of our frames below the line that sent it.
Error.stackTraceLimit = 64;
globalThis.$serve = (...places) => {
  delete globalThis.$serve;
  const NAMES = ["settings", "input", "batch", "end", "finish"];
  const holderOf = (name) => places.find((place) => typeof place?.[name] === "function");
  const holders = Object.fromEntries(NAMES.map((name) => [name, holderOf(name)]));
  let node;

  return async ([name, ...given], utils) => {
    if (name === "start") {
      if (!NAMES.some((each) => holders[each])) throw `it defines none of the functions ${NAMES.join(", ")}`;
      node = {
        ...given[0],
        settings: {},
        state: {},
        utils,
        log: console.log,
        send: (port, data) => void utils["node.send"](port, data),
        changeSettings: (changes) => void utils["node.changeSettings"](changes),
      };
      return;
    }
    if (name === "settings") node.settings = given.pop();
    await holders[name]?.[name](node, ...given);
  };
};
