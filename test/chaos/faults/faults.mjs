import * as children from "./children.mjs";
import * as clients from "./clients.mjs";
import * as config from "./config.mjs";
import * as hogs from "./hogs.mjs";
import * as machine from "./machine.mjs";
import * as master from "./master.mjs";
import * as states from "./states.mjs";
import * as upgrades from "./upgrades.mjs";

/** Each takes the rig and its entry in the plan, and resolves once the gateway has got over it. */
export const FAULTS = {
  "kill-worker": children.kill,
  "kill-server": children.kill,
  "kill-own-server": states.killOwnServer,
  "forget-sessions": states.forgetSessions,
  "freeze-worker": children.freeze,
  "freeze-server": children.freeze,
  "pause-worker": children.pause,
  "pause-server": children.pause,
  "restart-worker": children.restart,
  "restart-all": children.restart,
  "edit-config": config.edit,
  "break-config": config.breakAndMend,
  reload: config.reload,
  "stop-master": master.stopAndStart,
  "kill-master": master.killAndStart,
  "crash-master": upgrades.crash,
  "planned-restart": upgrades.plannedRestart,
  upgrade: upgrades.upgrade,
  "broken-upgrade": upgrades.brokenUpgrade,
  "replace-node": upgrades.replaceNode,
  vanish: clients.vanish,
  "stop-reading": clients.stopReading,
  "freeze-clients": clients.freeze,
  "clog-server": hogs.clogServer,
  "large-requests": hogs.sendLargeRequests,
  "flood-notifications": hogs.floodNotifications,
  "many-repos": hogs.reloadManyRepos,
  "mistype-command": hogs.mistypeCommand,
  "short-sessions": hogs.openShortSessions,
  "exhaust-descriptors": hogs.exhaustDescriptors,
  starve: machine.starve,
  suspend: machine.suspend,
};
