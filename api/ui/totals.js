// The fleet's totals, each of which is also a filter. Each counts what its term finds, so a node can be in two:
// "Active" and "Maintenance" are what `baremetal node list` gives for --provision-state active and --maintenance.

import { button } from './controls.js';
import { el, patch } from './dom.js';
import { count, mark } from './parts.js';
import { replaceTerms, term, termsOf } from './query.js';

/** @import { Totals } from './types.js' */

/** @type {{title: string, look: string, term: string, of: (totals: Totals) => number | undefined}[]} */
const tiles = [
  { title: 'Active', look: 'active', term: 'state=active', of: ({ states }) => states.active },
  { title: 'Available', look: 'available', term: 'state=available', of: ({ states }) => states.available },
  { title: 'Manageable', look: 'enrolled', term: 'state=manageable', of: ({ states }) => states.manageable },
  { title: 'Enroll', look: 'enrolled', term: 'state=enroll', of: ({ states }) => states.enroll },
  { title: 'Working', look: 'working', term: 'category=working', of: ({ categories }) => categories.working },
  { title: 'Stalled', look: 'stalled', term: 'category=stalled', of: ({ categories }) => categories.stalled },
  { title: 'Maintenance', look: 'maintenance', term: 'maintenance=true', of: ({ maintenance }) => maintenance },
  { title: 'Failed', look: 'failed', term: 'category=failed', of: ({ categories }) => categories.failed },
];

/** @param {string} text */
const isOfTheTotals = (text) => text.startsWith('state=') || tiles.some((tile) => tile.term === text);

export class TotalsBar {
  #query = '';
  #buttons;
  /** The menu of every state that a node is in. */
  states = /** @type {HTMLSelectElement} */ (el('select', { name: 'state', 'aria-label': 'State' }));

  /** @param {(query: string) => void} ask */
  constructor(ask) {
    this.#buttons = tiles.map((tile) => button('button.total', { value: tile.term, title: tile.term }, '', () => {
      const pressed = termsOf(this.#query).includes(tile.term);
      ask(replaceTerms(this.#query, pressed ? (text) => text === tile.term : isOfTheTotals, pressed ? '' : tile.term));
    }));
    this.element = el('div.totals', {}, ...this.#buttons);
    this.states.addEventListener('change', () => ask(replaceTerms(this.#query, (text) => text.startsWith('state='), this.states.value)));
  }

  /**
   * @param {Totals | undefined} totals
   * @param {string} query
   */
  show(totals, query) {
    this.#query = query;
    const terms = termsOf(query);
    tiles.forEach((tile, i) => {
      const [number, pressed] = [(totals && tile.of(totals)) ?? 0, terms.includes(tile.term)];
      this.#buttons[i].hidden = tile.look === 'stalled' && number === 0 && !pressed;
      this.#buttons[i].ariaPressed = String(pressed);
      patch(this.#buttons[i], el('span', {}, mark(tile.look), tile.title), el(number > 0 ? 'strong' : 'strong.faint', {}, totals ? count(number) : '–'));
    });
    if (this.states.matches(':focus')) return; // It may be open.
    const states = Object.entries(totals?.states ?? {}).sort().map(([state, number]) => ({ value: term('state', state), text: `${state} (${count(number)})` }));
    patch(this.states, el('option', { value: '' }, 'State'), ...states.map(({ value, text }) => el('option', { value }, text)));
    this.states.value = states.find(({ value }) => terms.includes(value))?.value ?? '';
  }
}
