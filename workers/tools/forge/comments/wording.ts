import { type Comment, type CommentKind, idOf, type Remark, type Thread } from "../model/comments.js";
import { markerOf } from "../model/marker.js";
import { blockquote, joinPresent, oneLine } from "../text.js";

const VERSION_SUFFIXES = { head: "", base: " of the base", earlier: " of an earlier commit" };

export function describeThread(pr: number, thread: Thread): string {
  const flags = joinPresent([thread.isResolved ? "resolved" : "open", thread.isOutdated && "outdated"]);
  const comments = thread.comments.map((comment) => describeComment(pr, "t", comment));
  return [`Thread on ${placeOf(thread)} (${flags})`, ...comments].join("\n");
}

export function describeComment(pr: number, kind: CommentKind, comment: Comment, isAnswered = false): string {
  const label = { t: "", r: "Review ", c: "Comment " }[kind];
  const role = markerOf(comment) ? "your reply" : comment.isOwn ? "the token's owner" : undefined;
  return `${label}[${idOf(pr, kind, comment)}] ${describeRemark({ ...comment, role, isAnswered })}`;
}

export function describeRemark(remark: Remark & { role?: string; verdict?: string; isAnswered?: boolean }): string {
  const { author, createdAt, body, role, isBot, verdict, isHidden, isInternal, isAnswered } = remark;
  const facts = joinPresent([
    role,
    isBot && "bot",
    verdict,
    isHidden && "hidden",
    isInternal && "internal",
    isAnswered && "answered",
  ]);
  const time = createdAt.slice(0, 16).replace("T", " ");
  return `${oneLine(author)}, ${time}${facts && ` (${facts})`}\n${blockquote(body)}`;
}

export function placeOf({ place }: Thread): string {
  if (!place) return "the whole change";
  const { path, line, startLine = line, version } = place;
  if (line === undefined) return oneLine(path, 300);
  return `${oneLine(path, 300)}:${startLine === line ? line : `${startLine}-${line}`}${VERSION_SUFFIXES[version]}`;
}
