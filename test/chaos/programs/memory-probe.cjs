// Preloaded into the master and a worker. On SIGUSR2 it says how much memory survives a collection,
// which shows a leak long before the resident size does.
const { renameSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");

process.on("SIGUSR2", () => {
  require("node:v8").setFlagsFromString("--expose-gc");
  const collect = require("node:vm").runInNewContext("gc");
  // The second pass counts the buffers that the first one released.
  collect();
  collect();
  const { heapUsed, external, rss } = process.memoryUsage();
  const file = join(process.env.HOME, `memory-${process.pid}`);
  writeFileSync(`${file}.part`, JSON.stringify({ retained: heapUsed + external, rss }));
  renameSync(`${file}.part`, file);
});
