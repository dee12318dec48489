// A node's live serial console. The server keeps the screen, and sends the rows that change.

import { address } from './api.js';
import { encodeKey } from './console-keys.js';
import { el, patch } from './dom.js';
import { mark } from './parts.js';

/** @import { ConsoleMessage, ScreenUpdate, Span } from './types.js' */

const scrollbackRows = 2000;
const maxPasteBytes = 64 * 1024;

/** Keys that a phone lacks, or that a browser keeps for itself. */
const keyButtons = [
  { label: 'Esc', key: 'Escape' }, { label: 'Tab', key: 'Tab' }, { label: 'Ctrl+C', key: 'c', ctrlKey: true },
  { label: '←', key: 'ArrowLeft' }, { label: '↑', key: 'ArrowUp' }, { label: '↓', key: 'ArrowDown' }, { label: '→', key: 'ArrowRight' },
  { label: 'Enter', key: 'Enter' }, { label: 'Del', key: 'Delete' },
  ...Array.from({ length: 12 }, (_, i) => ({ label: `F${i + 1}`, key: `F${i + 1}` })),
];

/** @type {Record<string, {look: string, words: string}>} */
const states = {
  connecting: { look: 'working', words: 'Connecting' },
  live: { look: 'active', words: 'Connected' },
  closed: { look: 'warning', words: 'Closed' },
};
const otherState = { look: 'warning', words: 'Not connected' };

const handshakeFailed = 'The server does not answer, or has refused the login. A proxy must pass on WebSockets, and keep the Host header or be named by --public-url.';

/**
 * Connects, and fills an element with the console until it is closed or the signal aborts.
 * @param {HTMLElement} place
 * @param {string} path the console's route
 * @param {AbortSignal} signal
 * @param {() => void} closed called when the person closes it
 */
export function openConsole(place, path, signal, closed) {
  const status = el('span.console-status', { role: 'status' });
  const [scrollback, screen] = [el('div.scrollback'), el('div.screen')];
  const view = el('div.terminal', { tabindex: '-1' }, scrollback, screen);
  // A text field gets pastes, input methods and a phone's keyboard.
  const keyboard = /** @type {HTMLTextAreaElement} */ (el('textarea', {
    'aria-label': 'Type at the console', 'aria-describedby': 'console-hint', autocapitalize: 'off', autocomplete: 'off', autocorrect: 'off', spellcheck: 'false',
  }));
  const again = button('Connect again', connect);
  const close = button('Close', () => {
    disconnect();
    place.replaceChildren();
    closed();
  });
  const keys = keyButtons.map((pressed) => {
    const key = button(pressed.label, () => type(encodeKey(pressed, applicationKeys) ?? ''));
    key.addEventListener('mousedown', (event) => event.preventDefault()); // a phone's keyboard stays up
    return key;
  });
  place.replaceChildren(el('section.panel.console', {},
    el('div.console-bar', {}, el('h2', {}, 'Serial console'), status, again, close),
    el('div.console-frame', {}, keyboard, view),
    el('div.console-keys', { role: 'group', 'aria-label': 'Keys to send' }, ...keys),
    el('small', { id: 'console-hint' }, 'What you type goes to the machine, and others who have the console open see it. If the screen is empty, try Enter. Shift+Tab or Ctrl+] moves the focus out.')));

  /** @type {WebSocket | undefined} */
  let socket;
  let state = 'connecting';
  let applicationKeys = false;

  /**
   * @param {string} next
   * @param {string} [reason]
   */
  function say(next, reason) {
    state = next;
    const { look, words } = states[state] ?? otherState;
    patch(status, mark(look), el('span', {}, words, reason && el('span.faint', {}, ` · ${reason}`)));
    again.hidden = state !== 'closed';
    view.classList.toggle('inactive', state !== 'live');
  }

  function connect() {
    disconnect();
    say('connecting');
    scrollback.replaceChildren();
    keyboard.focus();
    const opened = (socket = new WebSocket(`${address(path).replace(/^http/, 'ws')}?screen=true`));
    let heard = false;
    opened.onmessage = (event) => {
      heard = true;
      /** @type {ConsoleMessage} */
      const message = JSON.parse(event.data);
      if (message.screen) draw(message.screen);
      if (message.state) say(message.state, message.state === 'live' ? '' : message.reason);
      if (message.dropped) say(state, message.dropped);
    };
    opened.onclose = () => {
      if (state !== 'closed') say('closed', heard ? 'The connection to the server was lost.' : handshakeFailed);
    };
  }

  function disconnect() {
    if (socket) socket.onmessage = socket.onclose = null;
    socket?.close();
  }

  /** @param {ScreenUpdate} update */
  function draw(update) {
    const following = view.scrollHeight - view.scrollTop - view.clientHeight < 8;
    applicationKeys = update.application_keys ?? false;
    view.style.setProperty('--columns', String(update.columns));
    view.style.setProperty('--rows', String(update.rows));
    while (screen.children.length < update.rows) screen.append(el('div'));
    while (screen.children.length > update.rows) screen.lastChild?.remove();
    for (const [row, spans] of Object.entries(update.changed)) patch(screen.children[Number(row)], ...spans.map(styled));
    scrollback.append(...(update.scrolled ?? []).map((text) => el('div', {}, text)));
    while (scrollback.children.length > scrollbackRows) scrollback.firstChild?.remove();
    if (following) view.scrollTop = view.scrollHeight;
  }

  /** @param {string} text Nothing is kept for later: the machine may be somewhere else by then. */
  function type(text) {
    if (state !== 'live') return;
    const bytes = new TextEncoder().encode(text);
    if (bytes.length > maxPasteBytes) {
      say(state, `Nothing was sent: a paste may have ${maxPasteBytes / 1024} KiB at most.`);
      return;
    }
    socket?.send(bytes);
    view.scrollTop = view.scrollHeight;
  }

  function typeText() {
    type(keyboard.value.replaceAll('\n', '\r'));
    keyboard.value = '';
  }

  keyboard.addEventListener('keydown', (event) => {
    event.stopPropagation(); // the page's own shortcuts
    const leaves = event.ctrlKey && !event.altKey && event.key === ']';
    const sent = event.isComposing ? undefined : encodeKey(event, applicationKeys);
    if (leaves || sent) event.preventDefault();
    if (leaves) close.focus();
    else if (sent) type(sent);
  });
  keyboard.addEventListener('input', (event) => /** @type {InputEvent} */ (event).isComposing || typeText());
  keyboard.addEventListener('compositionend', typeText);
  view.addEventListener('click', () => getSelection()?.toString() || keyboard.focus({ preventScroll: true }));
  signal.addEventListener('abort', disconnect);
  connect();
}

/**
 * @param {string} label
 * @param {() => void} pressed
 */
function button(label, pressed) {
  const element = el('button.button', { type: 'button' }, label);
  element.addEventListener('click', pressed);
  return element;
}

/** @param {Span} span */
function styled({ text, color = 'ink', background = 'paper', bold, underline, reverse, cursor }) {
  if (bold && color !== 'ink' && !color.startsWith('bright-')) color = `bright-${color}`; // firmware has no other way to ask for them
  if (reverse) [color, background] = [background, color];
  const classes = [`in-${color}`, `on-${background}`, bold && 'bold', underline && 'underline', cursor && 'cursor'];
  return el('span', { class: classes.filter(Boolean).join(' ') }, text);
}
