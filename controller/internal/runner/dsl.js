// The DSL. host holds the functions of dsl.go, which the script never sees.
(function (host, args) {
  const maxFanOut = 4096;

  function kindOf(value) {
    if (value === null || value === undefined) return String(value);
    if (value instanceof Promise) return "a promise (is an await missing?)";
    if (Array.isArray(value)) return "an array";
    return typeof value === "object" ? "an object" : `a ${typeof value}`;
  }

  function listFor(name, items) {
    if (!Array.isArray(items)) throw new TypeError(`${name}() takes an array first, and got ${kindOf(items)}`);
    if (items.length > maxFanOut) {
      throw new RangeError(`${name}() takes up to ${maxFanOut} items, and got ${items.length}; split them into batches`);
    }
    return Array.from(items);
  }

  // fanOut runs work for every item at once, each in a scope of its own.
  function fanOut(name, items, work) {
    const enter = host.fork(name);
    const branch = (item, index) =>
      enter(index, async () => {
        try {
          return await work(item, index);
        } catch (error) {
          host.dropped(error);
          return null;
        }
      });
    return Promise.all(items.map(branch));
  }

  async function parallel(thunks) {
    const branches = listFor("parallel", thunks);
    branches.forEach((thunk, index) => {
      // A promise has started already, but waiting for it is what was meant.
      if (typeof thunk !== "function" && !(thunk instanceof Promise)) {
        throw new TypeError(`parallel() takes functions, as in () => agent(...), and item ${index} is ${kindOf(thunk)}`);
      }
    });
    return fanOut("parallel", branches, (thunk) => (typeof thunk === "function" ? thunk() : thunk));
  }

  async function pipeline(items, ...stages) {
    const list = listFor("pipeline", items);
    stages.forEach((stage, index) => {
      if (typeof stage === "function") return;
      const got = stage instanceof Promise ? "a promise" : kindOf(stage);
      throw new TypeError(`pipeline() takes functions after the items, as in (item) => agent(...), and stage ${index + 1} is ${got}`);
    });
    return fanOut("pipeline", list, async (item, index) => {
      let previous = item;
      for (const stage of stages) {
        const nulls = host.nulls();
        previous = await stage(previous, item, index);
        // A failed agent's null ends the item, so that no agent is paid to read it. A stage's own null goes on.
        if (previous === null && host.nulls() > nulls) break;
      }
      return previous;
    });
  }

  function phase(title) {
    if (typeof title !== "string") throw new TypeError(`phase() takes a title, and got ${kindOf(title)}`);
    host.phase(title);
  }

  function markFailed(reason) {
    if (typeof reason !== "string" || !reason.trim()) throw new TypeError(`markFailed() takes a reason, and got ${kindOf(reason)}`);
    host.markFailed(reason);
  }

  const budget = Object.freeze({
    get total() {
      return host.budget()[0];
    },
    spent: () => host.budget()[1],
    remaining() {
      const [total, spent] = host.budget();
      return total === null ? Infinity : Math.max(0, total - spent);
    },
    expectCalls(count) {
      if (!Number.isInteger(count) || count < 0 || count > 1e9) {
        throw new TypeError(`budget.expectCalls() takes a count, and got ${typeof count === "number" ? count : kindOf(count)}`);
      }
      host.expectCalls(count);
    },
  });

  const { agent, workflow, verify, deliver, log } = host;
  const console = { log, info: log, warn: log, error: log, debug: log };
  // They are plain properties, so a script may declare or assign any of these names for itself.
  Object.assign(globalThis, { agent, workflow, verify, deliver, markFailed, parallel, pipeline, phase, log, console, args, budget });
});
