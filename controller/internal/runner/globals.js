// The globals that a script has beyond the language and the DSL, and the
// engine's helpers for turning values into JSON and text.
(function () {
  const { stringify, parse } = JSON;
  const maxDepth = 500;

  // encode is JSON.stringify that loses nothing silently.
  function encode(name, root) {
    if (typeof root === "string") return stringify(root);
    const open = []; // the objects being written, outermost first
    return stringify(root, function (key, given) {
      while (open.length > 0 && open[open.length - 1].written !== this) open.pop();
      const type = typeof given;
      let problem;
      if (type === "function" || type === "symbol") problem = `a ${type}`;
      else if (type === "bigint") problem = "a BigInt";
      else if (type !== "object" || given === null) return given;
      else if (given instanceof Promise) problem = "a promise (is an await missing?)";
      else if (open.some((outer) => outer.given === given)) problem = "a circular reference";
      if (problem) {
        const keys = [...open.map((outer) => outer.key), key].slice(1);
        const path = keys.map((k) => (/^\d+$/.test(k) ? `[${k}]` : `.${k}`)).join("");
        throw new TypeError(`${name}${path} is ${problem}, which JSON cannot hold`);
      }
      if (open.length >= maxDepth) throw new RangeError(`${name} is nested more than ${maxDepth} levels deep`);
      let written = given;
      if (given instanceof Set) written = [...given];
      else if (given instanceof Map) written = Object.fromEntries(given);
      else if (given instanceof Error) written = { name: given.name, message: given.message, ...given };
      open.push({ key, given, written });
      return written;
    });
  }

  function show(value) {
    try {
      if (typeof value !== "object" || value instanceof Error || value instanceof RegExp) return String(value);
      return encode("value", value) ?? "undefined";
    } catch (error) {
      return `[${error?.message}]`;
    }
  }

  const format = (...values) => values.map(show).join(" ");

  const ambient = /^ReferenceError: (require|module|process|fetch|Buffer|__dirname|Deno|Bun) is not defined$/;

  function describe(thrown) {
    const text = show(thrown);
    if (typeof thrown !== "string" && !(thrown instanceof Error)) return `the script threw ${text}`;
    if (ambient.test(text)) return `${text}; a script has no modules, files or network, so ask an agent()`;
    return text.replace(/^Error: /, "");
  }

  function clone(value, seen) {
    if (typeof value === "function" || typeof value === "symbol" || value instanceof Promise) {
      const error = new Error("structuredClone() cannot copy a function, symbol or promise");
      error.name = "DataCloneError";
      throw error;
    }
    if (typeof value !== "object" || value === null) return value;
    if (seen.has(value)) return seen.get(value);
    const keep = (copy) => (seen.set(value, copy), copy);
    if (value instanceof Date) return keep(new Date(value.getTime()));
    if (value instanceof RegExp) return keep(new RegExp(value.source, value.flags));
    if (value instanceof ArrayBuffer) return keep(value.slice(0));
    if (ArrayBuffer.isView(value)) {
      return keep(new value.constructor(clone(value.buffer, seen), value.byteOffset, value.length ?? value.byteLength));
    }
    if (value instanceof Error) return keep(Object.assign(new Error(value.message), { name: value.name }));
    if (value instanceof Map) {
      const copy = keep(new Map());
      value.forEach((v, k) => copy.set(clone(k, seen), clone(v, seen)));
      return copy;
    }
    if (value instanceof Set) {
      const copy = keep(new Set());
      value.forEach((v) => copy.add(clone(v, seen)));
      return copy;
    }
    const copy = keep(Array.isArray(value) ? new Array(value.length) : {});
    for (const [k, v] of Object.entries(value)) {
      // Assignment would treat a key named __proto__ as the prototype.
      Object.defineProperty(copy, k, { value: clone(v, seen), writable: true, enumerable: true, configurable: true });
    }
    return copy;
  }

  // goja takes a locale for a radix. Every locale is en-US here, so that a
  // replay formats as the first run did.
  function toLocaleString(_locale, { minimumFractionDigits: least = 0, maximumFractionDigits: most = Math.max(least, 3) } = {}) {
    const [whole, fraction = ""] = Number(this).toFixed(most).split(".");
    const digits = fraction.replace(/0+$/, "").padEnd(least, "0");
    return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (digits && `.${digits}`);
  }

  // goja ignores the options.
  const compare = String.prototype.localeCompare;
  function localeCompare(other, _locale, { numeric, sensitivity } = {}) {
    const key = (value) => {
      let text = String(value);
      if (numeric) text = text.replace(/\d+/g, (digits) => digits.padStart(32, "0"));
      if (sensitivity === "base" || sensitivity === "accent") text = text.toLowerCase();
      return text;
    };
    return compare.call(key(this), key(other));
  }

  Object.assign(Number.prototype, { toLocaleString });
  Object.assign(String.prototype, { localeCompare });
  globalThis.structuredClone = (value) => clone(value, new Map());
  for (const timer of ["setTimeout", "setInterval", "setImmediate"]) {
    globalThis[timer] = () => {
      throw new TypeError(
        `${timer}() is not available, because a resumed script must make the same calls; to bound an agent, use its timeoutMs option`,
      );
    };
  }

  // Anything that is no handle stays as it is, for the controller to refuse.
  const handleID = (handle) => (typeof handle?.id === "string" ? { id: handle.id } : handle);
  const handleIDs = (given) => (Array.isArray(given) ? given.map(handleID) : handleID(given));
  const withHandleIDs = (options) => (options?.from ? { ...options, from: handleIDs(options.from) } : options);

  return { encode, parse, describe, format, handleIDs, withHandleIDs };
});
