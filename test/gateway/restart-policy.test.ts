import { expect, test } from "vitest";
import { RestartPolicy } from "../../src/system/restart-policy.js";

function policyWithClock() {
  const clock = { time: 0, now: () => clock.time };
  return { clock, policy: new RestartPolicy(clock) };
}

test("the cooldown doubles from 30 s to 600 s, and success starts it over", () => {
  const { policy } = policyWithClock();
  expect(Array.from({ length: 7 }, () => policy.afterFailedStart() / 1000)).toEqual([30, 60, 120, 240, 480, 600, 600]);
  policy.succeeded();
  expect(policy.afterFailedStart()).toBe(30_000);
});

test("only the third exit within a minute cools down", () => {
  const { policy, clock } = policyWithClock();
  const crashAt = (seconds) => {
    clock.time = seconds * 1000;
    return policy.afterCrash(1000) / 1000;
  };
  expect([0, 31, 62, 70, 101].map(crashAt)).toEqual([0, 0, 0, 30, 60]);
  policy.clear();
  expect([102, 103, 104].map(crashAt)).toEqual([0, 0, 30]);
});
