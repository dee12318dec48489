// The records of a node's erases, which outlast the node, and their export.

import { address, get, messageOf, repeat, sleep } from './api.js';
import { el, patch } from './dom.js';
import { label } from './fleet.js';
import { bytes, count, mark, panel, quiet } from './parts.js';
import { fullStamp } from './time.js';

/** @import { Erasure, Explanation } from './types.js' */

const newestShown = 3;

export class Erasures {
  #body = el('div');
  element = Object.assign(panel('Erase records', this.#body), { id: 'erasures', hidden: true });
  #node = '';
  /** @type {Explanation | undefined} */
  #explanation;
  #readAsOf = '';

  /** @param {AbortSignal} signal */
  constructor(signal) {
    repeat(signal, () => this.#read().then(() => 250));
  }

  /**
   * @param {string} node a name or a UUID
   * @param {Explanation | undefined} e
   */
  show(node, e) {
    [this.#node, this.#explanation] = [node, e];
  }

  // An erase ends with an event, so the records are read again only after one.
  async #read() {
    const e = this.#explanation;
    const asOf = this.#node && JSON.stringify([this.#node, e?.history?.at(-1)]);
    if (asOf === this.#readAsOf) return;
    const query = `node=${encodeURIComponent(this.#node)}`;
    try {
      /** @type {{erasures: Erasure[], next?: string}} */
      const { erasures, next } = await get(`/unironic/erasures?${query}`);
      // Whoever is shown no history is shown no records either, and must not be told that there are none.
      this.element.hidden = erasures.length === 0 && !e?.history;
      patch(this.#body, ...(erasures.length === 0 ? [quiet('No erase of its disks is on record.')] : list(erasures, query, Boolean(next))));
      this.#readAsOf = asOf;
    } catch (error) {
      patch(this.#body, quiet(messageOf(error)));
      this.element.hidden = !e?.history;
      await sleep(3000);
    }
  }
}

/**
 * @param {Erasure[]} erasures newest first
 * @param {string} query
 * @param {boolean} isCut
 */
function list(erasures, query, isCut) {
  const older = erasures.slice(newestShown);
  const file = `erasures-${label(erasures[0].node)}`;
  return [
    el('ol.erasures', {}, ...erasures.slice(0, newestShown).map(record)),
    older.length > 0 && el('details', {}, el('summary', {}, `${count(older.length)} earlier`), el('ol.erasures', {}, ...older.map(record)),
      isCut && quiet('The CSV file has still earlier ones.')),
    el('p.exports', {}, el('a.button', { href: address(`/unironic/erasures.csv?${query}`), download: `${file}.csv` }, 'Export CSV'),
      el('a.button', { href: address(`/unironic/erasures?${query}`), download: `${file}.json` }, 'Export JSON')),
  ];
}

/** @param {Erasure} erasure Only a whole erase that succeeded may look well. */
function record(erasure) {
  const look = erasure.outcome !== 'succeeded' ? 'failed' : erasure.scope === 'full' ? 'active' : 'warning';
  return el('li', {}, mark(look), el('div', {},
    el('strong', {}, erasure.summary), erasure.error && el('p', {}, erasure.error),
    el('ul.items', {}, ...erasure.disks.map((disk) => el('li', {},
      el('code', {}, disk.serial || 'no serial number'),
      el('span.faint', {}, [disk.name, disk.model, disk.size_bytes && bytes(disk.size_bytes)].filter(Boolean).join(' · ')),
      disk.skipped && el('span', {}, `${disk.scope === 'none' ? 'Left alone' : 'Perhaps left alone'}: ${disk.skipped}`)))),
    el('small', {}, erasure.method, ' ', erasure.disks_source),
    el('small', {}, fullStamp(erasure.ended_at), ` · ${erasure.step}`, erasure.runbook && ` of runbook ${erasure.runbook}`,
      ` · asked for by ${erasure.requested_by}`)));
}
