const assert = require("node:assert");
const { execFileSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const test = require("node:test");

test("a watch sees another process's edit", async () => {
  const watcher = fs.watch(".");
  execFileSync("sh", ["-c", "echo >>package.json"]);
  assert.deepEqual(await once(watcher, "change"), ["change", "package.json"]);
  watcher.close();
});

test("a server streams a file", async () => {
  const server = http.createServer((_, response) => fs.createReadStream(__filename).pipe(response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const [response] = await once(http.get(`http://127.0.0.1:${server.address().port}`, { agent: false }), "response");
  assert.deepEqual(Buffer.concat(await response.toArray()), fs.readFileSync(__filename));
  server.close();
});
