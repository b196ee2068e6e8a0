import { Cancellation } from "./cancellation.js";
import { awakeClock } from "./clock.js";

/** Gives `work` a cancellation that follows `outer`, and also fires at `deadline` on the awake clock. */
export async function withDeadline<T>(
  outer: Cancellation,
  deadline: number,
  reasonWhenLate: () => Error,
  work: (cancellation: Cancellation) => Promise<T>,
): Promise<T> {
  const cancellation = new Cancellation();
  const stopFollowing = outer.onCancel((reason) => cancellation.cancel(reason));
  const stopTimer = awakeClock.after(Math.max(0, deadline - awakeClock.now()), () =>
    cancellation.cancel(reasonWhenLate()),
  );
  try {
    return await work(cancellation);
  } finally {
    stopTimer();
    stopFollowing();
  }
}
