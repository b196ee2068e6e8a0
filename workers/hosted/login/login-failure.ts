import { type GatewayError, NotDelivered, nothingWasRun } from "../../../src/protocol/errors.js";
import { describeLoginNeed, type LoginNeed, type LoginRef } from "../../../src/protocol/logins.js";
import { reportNeed } from "./access-tokens.js";

/** A request could not be authorized. That is no fault of the server, so it gets no cooldown. */
export class LoginFailure extends NotDelivered {
  /** For the call that this ends. `label` names the server. */
  endCall(label: string): GatewayError {
    return nothingWasRun("login_unavailable", `${label} ${this.message}`);
  }
}

/** Only the user can mend this one. */
export class LoginRequired extends LoginFailure {
  constructor(
    private readonly login: LoginRef,
    private readonly need: LoginNeed,
    private readonly refusedToken?: string,
    serverReason = "",
  ) {
    super(describeLoginNeed(need.reason, login.command) + (serverReason && ` The server said "${serverReason}".`));
  }

  /** The master hears of the need only now, since a server may refuse a probe or a stream and still take calls. */
  override endCall(label: string): GatewayError {
    reportNeed(this.login.id, this.need, this.refusedToken);
    return nothingWasRun("login_required", `${label} ${this.message}`);
  }
}
