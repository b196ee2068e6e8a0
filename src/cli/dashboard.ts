import type { SignInLink } from "../dashboard/dashboard.js";
import type { Locations } from "../state/locations.js";
import { openInBrowser } from "./browser.js";
import { callApi, findGateway } from "./gateway-api.js";
import { print, printNote } from "./terminal.js";

export async function dashboard(locations: Locations, options: { print?: boolean }): Promise<void> {
  const gateway = await findGateway(locations);
  const { code, minutes } = await callApi<SignInLink>(gateway, "/api/dashboard/link", {});
  // The code goes in the URL's fragment, which browsers do not send, so that no proxy logs it.
  const link = `${gateway.url}/${code ? `#code=${code}` : ""}`;
  if (!options.print) {
    if (await openInBrowser(link)) return print(`Opened ${gateway.url}/ in your browser.`);
    printNote("Could not open a browser here. Open this link in one:");
  }
  print(link);
  if (code) printNote(`The link signs in one browser, within ${minutes} minutes.`);
}
