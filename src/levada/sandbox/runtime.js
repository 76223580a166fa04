// Runs in each fresh context before the user's module. `wire.py` is the other side of `encode` and `decode`.
(() => {
  "use strict";
  const { $log: log, $call: call, $nesting: MAX_NESTING } = globalThis;
  for (const name of ["$log", "$call", "$nesting"]) delete globalThis[name];
  const MARK = "\x01";
  const WIRE = Symbol();

  class Decimal extends Number {
    toString() { return this[WIRE].slice(2); }
    toJSON() { return this.toString(); }
  }

  class TimeOfDay extends String {}

  // It goes back as it came, with its zone and microseconds, unless a setter has moved it.
  class Moment extends Date {
    get isUnmoved() { return parseInt(this[WIRE].slice(2)) === this.getTime(); }
    toString() { return this.isUnmoved ? this[WIRE].split(" ")[1] : this.toISOString(); }
    toJSON() { return this.toString(); }
  }

  // JavaScript has one kind of number, so the places that held floats such as 2.0 are remembered.
  const wholeFloats = new WeakMap();

  function unmarked(key, value) {
    if (typeof value !== "string" || value[0] !== MARK) return value;
    const text = value.slice(2);
    const exact = (object) => Object.defineProperty(object, WIRE, { value });
    switch (value[1]) {
      case "s": return text;
      case "i": return text[0] === "-" ? -BigInt(`0x${text.slice(1)}`) : BigInt(`0x${text}`);
      case "b": return Uint8Array.fromBase64(text);
      case "n": return exact(new Decimal(text));
      case "t": return exact(new TimeOfDay(text));
      case "m": case "d": return exact(new Moment(parseInt(text)));
      case "f":
        if (!wholeFloats.has(this)) wholeFloats.set(this, new Map());
        wholeFloats.get(this).set(key, Number(text));
        return Number(text);
    }
  }

  const decode = (json) => JSON.parse(json, json.includes("\\u0001") ? unmarked : undefined);
  const kindOf = (value) => Object.prototype.toString.call(value).slice(8, -1);
  const float = (number) => `${MARK}f${Object.is(number, -0) ? "-0" : number}`;

  function encode(root, name) {
    const holders = [];
    const path = [];

    function refuse(reason) {
      const steps = path.slice(0, 8).map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`));
      throw new TypeError(`${name}${steps.join("")} ${reason}`);
    }

    function text(value) {
      return value.isWellFormed() ? value : refuse("holds half of a character; cut text by [...text]");
    }

    function marked(value) {
      switch (typeof value) {
        case "string": return value[0] === MARK ? `${MARK}s${text(value)}` : text(value);
        case "number": return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : float(value);
        case "boolean": return value;
        case "undefined": return null;
        case "bigint": return `${MARK}i${value.toString(16)}`;
        case "object": return value === null ? null : markedObject(value);
        default: refuse(`is a ${typeof value}, which is not data`);
      }
    }

    function markedObject(value) {
      if (Array.isArray(value)) return filled(value);
      if (Object.getPrototypeOf(value) === Object.prototype && typeof value.toJSON !== "function") return filled(value);
      if (value[WIRE] && value.isUnmoved !== false) return value[WIRE];
      if (value instanceof Date) {
        const year = value.getUTCFullYear();
        return year >= 1 && year <= 9999 ? `${MARK}m${value.getTime()}` : refuse("is not a valid Date");
      }
      if (value instanceof ArrayBuffer) value = new Uint8Array(value);
      if (value instanceof Uint8Array) return `${MARK}b${value.toBase64()}`;
      if (value instanceof Set) return filled(value, [...value]);
      if (value instanceof Map) {
        for (const key of value.keys()) {
          if (typeof key !== "string") refuse("is a Map with a key that is not text; give [...map] instead");
        }
        return filled(value, Object.fromEntries(value));
      }
      if (typeof value.toJSON === "function") return marked(value.toJSON());
      if (value instanceof Promise) refuse("is a promise; await it");
      return kindOf(value) === "Object" ? filled(value) : refuse(`is of the type ${kindOf(value)}, which is not data`);
    }

    function filled(holder, parts = holder) {
      if (holders.includes(holder)) refuse("holds itself");
      if (holders.push(holder) > MAX_NESTING) refuse(`is nested more than ${MAX_NESTING} deep`);
      const isList = Array.isArray(parts);
      const copy = isList ? [] : Object.create(null);
      const floats = wholeFloats.get(holder);
      for (const key of isList ? parts.keys() : Object.keys(parts)) {
        const part = parts[key];
        if (part === undefined && !isList) continue;
        path.push(isList ? key : text(key));
        const isFloat = floats && typeof part === "number" && floats.get(String(key)) === part;
        copy[key] = isFloat ? float(part) : marked(part);
        path.pop();
      }
      holders.pop();
      return copy;
    }

    return JSON.stringify(marked(root));
  }

  function shown(value, holders = []) {
    if (typeof value === "string") return holders.length ? JSON.stringify(value) : value;
    if (typeof value === "function") return `[function ${value.name}]`;
    if (value === null || typeof value !== "object" || value[WIRE]) return String(value);
    if (value instanceof Error || value instanceof RegExp) return String(value);
    if (value instanceof Date) return String(value.toJSON());
    if (holders.includes(value)) return "[circular]";
    const inner = (part) => shown(part, [...holders, value]);
    if (Symbol.iterator in value && !value.next) return `[${Array.from(value, inner).join(", ")}]`;
    return `{${Object.entries(value).map(([key, part]) => `${key}: ${inner(part)}`).join(", ")}}`;
  }

  const print = (...values) => log(JSON.stringify(`${values.map((value) => shown(value)).join(" ")}\n`.toWellFormed()));
  globalThis.console = { log: print, debug: print, info: print, warn: print, error: print };

  const utils = new Proxy({}, {
    get: (_, name) => (...given) => {
      // A name with a dot is a call that the host offers beside `utils`, such as "node.send".
      const title = name.includes(".") ? name : `utils.${name}`;
      const [refusal, result] = decode(call(name, encode(given, `${title}: arguments`)));
      if (refusal) throw new Error(refusal);
      return result;
    },
  });

  // The binding does not tell us of a rejection that nothing handles, so promises are watched where they are most
  // often dropped. Whatever handles a promise, be it `await` or `then`, first reads its `constructor`.
  const dropped = new Set();
  const handled = new WeakSet();
  const { then } = Promise.prototype;
  Object.defineProperty(Promise.prototype, "constructor", {
    get() {
      handled.add(this);
      dropped.delete(this);
      return Promise;
    },
    set(value) { Object.defineProperty(this, "constructor", { value, writable: true, configurable: true }); },
  });

  function watched(value) {
    if (!(value instanceof Promise) || Object.getPrototypeOf(value) !== Promise.prototype) return value;
    if (!handled.has(value)) dropped.add(value);
    return value;
  }

  function watchCallbacks(holder, name, mayDrop) {
    const method = holder[name];
    holder[name] = function (callback, self) {
      if (!mayDrop(callback)) return method.call(this, callback, self);
      return method.call(this, (part, key, all) => {
        const result = callback.call(self, part, key, all);
        return typeof result === "object" ? watched(result) : result;
      });
    };
  }

  for (const kind of [Array, Map, Set]) watchCallbacks(kind.prototype, "forEach", (each) => typeof each === "function");
  for (const name of ["map", "flatMap", "filter", "find", "some", "every"]) {
    watchCallbacks(Array.prototype, name, (each) => each?.[Symbol.toStringTag] === "AsyncFunction");
  }
  for (const name of ["all", "any", "race", "reject"]) {
    const method = Promise[name];
    Promise[name] = function (given) { return watched(method.call(this, given)); };
  }
  Promise.prototype.then = function (onValue, onError) {
    const next = then.call(this, onValue, onError);
    return onError ? next : watched(next);
  };

  // Gives a function that tells how the call ended, for when no more jobs are pending.
  return (module, inputs) => {
    let state = "pending", outcome;
    (async () => {
      try {
        await module;
        const run = globalThis.$entry;
        if (typeof run !== "function") throw "it must define run(inputs, utils), or export a default function";
        outcome = encode(await run(decode(inputs), utils), "result");
        state = "returned";
      } catch (error) {
        outcome = error;
        state = "threw";
      }
    })();
    return (question) => {
      if (question === "dropped") {
        const fail = (error) => state === "threw" || ([state, outcome] = ["threw", error]);
        for (const promise of dropped) then.call(promise, undefined, fail);
        return;
      }
      if (question === "state") return state;
      if (state === "returned") return outcome;
      return JSON.stringify(`${shown(outcome)}\n${outcome?.stack ?? ""}`.toWellFormed());
    };
  };
})();
