// For commands that show or judge what a server would get, with no worker involved.
import type { Launch, ServerSpec } from "../../protocol/server-spec.js";
import { ownKeeper } from "../../supervision/run-in-group.js";
import { type Environment, NO_CHECKOUT, readCheckoutEnv, withEnvFile } from "./checkout-variables.js";
import { EntryProblem, LaunchFiller } from "./fill-launch.js";
import { refuseBorrowedValues } from "./main-comparison.js";

/** Reads each checkout once, however many servers are looked at. */
export class LaunchPreviews {
  private readonly checkouts = new Map<string, Promise<Environment>>();
  private readonly keeper = ownKeeper();

  /** Rejects with a `Failure` that says why the server would not start. */
  async fillerFor({ launch, variables, timeouts }: ServerSpec, checkout: string | undefined): Promise<LaunchFiller> {
    if (launch.type === "invalid") throw new EntryProblem(launch.problem);
    const { checkoutEnv } = variables;
    const read = async (root: string | undefined) => {
      if (!root || !checkoutEnv) return NO_CHECKOUT;
      const limits = { seconds: timeouts.start, keeper: this.keeper };
      const environment = this.checkouts.get(root) ?? readCheckoutEnv(checkoutEnv, root, limits);
      this.checkouts.set(root, environment);
      return environment;
    };
    const layers = await withEnvFile(await read(checkout), variables, checkout);
    const filler = new LaunchFiller(launch, variables, checkout, layers);
    await refuseBorrowedValues(filler, timeouts.start, read);
    return filler;
  }
}

/** The launch, with a stand-in for the output of each secret command, none of which is run. */
export function previewOf(filler: LaunchFiller): Launch {
  return filler.fill(new Map(filler.secretCommandNames.map((name) => [name, "[hidden]"])));
}
