// Nodes as a grid: cards for a few, marks for thousands. It is one stop for Tab, and arrows move within it.

import { el, patch } from './dom.js';
import { label } from './fleet.js';
import { lookOf, maintenanceWords, mark, pathOf } from './parts.js';
import { age } from './time.js';

/** @import { Summary } from './types.js' */

const mostCards = 120;
const mostTiles = 1500;

export class Grid {
  element = el('div.grid', { role: 'group', 'aria-label': 'Nodes; the arrow keys move between them' });
  /** @type {Map<string, {cell: HTMLElement, node: Summary}>} */
  #cells = new Map();
  /** @type {Summary[]} */
  #shown = [];
  /** @type {HTMLElement | undefined} the cell that Tab reaches */
  #current;

  /** @param {(node: Summary | undefined) => void} point is told of the node under the pointer or the focus */
  constructor(point) {
    /** @param {Event} event */
    const pointed = (event) => {
      const cell = /** @type {HTMLElement} */ (event.target).closest('a');
      if (!cell) return;
      point(this.#cells.get(cell.dataset.uuid ?? '')?.node);
      if (event.type === 'focusin') this.#makeCurrent(cell);
    };
    this.element.addEventListener('pointerover', pointed);
    this.element.addEventListener('focusin', pointed);
    this.element.addEventListener('pointerleave', () => point(undefined));
    this.element.addEventListener('keydown', (event) => this.#move(event));
  }

  /** @param {Summary[]} nodes */
  show(nodes) {
    const size = nodes.length <= mostCards ? 'cards' : nodes.length <= mostTiles ? 'tiles' : 'dots';
    const focused = this.element.contains(document.activeElement) && this.#current?.dataset.uuid;
    if (this.element.dataset.size !== size) {
      this.element.dataset.size = size;
      this.element.replaceChildren();
      this.#cells.clear();
    }
    const wanted = new Set(nodes.map((node) => node.uuid));
    for (const { uuid } of this.#shown) {
      if (wanted.has(uuid)) continue;
      this.#cells.get(uuid)?.cell.remove();
      this.#cells.delete(uuid);
    }
    let next = this.element.firstElementChild;
    for (const node of nodes) {
      const cell = this.#cellFor(node, size === 'cards');
      if (cell === next) next = next.nextElementSibling;
      else this.element.insertBefore(cell, next);
    }
    this.#shown = nodes;
    if (!this.#current?.isConnected) this.#makeCurrent(this.#cells.get(focused || '')?.cell ?? this.#cells.get(nodes[0]?.uuid)?.cell);
    if (focused) this.#current?.focus({ preventScroll: true });
  }

  focus() {
    this.#current?.focus();
  }

  /**
   * @param {Summary} node
   * @param {boolean} asCard
   */
  #cellFor(node, asCard) {
    const known = this.#cells.get(node.uuid);
    if (known?.node === node) return known.cell;
    const cell = known?.cell ?? el('a', { href: pathOf(node), tabindex: '-1', 'data-uuid': node.uuid });
    this.#cells.set(node.uuid, { cell, node });
    const look = lookOf(node);
    const words = `${label(node)}: ${node.provision_state}${maintenanceWords(node)}${node.problem ? '; needs attention' : ''}`;
    const classes = asCard ? `card is-${look}` : `mark ${look}`;
    if (cell.className !== classes) cell.className = classes;
    if (cell.ariaLabel !== words) cell.ariaLabel = words;
    if (asCard) {
      patch(cell, el('strong', { title: label(node) }, label(node)), el('span.state', {}, mark(look), node.provision_state, el('small', {}, age(node.since))),
        el('small', {}, node.power_state ?? 'power unknown', maintenanceWords(node)));
    }
    return cell;
  }

  /** @param {HTMLElement | undefined} cell */
  #makeCurrent(cell) {
    if (this.#current) this.#current.tabIndex = -1;
    if ((this.#current = cell)) cell.tabIndex = 0;
  }

  /** @param {KeyboardEvent} event */
  #move(event) {
    const last = this.#shown.length - 1;
    const at = this.#shown.findIndex((node) => node.uuid === this.#current?.dataset.uuid);
    const columns = getComputedStyle(this.element).gridTemplateColumns.split(' ').length;
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, ArrowUp: at - columns, ArrowDown: at + columns, Home: 0, End: last }[event.key];
    if (to === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.#cells.get(this.#shown[to]?.uuid)?.cell.focus();
  }
}
