// Loaded before the MCP project's server, which would listen on every address.
// It binds a free port of loopback instead, and prints that.
const { Server } = require("node:net");
const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.log(this.address().port));
};
