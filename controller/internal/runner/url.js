// URL, on the functions of url.go. Its whole state is its href.
(function (URLSearchParams, resolve, part, withPart) {
  const normal = (text, base) => resolve(String(text), base === undefined ? "" : String(base));

  class URL {
    #href;

    constructor(text, base) {
      this.#href = normal(text, base);
      if (!this.#href) throw Object.assign(new TypeError("Invalid URL"), { code: "ERR_INVALID_URL", input: String(text) });
    }
    static canParse(text, base) {
      return normal(text, base) !== "";
    }
    static parse(text, base) {
      return URL.canParse(text, base) ? new URL(text, base) : null;
    }

    get href() {
      return this.#href;
    }
    set href(text) {
      this.#href = new URL(text).#href;
    }
    get origin() {
      return /^(https?|wss?|ftp):$/.test(this.protocol) ? `${this.protocol}//${this.host}` : "null";
    }
    // Each method works on the query as it is now, and writes any change back.
    get searchParams() {
      return new Proxy(new URLSearchParams(), {
        get: (_, key) => {
          const params = new URLSearchParams(this.search);
          if (typeof params[key] !== "function" || key === "constructor") return params[key];
          return (...args) => {
            const result = params[key](...args);
            if (["append", "delete", "set", "sort"].includes(key)) this.search = params.toString();
            return result;
          };
        },
      });
    }
    toString() {
      return this.#href;
    }
    toJSON() {
      return this.#href;
    }
  }

  for (const name of ["protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"]) {
    Object.defineProperty(URL.prototype, name, {
      get() {
        return part(this.href, name);
      },
      set(value) {
        this.href = withPart(this.href, name, String(value));
      },
    });
  }

  Object.assign(globalThis, { URL, URLSearchParams });
});
