/** A string always becomes text, never markup. */
export type Child = Node | string | false | null | undefined;
type Attributes = Record<string, string | number | false | null | undefined>;

/** `tag` may carry classes, as in "td.number.wide". */
export function h(tag: string, attributes: Attributes, ...children: Child[]): Element {
  const [name = "", ...classes] = tag.split(".");
  const element = ["svg", "path"].includes(name)
    ? document.createElementNS("http://www.w3.org/2000/svg", name)
    : document.createElement(name);
  for (const [attribute, value] of Object.entries(attributes)) {
    if (value || value === 0) element.setAttribute(attribute, String(value));
  }
  if (classes.length > 0) element.classList.add(...classes);
  element.append(...nodesOf(children));
  return element;
}

export function byId<Type extends HTMLElement = HTMLElement>(id: string): Type {
  const element = document.querySelector<Type>(`#${id}`);
  if (!element) throw new Error(`The page has no #${id}.`);
  return element;
}

/** Makes an element's content match `children`. What is unchanged stays, and so do focus and selected text. */
export function show(id: string, ...children: Child[]): void {
  patchChildren(byId(id), nodesOf(children));
}

function patchChildren(parent: Node, wanted: Node[]): void {
  const old = new Map(withKeys([...parent.childNodes]));
  const fresh = new Map(withKeys(wanted));
  for (const [key, node] of old) if (!fresh.has(key)) parent.removeChild(node);
  let next = parent.firstChild;
  for (const [key, node] of fresh) {
    const kept = old.get(key);
    if (kept) patch(kept, node);
    if (next && kept === next) next = next.nextSibling;
    else parent.insertBefore(kept ?? node, next);
  }
}

function patch(node: Node, wanted: Node): void {
  if (node.isEqualNode(wanted)) return;
  if (!(node instanceof Element && wanted instanceof Element)) {
    node.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) node.setAttribute(name, value);
  patchChildren(node, [...wanted.childNodes]);
}

/** A node is known by its `data-key`, or else by its place. */
function withKeys(nodes: Node[]): [string, Node][] {
  return nodes.map((node, index) => {
    const key = node instanceof Element ? node.getAttribute("data-key") : null;
    return [`${node.nodeName} ${key === null ? index : `key ${key}`}`, node];
  });
}

function nodesOf(children: Child[]): Node[] {
  return children.flatMap((child) => (child ? (typeof child === "string" ? new Text(child) : child) : []));
}
