// Which nodes the fleet's page shows, and its latest answer. The choices live in the address, so that a view can be sent
// on and Back undoes each. The markers of the pages so far live in the same entry of the history.

import { get, messageOf, statusOf } from './api.js';
import { onPhone } from './columns.js';
import { fleet, restAfter } from './fleet.js';
import { mostCards } from './grid.js';
import { term } from './query.js';

/** @import { Found, Totals } from './types.js' */

/** @typedef {{q: string, sort: string, view: string, unknown: boolean, markers: string[]}} Choices */
/** @typedef {Found & {total: number, choices: Choices, columns: string[], view: 'table' | 'grid', first: number}} Page */

const pageSizes = { table: 100, grid: 500 };
// Some changes make no event, such as a new name.
const readEvery = 20_000;
/** The arguments of addresses from before there was a query, with their keys. */
const formerFilters = { category: 'category', problem: 'problem', state: 'state', power: 'power', driver: 'driver', class: 'resource_class', group: 'group' };

export class Search {
  /** @type {Choices} */
  choices;
  /** @type {Page | undefined} */
  page;
  /** @type {Totals | undefined} */
  totals;
  /** Why the server refuses the choices, or does not answer. */
  fault = { refused: '', outage: '' };
  #columns;
  #signal;
  #changed;
  #reads = 0;
  #versionRead = 0;
  #readAt = 0;
  #restsUntil = 0;

  /**
   * @param {URLSearchParams} address
   * @param {() => string[]} columns
   * @param {AbortSignal} signal
   * @param {() => void} changed
   */
  constructor(address, columns, signal, changed) {
    const terms = Object.entries(formerFilters).flatMap(([name, key]) => {
      const value = address.get(name);
      return value ? [term(key, value === 'power unknown' ? '' : value)] : [];
    });
    this.choices = {
      q: [address.get('q') ?? '', ...terms].join(' ').trim(), sort: address.get('sort') || 'name', view: address.get('view') ?? '',
      unknown: address.has('unknown'), markers: history.state?.markers ?? [],
    };
    this.#columns = columns;
    this.#signal = signal;
    this.#changed = changed;
  }

  /** @returns {'table' | 'grid'} */
  get view() {
    const { view } = this.choices;
    if (view === 'table' || view === 'grid') return view;
    return onPhone.matches || (this.totals?.nodes ?? Infinity) > mostCards ? 'table' : 'grid';
  }

  /** Whether the page shown is that of the present choices. */
  get settled() {
    return this.page?.choices === this.choices && !this.fault.refused;
  }

  /** The arguments that say which nodes, in which order and with which columns. */
  get request() {
    const { q, sort, unknown } = this.choices;
    return new URLSearchParams({ q, sort, columns: ['name', ...this.#columns()].join(','), ...(unknown && { unknown: 'true' }) });
  }

  /**
   * Goes to the first page, unless the change has markers.
   * @param {Partial<Choices>} change
   * @param {boolean} [amends] whether it replaces the last step of the history
   */
  choose(change, amends) {
    this.choices = { ...this.choices, markers: [], ...change };
    const { q, sort, view, unknown, markers } = this.choices;
    const shown = { q, sort: sort === 'name' ? '' : sort, view, unknown: unknown ? 'true' : '', page: markers.length > 0 ? String(markers.length + 1) : '' };
    const address = new URLSearchParams(Object.entries(shown).filter(([, value]) => value));
    const hash = address.size > 0 ? `#/?${address}` : '#/';
    history[amends || hash === (location.hash || '#/') ? 'replaceState' : 'pushState']({ markers }, '', hash);
    this.read();
    this.#changed();
  }

  /** Reads the page again, if it may have changed and the server has had its rest. */
  keepUp() {
    const now = performance.now();
    if (now >= this.#restsUntil && (this.#versionRead !== fleet.version || this.fault.outage || now > this.#readAt + readEvery)) this.read();
  }

  async read() {
    const [mine, started] = [++this.#reads, performance.now()];
    [this.#versionRead, this.#readAt, this.#restsUntil] = [fleet.version, started, Infinity];
    const answer = await this.#readPage().catch((/** @type {Error} */ error) => error);
    if (mine !== this.#reads || this.#signal.aborted) return;
    this.#restsUntil = performance.now() + restAfter(started, answer instanceof Error ? 3000 : 400);
    if (answer instanceof Error) {
      this.fault = statusOf(answer) === 400 ? { refused: messageOf(answer), outage: '' } : { refused: '', outage: messageOf(answer) };
      return this.#changed();
    }
    [this.fault, this.totals] = [{ refused: '', outage: '' }, answer.totals];
    // The size of the fleet decides the view, and the first answer is the first to tell it.
    if (answer.view !== this.view) return void this.read();
    const { markers } = this.choices;
    if (answer.nodes.length === 0 && markers.length > 0) return this.choose({ markers: markers.slice(0, -1) }, true);
    this.page = answer;
    this.#changed();
  }

  /** @returns {Promise<Page>} */
  async #readPage() {
    const { choices, view, request } = this;
    const [columns, marker, size] = [this.#columns(), choices.markers.at(-1), pageSizes[view]];
    if (view === 'grid') request.set('columns', 'name');
    // Only a first page has the counts.
    /** @type {[Found, Found | undefined]} */
    const [counted, later] = await Promise.all([
      get(`/unironic/nodes?${request}&totals=true&deleted=true&limit=${marker ? 0 : size}`),
      marker ? get(`/unironic/nodes?${request}&limit=${size}&marker=${encodeURIComponent(marker)}`) : undefined,
    ]);
    const { nodes, next_marker: next } = later ?? counted;
    const total = (choices.unknown ? counted.unknown : counted.total) ?? 0;
    return { ...counted, nodes, next_marker: next, total, choices, columns, view, first: choices.markers.length * size + 1 };
  }
}
