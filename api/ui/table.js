// A page of nodes as a table, which the server sorts.

import { cellOf, titleOf } from './columns.js';
import { button, input } from './controls.js';
import { el, patch } from './dom.js';
import { label } from './fleet.js';
import { NodeList } from './node-list.js';
import { lookOf, pathOf, wrappedName } from './parts.js';

/** @import { Selection } from './selection.js' */
/** @import { QueryKey, Row } from './types.js' */

/** @param {string} key Both extra.KEY and extra.rack give "extra.". */
const familyOf = (key) => key.replace(/\..*/, '.');

export class Table {
  #pageBox = input({ type: 'checkbox', id: 'select-page', 'aria-label': 'Select this page' });
  #head = el('tr', {}, el('th.pick', {}, el('label', {}, this.#pageBox)));
  #body = el('tbody');
  #table = el('table', { id: 'nodes', 'aria-label': 'Nodes' }, el('thead', {}, this.#head), this.#body);
  element = el('div.node-table', {}, this.#table);
  #list = new NodeList(this.#body, () => 1);
  /** @type {Map<string, HTMLElement>} kept, so that a heading has the focus still after it has sorted */
  #headings = new Map();
  #sortBy;

  /**
   * @param {(key: string) => void} sortBy
   * @param {(uuid: string, asRange: boolean) => void} toggle
   * @param {() => void} togglePage
   */
  constructor(sortBy, toggle, togglePage) {
    this.#sortBy = sortBy;
    this.#pageBox.addEventListener('click', togglePage);
    /** @param {MouseEvent | KeyboardEvent} event */
    const select = (event) => toggle(this.#list.itemOf(event)?.dataset.uuid ?? '', event.shiftKey);
    this.#body.addEventListener('click', (event) => /** @type {HTMLElement} */ (event.target).closest('.pick') && select(event));
    this.#body.addEventListener('keydown', (event) => {
      if (event.key !== ' ' || !(event.target instanceof HTMLAnchorElement)) return;
      event.preventDefault();
      select(event);
    });
    // The headings can stick to the window only while their box does not scroll, so it scrolls only when it must.
    const fit = new ResizeObserver(() => this.element.classList.toggle('scrolls', this.#table.offsetWidth > this.element.clientWidth + 1));
    for (const box of [this.element, this.#table]) fit.observe(box);
  }

  /**
   * @param {Row[]} nodes
   * @param {{columns: string[], sort: string, keys: QueryKey[]}} layout
   * @param {Selection} selection
   */
  show(nodes, { columns, sort, keys }, selection) {
    /** @param {string} column */
    const keyOf = (column) => keys.find((key) => familyOf(key.name) === familyOf(column));
    const aligned = columns.map((column) => column === 'since' || (keyOf(column)?.type === 'number' && !keyOf(column)?.list));
    this.#showHeadings(['name', ...columns].map((column, i) => this.#heading(column, keyOf(column), aligned[i - 1] ?? false, sort)));
    const selected = nodes.filter((node) => selection.has(node)).length;
    this.#pageBox.checked = selected > 0 && selected === nodes.length;
    this.#pageBox.indeterminate = selected > 0 && selected < nodes.length;

    this.#list.show(nodes, (node) => el('tr', { 'data-uuid': node.uuid }, el('td.pick', {}, el('input', { type: 'checkbox', tabindex: '-1' })),
      el('th', { scope: 'row' }, el('a.name', { href: pathOf(node), tabindex: '-1' }))), (row, node) => {
      const [box, link] = /** @type {NodeListOf<HTMLInputElement>} */ (row.querySelectorAll('input, a'));
      row.className = `is-${lookOf(node)}`;
      box.checked = selection.has(node);
      box.ariaLabel = `Select ${label(node)}`;
      patch(link, ...wrappedName(node));
      while (row.children.length > columns.length + 2) row.lastChild?.remove();
      columns.forEach((column, i) => {
        const cell = /** @type {HTMLElement} */ (row.children[i + 2] ?? row.appendChild(el('td')));
        cell.dataset.key = column;
        cell.classList.toggle('number', aligned[i]);
        patch(cell, cellOf(node, column));
      });
    });
  }

  focus() {
    this.#list.focus();
  }

  /** @param {HTMLElement[]} headings */
  #showHeadings(headings) {
    const [pick, ...shown] = this.#head.children;
    if (shown.length !== headings.length || shown.some((heading, i) => heading !== headings[i])) this.#head.replaceChildren(pick, ...headings);
  }

  /**
   * @param {string} column
   * @param {QueryKey | undefined} key
   * @param {boolean} isNumber
   * @param {string} sort
   */
  #heading(column, key, isNumber, sort) {
    const heading = this.#headings.get(column)
      ?? el('th', { scope: 'col' }, button('button', { name: 'sort', value: column }, titleOf(column), () => this.#sortBy(column)));
    this.#headings.set(column, heading);
    heading.ariaSort = sort === column ? 'ascending' : sort === `-${column}` ? 'descending' : null;
    heading.title = key ? `${column}: ${key.help}` : column;
    heading.classList.toggle('number', isNumber);
    heading.firstElementChild?.toggleAttribute('disabled', key?.sortable === false);
    return heading;
  }
}
