import { nameOf, type Slug } from "../../../src/git/remote-url.js";
import { Failure } from "../../../src/util/failure.js";
import { plural } from "../../../src/util/wording.js";
import { ignoring, Refused } from "./api/refusals.js";
import { describeRemark } from "./comments/wording.js";
import type { ForgeContext } from "./context.js";
import { candidateRepositories } from "./find/repositories.js";
import { forgeTool } from "./forge-tool.js";
import type { Issue, IssueSummary } from "./model/issues.js";
import { blockquote, blockquoteText, joinPresent, oneLine, QUOTE_NOTICE } from "./text.js";

export const listIssues = forgeTool<"list_issues">(async ({ filter = "open", ...args }, context) => {
  const [query, label] = [args.query?.trim() || undefined, args.label?.trim() || undefined];
  const narrowing = [
    filter === "mine" && " assigned to the token's owner",
    label && ` with the label "${oneLine(label)}"`,
    query && ` that match "${oneLine(query)}"`,
  ];
  const lines: string[] = [];
  const refusals: Refused[] = [];
  let total = 0;
  for await (const slug of candidateRepositories(context)) {
    try {
      const { count, items } = await context.forge.listIssues(slug, { filter, query, label });
      total += count;
      const counted = plural(count, filter === "closed" ? "closed issue" : "open issue");
      const shown = count > items.length && `; these ${items.length} are the newest`;
      lines.push(`${nameOf(slug)}: ${joinPresent([counted, ...narrowing, shown], "")}.`);
      lines.push(...items.map((issue) => `#${issue.number} ${describeIssue(issue)}\n> ${oneLine(issue.title, 160)}`));
    } catch (error) {
      // A fork often has its issues turned off.
      if (!(error instanceof Refused) || ![403, 404].includes(error.status)) throw error;
      refusals.push(error);
    }
  }
  if (lines.length === 0) throw refusals[0];
  return {
    top: [total > 0 && `${QUOTE_NOTICE} More: ${context.site.kind}_get_issues.`],
    body: [...lines, ...refusals.map(({ message }) => `Issues may be turned off here: ${message}`)].join("\n"),
  };
});

export const getIssues = forgeTool<"get_issues">(async ({ numbers }, context) => {
  const slugs: Slug[] = [];
  for await (const slug of candidateRepositories(context)) slugs.push(slug);
  const wanted = [...new Set(numbers)];
  const texts = await context.call.readEach(wanted, (number) => textOfIssue(context, slugs, number));
  const missing = wanted.filter((_, index) => texts[index] === undefined);
  const problem = `There is no issue ${missing.join(", ")} in ${slugs.map(nameOf).join(" or ")}.`;
  if (missing.length === wanted.length)
    throw new Failure(`${problem} Take numbers from ${context.site.kind}_list_issues.`);
  return { top: [missing.length > 0 && problem, QUOTE_NOTICE], body: joinPresent(texts, "\n\n") };
});

async function textOfIssue({ forge }: ForgeContext, slugs: Slug[], number: number): Promise<string | undefined> {
  for (const slug of slugs) {
    const issue = await forge.readIssue(slug, number).catch(ignoring(404));
    if (issue) return describeInFull(slug, issue);
  }
  return undefined;
}

function describeInFull(slug: Slug, issue: Issue): string {
  const lines = [
    `${nameOf(slug)}#${issue.number}: ${issue.state}, ${describeIssue(issue)} (${issue.url})`,
    `Title:\n${blockquoteText(issue.title)}`,
    issue.body.trim() !== "" && `Description:\n${blockquote(issue.body)}`,
    ...issue.comments.map((comment) => `Comment by ${describeRemark(comment)}`),
  ];
  return joinPresent(lines, "\n");
}

/** An issue's facts in one line. Its title is left out, since that must be quoted. */
function describeIssue({ author, labels, assignees, commentCount, updatedAt }: IssueSummary): string {
  return joinPresent([
    `by ${author}`,
    labels.length > 0 && `labels ${oneLine(labels.map((label) => JSON.stringify(label)).join(" "), 300)}`,
    assignees.length > 0 && `assigned to ${oneLine(assignees.join(" and "))}`,
    commentCount > 0 && plural(commentCount, "comment"),
    `updated ${updatedAt.slice(0, 10)}`,
  ]);
}
