// The table's columns: which are chosen, and how each shows its value. The browser remembers the choice.

import { get, messageOf } from './api.js';
import { button, input, menu } from './controls.js';
import { el, patch } from './dom.js';
import { lookOf, maintenanceWords, mark } from './parts.js';
import { age } from './time.js';

/** @import { QueryKey, Row } from './types.js' */

export const onPhone = matchMedia('(width < 40rem)');

const storageKey = 'unironic.columns';
const usual = () => (onPhone.matches ? ['state', 'power'] : ['state', 'power', 'owner', 'resource_class', 'model', 'cpus', 'memory_gb', 'disks', 'bios']);

/** @type {Record<string, string>} the titles that are not simply their key */
const titles = {
  uuid: 'UUID', resource_class: 'Class', since: 'In state', bmc: 'BMC', mac: 'MAC', cpus: 'CPUs', cpu_model: 'CPU model',
  memory_gb: 'Memory GB', disk_gb: 'Disk GB', bios: 'BIOS', bmc_firmware: 'BMC firmware',
};

/** @param {string} key */
export const titleOf = (key) => titles[key] ?? (key.includes('.') ? key : key[0].toUpperCase() + key.slice(1).replaceAll('_', ' '));

/**
 * @param {Row} node
 * @param {string} key
 * @returns {import('./dom.js').Child}
 */
export function cellOf(node, key) {
  if (key === 'since') return age(node.since);
  if (key === 'state') return el('span.state', {}, mark(lookOf(node)), el('span', {}, node.provision_state, el('span.faint', {}, maintenanceWords(node))));
  const value = (key === 'power' ? node.power_state?.replace('power ', '') : node.values?.[key]) ?? '';
  const text = typeof value === 'boolean' ? (value ? 'yes' : 'no') : [value].flat().join(', ');
  return text === '' ? el('span.blank', { 'aria-hidden': 'true' }, '–') : el('span.value', {}, text);
}

/** @returns {string[]} */
function remembered() {
  try {
    return localStorage.getItem(storageKey)?.split(',').filter(Boolean) ?? usual();
  } catch {
    return usual(); // The browser may be set to keep nothing.
  }
}

export class ColumnChooser {
  /** The keys after the name. */
  chosen = remembered();
  #changed;
  /** @type {string[]} */
  #offered = [];
  #boxes = el('div.column-boxes');
  #other = input({ name: 'other_column', placeholder: 'Add one, such as extra.rack', 'aria-label': 'Another column', enterkeyhint: 'done' });
  #fault = el('small', { role: 'alert' });
  element = menu('columns', 'Columns', this.#other, this.#fault, this.#boxes,
    button('button', { name: 'usual_columns' }, 'Reset', () => this.#choose(usual())));

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
    this.#boxes.addEventListener('change', (event) => {
      const { value, checked } = /** @type {HTMLInputElement} */ (event.target);
      this.#choose(checked ? [...this.chosen, value] : this.chosen.filter((key) => key !== value));
    });
    this.#other.addEventListener('keydown', (event) => event.key === 'Enter' && this.#add(this.#other.value.trim()));
  }

  /** @param {QueryKey[]} keys */
  offer(keys) {
    this.#offered = keys.map((key) => key.name).filter((name) => name !== 'name' && !name.includes('.'));
    this.#draw();
  }

  /** @param {string} key The server judges it before it is remembered. */
  async #add(key) {
    try {
      await get(`/unironic/nodes?${new URLSearchParams({ limit: '0', columns: key })}`);
      this.#other.value = '';
      patch(this.#fault);
      this.#choose([...this.chosen, ...key.split(/[\s,]+/).filter((name) => name && name !== 'name')]);
    } catch (error) {
      patch(this.#fault, messageOf(error));
    }
  }

  /** @param {string[]} keys */
  #choose(keys) {
    this.chosen = [...new Set(keys)];
    this.#draw();
    this.#changed();
    localStorage.setItem(storageKey, this.chosen.join(','));
  }

  #draw() {
    this.#offered = [...new Set([...this.chosen.filter((key) => !this.#offered.includes(key)), ...this.#offered])];
    patch(this.#boxes, ...this.#offered.map((key) => el('label', {}, el('input', { type: 'checkbox', name: 'column', value: key }), titleOf(key))));
    for (const box of this.#boxes.querySelectorAll('input')) box.checked = this.chosen.includes(box.value);
  }
}
