import { now } from "../time.mjs";

/** All that happened in a run, to be judged when it is over. */
export class Journal {
  startedAt = now();
  calls = new Map();
  /** The calls that have not ended. */
  waiting = new Set();
  /** Faults as they really happened: `name`, `from`, `until`, and what they hit. */
  incidents = [];
  endedStreams = [];
  violations = [];
  audits = [];
  /** Every round was played, and every call had its time to end. */
  isComplete = false;

  /** An event from a client. */
  hear({ type, client, at, ...details }) {
    if (type === "began") {
      const call = { ...details.request, client, from: at };
      this.calls.set(call.id, call);
      this.waiting.add(call);
    } else if (type === "ended") {
      this.waiting.delete(Object.assign(this.calls.get(details.id), details, { until: at }));
    } else if (type === "stream-ended") {
      this.endedStreams.push({ client, from: at, until: at });
    } else {
      this.violate(details.assertion, `${client} ${details.text}`, at);
    }
  }

  /** Notes when `act` began and ended. */
  async during(details, act) {
    const incident = { ...details, from: now(), until: Number.POSITIVE_INFINITY };
    this.incidents.push(incident);
    await act(incident);
    incident.until = now();
  }

  violate(assertion, text, at = now()) {
    this.violations.push({ assertion, text: `${this.clock(at)} ${text}` });
  }

  clock(at = now()) {
    return `${((at - this.startedAt) / 1000).toFixed(1).padStart(6)} s`;
  }
}
