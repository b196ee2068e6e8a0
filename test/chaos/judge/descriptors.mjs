import { readdirSync, readFileSync, readlinkSync } from "node:fs";

const [ESTABLISHED, LISTENING] = ["01", "0A"];

/** A process's descriptors, counted by kind. A connection is dead once nobody holds its other end. */
export function countDescriptors(pid) {
  const sockets = tcpSockets(pid);
  const heldEnds = new Set(sockets.filter(({ inode }) => inode !== "0").map(({ local, remote }) => local + remote));
  const counts = { listeners: 0, connections: 0, deadConnections: 0, others: 0 };
  for (const target of descriptorsOf(pid)) {
    const socket = sockets.find(({ inode }) => target === `socket:[${inode}]`);
    if (!socket) counts.others++;
    else if (socket.state === LISTENING) counts.listeners++;
    else if (socket.state === ESTABLISHED && heldEnds.has(socket.remote + socket.local)) counts.connections++;
    else counts.deadConnections++;
  }
  return counts;
}

function descriptorsOf(pid) {
  return readdirSync(`/proc/${pid}/fd`).flatMap((fd) => unlessGone(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? []);
}

function tcpSockets(pid) {
  return ["tcp", "tcp6"].flatMap((table) => {
    const rows = unlessGone(() => readFileSync(`/proc/${pid}/net/${table}`, "utf8").trim().split("\n").slice(1)) ?? [];
    return rows.map((row) => {
      const [, local, remote, state, , , , , , inode] = row.trim().split(/\s+/);
      return { local, remote, state, inode };
    });
  });
}

function unlessGone(read) {
  try {
    return read();
  } catch (error) {
    if (error.code !== "ENOENT") throw error;
  }
}
