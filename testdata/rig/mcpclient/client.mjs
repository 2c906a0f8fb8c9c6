// Drives an MCP server with the MCP project's own client.
//
//   node client.mjs INSTALL_FOLDER COMMAND [ARG...]
//
// It prints the server's tools as one line of JSON. Then it reads one call a
// line, {name, arguments}, and prints each result as a line.
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";

const [folder, command, ...args] = process.argv.slice(2);
const require = createRequire(join(folder, "package.json"));
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const client = new Client({ name: "packetflow-test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
console.log(JSON.stringify(await client.listTools()));
for await (const line of createInterface({ input: process.stdin })) {
  let progress = 0;
  const result = await client.callTool(JSON.parse(line), undefined, { timeout: 120_000, onprogress: () => progress++ });
  console.log(JSON.stringify({ ...result, progress }));
}
await client.close();
