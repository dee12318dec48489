// A page of nodes as a grid: cards for a few, and named tiles for more.

import { el, patch } from './dom.js';
import { label } from './fleet.js';
import { NodeList } from './node-list.js';
import { lookOf, maintenanceWords, mark, pathOf, wrappedName } from './parts.js';
import { age } from './time.js';

/** @import { Selection } from './selection.js' */
/** @import { Row } from './types.js' */

export const mostCards = 120;

export class Grid {
  element = el('div.grid', { role: 'group', 'aria-label': 'Nodes; the arrow keys move between them, and Space selects' });
  #list = new NodeList(this.element, () => getComputedStyle(this.element).gridTemplateColumns.split(' ').length);

  /**
   * @param {(uuid: string | undefined) => void} point is told of the node under the pointer or the focus
   * @param {(uuid: string, asRange: boolean) => void} toggle
   */
  constructor(point, toggle) {
    /** @param {Event} event */
    const uuidOf = (event) => this.#list.itemOf(event)?.dataset.uuid;
    for (const kind of ['pointerover', 'focusin', 'pointerleave']) this.element.addEventListener(kind, (event) => point(uuidOf(event)));
    /**
     * @param {Event} event
     * @param {boolean} asRange
     */
    const select = (event, asRange) => {
      const uuid = uuidOf(event);
      event.preventDefault();
      if (uuid) toggle(uuid, asRange);
    };
    this.element.addEventListener('keydown', (event) => event.key === ' ' && select(event, event.shiftKey));
    this.element.addEventListener('click', (event) => event.shiftKey && select(event, false));
  }

  /**
   * @param {Row[]} nodes
   * @param {number} total of all pages
   * @param {Selection} selection
   */
  show(nodes, total, selection) {
    const asCards = total <= mostCards;
    this.element.dataset.size = asCards ? 'cards' : 'tiles';
    this.#list.show(nodes, (node) => el('a', { href: pathOf(node), tabindex: '-1', 'data-uuid': node.uuid }), (cell, node) => {
      const [look, selected] = [lookOf(node), selection.has(node)];
      cell.className = `${asCards ? 'card' : 'tile'} is-${look}${selected ? ' selected' : ''}`;
      cell.ariaLabel = `${label(node)}: ${node.provision_state}${maintenanceWords(node)}${node.problem ? '; needs attention' : ''}${selected ? '; selected' : ''}`;
      if (!asCards) return patch(cell, mark(look), el('span', {}, ...wrappedName(node)));
      patch(cell, el('strong', {}, ...wrappedName(node)), el('span.state', {}, mark(look), node.provision_state, el('small', {}, age(node.since))),
        el('small', {}, node.power_state ?? 'power unknown', maintenanceWords(node)));
    });
  }

  focus() {
    this.#list.focus();
  }
}
