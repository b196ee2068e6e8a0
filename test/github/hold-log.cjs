// Preloaded into a worker. While ~/hold-log exists, whichever thread opens a job's log stays busy, as with a huge one.
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");

const hold = `${process.env.HOME}/hold-log`;
const { open } = fs.promises;

fs.promises.open = (path, ...rest) => {
  if (/job-logs.*\.log$/.test(path) && fs.existsSync(hold)) {
    fs.writeFileSync(`${hold}.reached`, "");
    while (fs.existsSync(hold)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
  }
  return open(path, ...rest);
};
syncBuiltinESMExports();
