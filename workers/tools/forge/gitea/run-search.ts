// Gitea 1.25 lists runs only to a repository's owner, but gives any reader a run by its id. A status has only the
// run's number, so its id has to be found. Ids count the runs of the whole site, and numbers those of one repository.
import { LRUCache } from "lru-cache";
import { nameOf, type Slug } from "../../../../src/git/remote-url.js";
import { ignoring } from "../api/refusals.js";
import { ActionRun } from "./actions.js";
import { type Gitea, pathIn } from "./client.js";

/** A search that needs more goes on in the next call. */
const MAX_READS = 300;
const TIME_TO_ANSWER_MS = 20_000;

/** What is known of one repository's runs, by their numbers. */
interface Progress {
  ids: Map<number, number>;
  /** Where the search for a run goes on. */
  nextIds: Map<number, number>;
}

const progressByRepository = new LRUCache<string, Progress>({ max: 20 });

/** The runs of these numbers, as far as they can be found for now. */
export async function searchRuns(gitea: Gitea, slug: Slug, numbers: number[]): Promise<ActionRun[]> {
  const key = `${gitea.access.site.apiUrl} ${nameOf(slug)}`;
  const { ids, nextIds }: Progress = progressByRepository.get(key) ?? { ids: new Map(), nextIds: new Map() };
  progressByRepository.set(key, { ids, nextIds });
  const found: ActionRun[] = [];
  let reads = 0;
  for (const number of numbers.toSorted((a, b) => a - b)) {
    // Each run between an earlier one and this one has taken an id.
    const afterEarlier = [...ids].map(([other, id]) => (other <= number ? id + number - other : 0));
    let id = Math.max(number, nextIds.get(number) ?? 0, ...afterEarlier);
    while (ids.has(number) || (reads++ < MAX_READS && gitea.call.spareMs(TIME_TO_ANSWER_MS) > 0)) {
      const run = await gitea.get(pathIn(slug, "actions/runs", id), ActionRun).catch(ignoring(404));
      if (run) ids.set(run.number, id);
      if (run?.number === number) found.push(run);
      // A later number means that the run has been deleted.
      if (ids.has(number) || (run && run.number > number)) break;
      id += run ? number - run.number : 1;
      nextIds.set(number, id);
    }
  }
  return found;
}
