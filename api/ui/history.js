// A node's history, newest first, a page at a time.

import { get, messageOf } from './api.js';
import { button } from './controls.js';
import { el, patch } from './dom.js';
import { isRepeat } from './fleet.js';
import { panel, quiet, severityMark } from './parts.js';
import { stamp } from './time.js';

/** @import { Explanation, Reason, StreamEvent } from './types.js' */

const firstShown = 20;
const moreShown = 100;
// An explanation has the newest events. The history's own route has all that a node keeps.
const kept = 1000;

export class History {
  #list = el('ol.history');
  #note = el('div');
  #more = button('button.button.more', { name: 'more' }, 'Show more', () => {
    this.#wanted += moreShown;
    this.show(this.#explanation);
  });
  element = Object.assign(panel('History', this.#list, this.#note, this.#more), { id: 'history', hidden: true });
  #wanted = firstShown;
  /** @type {Explanation | undefined} */
  #explanation;
  /** All events, newest first, and the explanation's newest when they were asked for. @type {{events?: Reason[], asOf: string}} */
  #whole = { asOf: '' };

  /** @param {Explanation | undefined} e */
  show(e) {
    this.#explanation = e;
    const newest = e?.history?.toReversed() ?? [];
    const isCut = Boolean(e?.history_is_cut);
    if (e && isCut && this.#wanted > newest.length) this.#readWhole(e.uuid, JSON.stringify(newest[0]));
    const events = (isCut && this.#whole.events) || newest;
    this.element.hidden = events.length === 0;
    this.#more.hidden = events.length <= this.#wanted && (!isCut || events !== newest);
    patch(this.#list, ...events.slice(0, this.#wanted).map(entry));
  }

  /**
   * @param {string} uuid
   * @param {string} asOf
   */
  async #readWhole(uuid, asOf) {
    if (this.#whole.asOf === asOf) return;
    this.#whole.asOf = asOf;
    try {
      /** @type {{history: StreamEvent[]}} */
      const { history } = await get(`/unironic/history?node=${uuid}&sort_dir=desc&limit=${kept}`);
      if (this.#whole.asOf === asOf) this.#whole.events = history.filter((event) => !isRepeat(event)).map(asReason);
      patch(this.#note);
      this.show(this.#explanation);
    } catch (error) {
      this.#whole.asOf = '';
      patch(this.#note, quiet(messageOf(error)));
    }
  }
}

/**
 * @param {StreamEvent} stored whose `event` reads "change: reason [actor]"
 * @returns {Reason}
 */
function asReason({ created_at: at, code, severity, event, reason: text }) {
  const start = event.lastIndexOf(`${text} [`);
  if (start < 0) return { at, code, severity, text: event, by: '' };
  return { at, code, severity, text, change: event.slice(0, start).replace(/: $/, ''), by: event.slice(start + text.length + 2, -1) };
}

/** @param {Reason} event */
const entry = (event) => el('li', {}, severityMark(event.severity), event.at && stamp(event.at),
  el('div', {}, event.change && el('strong', {}, event.change.replace('->', '→')), event.text, el('small', {}, event.by)));
