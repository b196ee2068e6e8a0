import type { Headers } from "undici";
import { z } from "zod";
import { nameOf, type Slug } from "../../../../src/git/remote-url.js";
import { fieldsOf } from "../../../../src/protocol/messages.js";
import { once } from "../../../../src/util/once.js";
import type { ApiRequest, ApiResponse } from "../api/exchange.js";
import { refusalWith } from "../api/refusals.js";
import { RestClient } from "../api/rest-client.js";
import { GHOST } from "../model/pulls.js";

export const User = z.object({ id: z.number(), username: z.string() });
export const Username = User.nullish().transform((user) => user?.username ?? GHOST);
/** Some fields are null when they are empty. */
export const Text = z
  .string()
  .nullish()
  .transform((text) => text ?? "");

const ProjectSlug = z
  .object({ path_with_namespace: z.string().regex(/.\/./) })
  .transform(({ path_with_namespace: path }): Slug => {
    const cut = path.lastIndexOf("/");
    return { owner: path.slice(0, cut), repo: path.slice(cut + 1) };
  });
const Project = z
  .object({
    id: z.number(),
    path_with_namespace: z.string().regex(/.\/./),
    web_url: z.string(),
    /** An empty project has none. */
    default_branch: Text,
    namespace: z.object({ kind: z.string() }),
    forked_from_project: ProjectSlug.nullish(),
  })
  .transform((project) => ({ ...project, slug: ProjectSlug.parse(project) }));

/** The API path of a project, by its name or id, or of something in it. */
export function pathIn(project: Slug | number, ...parts: (string | number)[]): string {
  return ["/projects", typeof project === "number" ? project : encodeURIComponent(nameOf(project)), ...parts].join("/");
}

export class GitLab extends RestClient {
  protected readonly firstPage = { per_page: 100 };
  /** The token's owner. */
  readonly viewer = once(() => this.get("/user", User));
  readonly project = once(
    (project: Slug | number) => this.get(pathIn(project), Project),
    (project) => pathIn(project).toLowerCase(),
  );

  /** GitLab does not count a list of more than 10,000. */
  protected countIn(headers: Headers): number {
    return Number(headers.get("x-total") ?? (headers.get("x-next-page") ? 10_000 : 0));
  }

  protected refusalOf(request: ApiRequest, response: ApiResponse) {
    if (response.status < 400) return undefined;
    const { message, error, error_description } = fieldsOf(response.body);
    // A message can also be a list, or a list for each field.
    const said = message ?? error_description ?? error ?? "";
    const scope = request.method === "GET" ? "read_api" : "api";
    const advice = `The token from ${this.access.token.source} needs the "${scope}" scope, and its owner a role that allows this.`;
    const text = typeof said === "string" ? said : JSON.stringify(said);
    return refusalWith(this.access, request, response, text, response.status === 403 ? advice : undefined);
  }
}
