import { networkInterfaces } from "node:os";
import { ScriptedModel } from "./scripted-model.js";

/** Starts one real client in `cwd`, with a model of its own. The client runs until `close`, and may call `server`. */
export async function openWindow(box, program, { cwd, args = [], env = {}, server = "repomux" }) {
  assertLoopbackOnly();
  const model = new ScriptedModel(program.api);
  box.defer(() => model.close());
  const launch = program.launch(await model.listen(), server);
  const { child, exited } = box.spawn(launch.command, [...launch.args, ...args], {
    cwd,
    env: { TMPDIR: box.home, ...launch.env, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  // Codex's launcher passes SIGTERM on to the real program, which the sandbox's SIGKILL would leave running.
  box.defer(() => child.kill("SIGTERM") && exited);
  const failOnExit = async () => {
    const { code, signal, stdout, stderr } = await exited;
    throw new Error(`${program.name} exited early (${signal ?? code}):\n${stdout}${stderr}`);
  };
  return {
    /** Resolves with the result as the model sees it. */
    call: (tool, args = {}) => Promise.race([model.callTool(tool, args), failOnExit()]),
    toolNames: () => Promise.race([model.offeredTools(), failOnExit()]),
    endSubagent: () => Promise.race([model.finish(), failOnExit()]),
    async close() {
      await Promise.race([model.finish(), failOnExit()]);
      return exited;
    },
  };
}

/** The clients call their makers' servers when they can, so none is ever started where it could. */
export function assertLoopbackOnly() {
  const addresses = Object.values(networkInterfaces()).flat();
  if (addresses.some(({ internal }) => !internal))
    throw new Error('The real clients run only in a loopback-only network namespace. Use "npm run test:clients".');
}
