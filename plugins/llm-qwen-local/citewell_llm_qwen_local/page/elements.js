/** Children that are strings become text, never markup. The class names are the admin page's. */
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function panel(title, actions, ...content) {
  const heading = element("header", { className: "heading" }, element("h2", {}, title), ...actions);
  return element("section", { className: "card stack" }, heading, ...content);
}
