// The fleet's query as a person edits it. Only the server parses the language; this adds and removes whole terms.

import { button, input } from './controls.js';
import { el, patch } from './dom.js';

/** @import { QueryKey } from './types.js' */

const examples = ['memory_gb<256 vendor=dell', 'bios!=1.8.2', 'state=active,available', 'model~r650', 'extra.rack=r1', '-traits=CUSTOM_GPU', 'problem=*'];
const typingPause = 250;

/** @param {string} query */
export const termsOf = (query) => [...query.matchAll(/(?:"[^"]*"?|[^\s"])+/g)].map(([found]) => found);

/**
 * @param {string} key
 * @param {string} value
 */
export const term = (key, value) => `${key}=${/^[\w.-]+$/.test(value) ? value : JSON.stringify(value)}`;

/**
 * @param {string} query
 * @param {(term: string) => boolean} isReplaced
 * @param {string} wanted a term, or nothing
 */
export const replaceTerms = (query, isReplaced, wanted) => [...termsOf(query).filter((old) => !isReplaced(old)), wanted].join(' ').trim();

/** The search field, with its error and a list of the keys. */
export class QueryBox {
  input = input({ type: 'search', id: 'search', placeholder: 'Name, MAC, serial, or memory_gb<256  ( / )', 'aria-label': 'Query', 'aria-describedby': 'query-error' });
  error = el('div', { id: 'query-error', role: 'alert' });
  help = el('div', { id: 'query-help', hidden: '' });
  helpButton = button('button.button', { name: 'keys', 'aria-controls': 'query-help', 'aria-expanded': 'false' }, 'Keys', () => {
    this.help.hidden = !this.help.hidden;
    this.helpButton.ariaExpanded = String(!this.help.hidden);
  });
  #timer = 0;
  /** Whether the last query came from the typing that is still going on. */
  #typing = false;
  #asked;

  /**
   * @param {AbortSignal} signal
   * @param {(query: string, amends: boolean) => void} asked `amends` if it only goes on with the last one
   * @param {() => void} leave moves on to the nodes
   */
  constructor(signal, asked, leave) {
    this.#asked = asked;
    signal.addEventListener('abort', () => clearTimeout(this.#timer));
    this.input.addEventListener('input', () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#ask(), typingPause);
    });
    this.input.addEventListener('blur', () => {
      if (this.#timer && !signal.aborted) this.#ask();
      this.#typing = false;
    });
    this.input.addEventListener('keydown', (event) => {
      if (event.key !== 'Enter' && event.key !== 'ArrowDown') return;
      event.preventDefault();
      this.#ask();
      this.#typing = false;
      leave();
    });
    this.help.addEventListener('click', (event) => {
      const text = /** @type {HTMLElement} */ (event.target).closest('button')?.value;
      if (!text) return;
      this.input.value = `${this.input.value.trim()} ${text}`.trimStart();
      this.input.focus();
      if (examples.includes(text)) this.#ask();
    });
  }

  #ask() {
    clearTimeout(this.#timer);
    this.#timer = 0;
    const query = this.input.value.trim();
    // Emptying the field is a step of its own, which Back undoes.
    this.#asked(query, this.#typing && query !== '');
    this.#typing = query !== '';
  }

  /** @param {string} message */
  showError(message) {
    this.input.ariaInvalid = message ? 'true' : null;
    patch(this.error, message);
  }

  /** @param {QueryKey[]} keys */
  showKeys(keys) {
    /** @param {QueryKey} key A family such as extra.KEY is completed by the person. */
    const start = (key) => (key.name.includes('.') ? key.name.replace(/\..*/, '.') : `${key.name}=`);
    patch(this.help,
      el('p', {}, 'A bare word finds names, UUIDs, MACs, BMC addresses and serial numbers. All terms must hold. Quote a value with spaces.'),
      el('p.examples', {}, ...examples.map((example) => button('button', { value: example }, example))),
      el('ul', {}, ...keys.map((key) => el('li', {},
        button('button', { value: start(key), title: key.values?.join(', ') }, key.name), el('span', {}, key.help)))));
  }
}
