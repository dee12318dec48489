// A node's BIOS settings, of which a server has hundreds.

import { input } from './controls.js';
import { el, patch } from './dom.js';
import { count, fact, quiet } from './parts.js';

/** @import { BIOSSetting } from './types.js' */

export class BIOSSettings {
  #count = el('span.count');
  #filter = input({ type: 'search', placeholder: 'Filter by name or value', 'aria-label': 'Filter the BIOS settings' });
  #list = el('dl.pairs', { tabindex: '0', 'aria-label': 'BIOS settings' });
  #note = el('div', { role: 'status' });
  element = el('section.panel', { id: 'bios', hidden: '' }, el('h2', {}, 'BIOS settings', this.#count), this.#filter, this.#list, this.#note);
  /** @type {BIOSSetting[]} */
  #settings = [];

  constructor() {
    this.#filter.addEventListener('input', () => this.show(this.#settings));
  }

  /** @param {BIOSSetting[]} settings */
  show(settings) {
    this.#settings = settings;
    const words = this.#filter.value.toLowerCase().split(/[\s=]+/);
    const matching = settings.filter(({ name, value }) => words.every((word) => `${name} ${value ?? ''}`.toLowerCase().includes(word)));
    this.element.hidden = false;
    this.#filter.hidden = this.#count.hidden = settings.length === 0;
    this.#list.hidden = matching.length === 0;
    patch(this.#count, matching.length < settings.length && `${count(matching.length)} of `, count(settings.length));
    patch(this.#list, ...matching.map(({ name, value }) => fact(name, String(value ?? '') || el('span.faint', {}, 'empty'))));
    patch(this.#note, matching.length === 0 && quiet(settings.length > 0 ? 'No setting matches.' : 'None has been read from the BMC.'));
  }
}
