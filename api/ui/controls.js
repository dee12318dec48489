// Buttons, fields, menus and dialogs. The browser's own popover and dialog see to the focus and to Escape.

import { el } from './dom.js';

/** @import { Child } from './dom.js' */

const menuWidth = 272;

/**
 * @param {string} kind as for `el`
 * @param {Record<string, string | false | undefined>} attributes
 * @param {string} text
 * @param {() => void} [pressed]
 */
export function button(kind, attributes, text, pressed) {
  const element = /** @type {HTMLButtonElement} */ (el(kind, { type: 'button', ...attributes }, text));
  if (pressed) element.addEventListener('click', pressed);
  return element;
}

/** @param {Record<string, string | false | undefined>} attributes */
export const input = (attributes) => /** @type {HTMLInputElement} */ (
  el('input', { autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false', ...attributes }));

/**
 * @param {Child} title
 * @param {HTMLElement} control
 */
export const field = (title, control) => el('label.field', {}, el('span', {}, title), control);

/**
 * A button that drops down a list. Pressing a button in the list closes it.
 * @param {string} name
 * @param {string} title
 * @param {...Child} items
 */
export function menu(name, title, ...items) {
  const opener = button('button.button.opener', { name }, title);
  const list = el('div.menu-list', { popover: '' }, ...items);
  opener.popoverTargetElement = list;
  list.addEventListener('beforetoggle', () => {
    const { left, top, bottom } = opener.getBoundingClientRect();
    const upward = innerHeight - bottom < top / 2;
    Object.assign(list.style, {
      width: `${menuWidth}px`, left: `${Math.max(Math.min(left, document.documentElement.clientWidth - menuWidth - 8), 0)}px`,
      top: upward ? '' : `${bottom + 4}px`, bottom: upward ? `${innerHeight - top + 4}px` : '',
      maxHeight: `${(upward ? top : innerHeight - bottom) - 12}px`,
    });
  });
  // It closes first, so that a dialog gives the focus back to the opener.
  list.addEventListener('click', (event) => /** @type {HTMLElement} */ (event.target).closest('button') && list.hidePopover(), { capture: true });
  const element = el('div.menu', {}, opener, list);
  element.addEventListener('keydown', (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    if (!list.matches(':popover-open')) opener.click();
    const stops = /** @type {HTMLElement[]} */ ([...list.querySelectorAll('button:not([hidden]), input')]);
    stops[(stops.indexOf(/** @type {HTMLElement} */ (event.target)) + step + stops.length) % stops.length]?.focus();
  });
  return element;
}

/** A modal form. It leaves the page when it closes, or when the address changes. */
export class Dialog {
  heading = el('h2', { id: 'dialog-title' });
  form = el('form');
  element = /** @type {HTMLDialogElement} */ (el('dialog', { 'aria-labelledby': 'dialog-title' }, this.heading, this.form));
  /** Set while closing it would cut work short. */
  busy = false;
  #closed = new AbortController();
  signal = this.#closed.signal;

  /** @param {string} title */
  constructor(title) {
    this.heading.textContent = title;
    this.form.addEventListener('submit', (event) => event.preventDefault());
    this.element.addEventListener('close', () => this.close());
    addEventListener('hashchange', () => this.busy || this.close(), { signal: this.signal });
    document.body.append(this.element);
    this.element.showModal();
  }

  close() {
    this.element.close();
    this.element.remove();
    this.#closed.abort();
  }

  /** @param {...Child} others the buttons that go on */
  footer(...others) {
    return el('footer', {}, button('button.button', { name: 'close' }, others.length > 0 ? 'Cancel' : 'Close', () => this.close()), ...others);
  }
}

/** A field that wants a node's name or a count typed, before something that cannot be undone. */
export class TypedConfirmation {
  input = input({ name: 'confirmation' });
  #prompt = el('span');
  element = field(this.#prompt, this.input);
  #wanted = '';

  /** @param {string[]} names of the nodes at stake; with none, the field is hidden */
  ask(names) {
    const wanted = names.length > 1 ? String(names.length) : names[0] ?? '';
    if (wanted !== this.#wanted) this.input.value = '';
    this.#wanted = wanted;
    this.element.hidden = !wanted;
    this.#prompt.replaceChildren(`To confirm, type the ${names.length > 1 ? 'number of nodes' : 'node’s name'}: `, el('strong', {}, wanted));
  }

  get given() {
    return this.input.value.replaceAll(',', '').trim() === this.#wanted.replaceAll(',', '');
  }
}
