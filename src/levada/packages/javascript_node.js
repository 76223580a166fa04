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
  let node, hasSent, returner;
  // An arrow function returns whatever its last expression gives, so counts, sets and the like are let pass.
  const isData = (value) => typeof value === "string" || [Array, Object, Uint8Array].includes(value?.constructor);

  return async ([name, ...given], utils) => {
    if (name === "start") {
      if (!NAMES.some((each) => holders[each])) throw `it defines none of the functions ${NAMES.join(", ")}`;
      for (const [near, meant] of Object.entries(given[1])) {
        if (holderOf(near) && !holders[meant]) throw `nothing calls "${near}"; did you mean "${meant}"?`;
      }
      node = {
        ...given[0],
        settings: {},
        state: {},
        utils,
        log: console.log,
        send(port, data) {
          utils["node.send"](port, data);
          hasSent = true;
        },
        changeSettings: (changes) => void utils["node.changeSettings"](changes),
      };
      return;
    }
    if (name === "settings") node.settings = given.pop();
    const result = await holders[name]?.[name](node, ...given);
    if (result?.[Symbol.toStringTag]?.endsWith("Generator")) throw `${name} cannot yield; call node.send(port, data)`;
    if (name !== "settings" && name !== "input" && isData(result)) returner = name;
    if (name === "finish" && returner && !hasSent) {
      throw `${returner} returned a value, but nothing was sent; call node.send(port, data)`;
    }
  };
};
