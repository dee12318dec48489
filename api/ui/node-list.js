// What the table and the grid share: an element for each node, which outlives updates, so that the focus does too.
// Tab reaches only the current one, and the arrow keys move to the others.

/** @import { Row } from './types.js' */

/** @param {Element | undefined} item */
const stopsOf = (item) => /** @type {HTMLElement[]} */ (!item ? [] : item.matches('a') ? [item] : [...item.querySelectorAll('input, a')]);

export class NodeList {
  #parent;
  /** @type {HTMLElement[]} */
  #items = [];
  /** @type {HTMLElement | undefined} */
  #current;

  /**
   * @param {HTMLElement} parent
   * @param {() => number} across how many items stand side by side
   */
  constructor(parent, across) {
    this.#parent = parent;
    parent.addEventListener('focusin', (event) => this.#makeCurrent(this.itemOf(event)));
    parent.addEventListener('keydown', (event) => this.#move(event, across()));
  }

  /** @param {Event} event */
  itemOf(event) {
    return this.#items.find((item) => item.contains(/** @type {Node} */ (event.target)));
  }

  /**
   * @param {Row[]} nodes
   * @param {(node: Row) => HTMLElement} create makes an element whose stops Tab does not reach
   * @param {(item: HTMLElement, node: Row) => void} fill
   */
  show(nodes, create, fill) {
    const stop = stopsOf(this.#current).indexOf(/** @type {HTMLElement} */ (document.activeElement));
    const place = stop < 0 || !this.#current ? 0 : Math.min(this.#items.indexOf(this.#current), nodes.length - 1);
    const known = new Map(this.#items.map((item) => [item.dataset.uuid, item]));
    this.#items = nodes.map((node) => {
      const item = known.get(node.uuid) ?? create(node);
      known.delete(node.uuid);
      fill(item, node);
      return item;
    });
    for (const gone of known.values()) gone.remove();
    let next = this.#parent.firstElementChild;
    for (const item of this.#items) {
      if (item === next) next = next.nextElementSibling;
      else this.#parent.insertBefore(item, next);
    }
    if (this.#current?.parentNode !== this.#parent) this.#makeCurrent(this.#items[place]);
    stopsOf(this.#current)[stop]?.focus({ preventScroll: true });
  }

  focus() {
    stopsOf(this.#current).at(-1)?.focus();
  }

  /** @param {HTMLElement | undefined} item */
  #makeCurrent(item) {
    for (const stop of stopsOf(this.#current)) stop.tabIndex = -1;
    for (const stop of stopsOf((this.#current = item))) stop.tabIndex = 0;
  }

  /**
   * @param {KeyboardEvent} event
   * @param {number} across
   */
  #move(event, across) {
    if (!this.#current || event.altKey || event.metaKey) return;
    const at = this.#items.indexOf(this.#current);
    /** @type {Record<string, number>} */
    const sideways = across > 1 ? { ArrowLeft: at - 1, ArrowRight: at + 1 } : {};
    const to = { ArrowUp: at - across, ArrowDown: at + across, Home: 0, End: this.#items.length - 1 }[event.key] ?? sideways[event.key];
    if (to === undefined) return;
    event.preventDefault();
    stopsOf(this.#items[to])[stopsOf(this.#current).indexOf(/** @type {HTMLElement} */ (event.target))]?.focus();
  }
}
