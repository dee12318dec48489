// Building and updating the page. A string only ever becomes a text node.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @param {string} kind a tag and its classes, such as "p.note.faint"
 * @param {Record<string, string | false | undefined>} attributes
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function el(kind, attributes = {}, ...children) {
  const [tag, ...classes] = kind.split('.');
  const element = document.createElement(tag);
  if (classes.length > 0) element.className = classes.join(' ');
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'string') element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

/** @param {Child[]} children */
function present(children) {
  return children.flatMap((child) => (child ? [typeof child === 'string' ? new Text(child) : child] : []));
}

/**
 * Makes an element's children equal to new ones, and touches only what differs, so that the focus and
 * a selection survive an update.
 * @param {Node} parent
 * @param {...Child} children
 */
export function patch(parent, ...children) {
  const wanted = present(children);
  wanted.forEach((fresh, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.appendChild(fresh);
    else if (old.isEqualNode(fresh)) return;
    else if (old instanceof Element && old.cloneNode().isEqualNode(fresh.cloneNode())) patch(old, ...fresh.childNodes);
    else parent.replaceChild(fresh, old);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/**
 * @param {string} selector
 * @returns {HTMLElement} a part of index.html
 */
export function fixture(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}
