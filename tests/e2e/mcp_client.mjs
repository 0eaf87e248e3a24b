// Lists and calls proctor's tools with an official client, and prints the results as JSON.
// Usage: node mcp_client.mjs SDK_DIRECTORY handshake|stateless PROCTOR
import { createRequire } from "node:module";

const [sdkDirectory, style, command] = process.argv.slice(2);
const load = createRequire(`${sdkDirectory}/`);
const stateless = style === "stateless";
const { Client } = load(stateless ? "@modelcontextprotocol/client" : "@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = load(
  stateless ? "@modelcontextprotocol/client/stdio" : "@modelcontextprotocol/sdk/client/stdio.js",
);

const options = stateless ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {};
const client = new Client({ name: "test", version: "1" }, options);
await client.connect(new StdioClientTransport({ command, args: ["mcp"] }));
const { tools } = await client.listTools();
const results = [];
let session;
for (const [name, code] of [["run_python", "x = 6"], ["run_python", "x * 7"], ["reset"], ["run_python", "x"]]) {
  const result = await client.callTool({ name, arguments: { code, session } });
  session ??= result.content[0].text.match(/^session: (.*)$/m)?.[1];
  results.push(result);
}
await client.close();
console.log(JSON.stringify({ tools, results }));
