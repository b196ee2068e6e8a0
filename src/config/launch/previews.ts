// For commands that show or judge what a server would get, with no worker involved.
import type { CheckoutEnv } from "../../protocol/launch-variables.js";
import type { Launch, ServerSpec } from "../../protocol/server-spec.js";
import { ownKeeper } from "../../supervision/run-in-group.js";
import { type Layer, readCheckoutEnv, withEnvFile } from "./checkout-variables.js";
import { EntryProblem, LaunchFiller } from "./fill-launch.js";

/** Reads each checkout once, however many servers are looked at. */
export class LaunchPreviews {
  private readonly checkouts = new Map<string, Promise<Layer>>();
  private readonly keeper = ownKeeper();

  /** Rejects with a `Failure` that says why the server would not start. */
  async fillerFor({ launch, variables, timeouts }: ServerSpec, checkout: string | undefined): Promise<LaunchFiller> {
    if (launch.type === "invalid") throw new EntryProblem(launch.problem);
    const { checkoutEnv } = variables;
    const ofCheckout = checkout && checkoutEnv ? await this.layerOf(checkoutEnv, checkout, timeouts.start) : new Map();
    return new LaunchFiller(launch, variables, checkout, await withEnvFile(ofCheckout, variables, checkout));
  }

  private layerOf(checkoutEnv: CheckoutEnv, checkout: string, seconds: number): Promise<Layer> {
    const { keeper } = this;
    const layer = this.checkouts.get(checkout) ?? readCheckoutEnv(checkoutEnv, checkout, { seconds, keeper });
    this.checkouts.set(checkout, layer);
    return layer;
  }
}

/** The launch, with a stand-in for the output of each secret command, none of which is run. */
export function previewOf(filler: LaunchFiller): Launch {
  return filler.fill(new Map(filler.secretCommandNames.map((name) => [name, "[hidden]"])));
}
