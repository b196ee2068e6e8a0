// Fields that several forges give in the same way.
import { z } from "zod";
import { GHOST } from "../model/pulls.js";

/** The name of a user, who is null once the account has been deleted. */
export const Login = z
  .object({ login: z.string() })
  .nullish()
  .transform((user) => user?.login ?? GHOST);

/** Times come in the server's own zone. */
export const Time = z.iso.datetime({ offset: true }).transform((time) => new Date(time).toISOString());
