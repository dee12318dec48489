// The fleet: a query, one page of its nodes as a table or a grid, and the actions on a selection.

import { ActionBar } from './actions.js';
import { address, get, repeat } from './api.js';
import { may } from './caller.js';
import { ColumnChooser } from './columns.js';
import { button } from './controls.js';
import { el, patch } from './dom.js';
import { activityPanel, attentionPanel } from './fleet-aside.js';
import { fleet, label } from './fleet.js';
import { Grid } from './grid.js';
import { count, lookOf, mark, nodeCount, nodeLink, quiet, stateSince } from './parts.js';
import { QueryBox } from './query.js';
import { Search } from './search.js';
import { Selection } from './selection.js';
import { Table } from './table.js';
import { age } from './time.js';
import { TotalsBar } from './totals.js';

/** @import { Page } from './search.js' */
/** @import { QueryKey, Row, View } from './types.js' */

// These outlast the view, for a person who looks at one node and comes back.
const selection = new Selection();
let left = { query: '', scroll: 0, hash: '' };
/** @type {QueryKey[]} */
let keys = [];

/** @type {View} */
export function fleetView(root, signal, { query }) {
  const view = new FleetView(root, signal, query);
  return () => view.draw();
}

class FleetView {
  #root;
  #search;
  #box;
  #columns = new ColumnChooser(() => this.#search.read());
  #totals = new TotalsBar((q) => this.#ask(q));
  #table = new Table((key) => this.#search.choose({ sort: this.#search.choices.sort === key ? `-${key}` : key }),
    (uuid, asRange) => this.#select(() => selection.toggle(uuid, asRange)), () => this.#select(() => selection.togglePage()));
  #grid = new Grid((uuid) => this.#point(uuid), (uuid, asRange) => this.#select(() => selection.toggle(uuid, asRange)));
  #actions = new ActionBar(() => selection.read().catch(() => {}).then(() => this.#search.read()));
  #views = ['table', 'grid'].map((view) => (
    button('button.button', { name: 'view', value: view }, view === 'table' ? 'Table' : 'Grid', () => this.#search.choose({ view }))));
  #export = el('a.button', { id: 'export', download: 'nodes.csv', title: 'Every node that matches, with the table’s columns' },
    el('span', {}, 'Export '), 'CSV');
  #count = el('span', { id: 'count', role: 'status' });
  #selectAll = button('button.link', { id: 'select-all' }, '', () => this.#select(() => selection.chooseMatches(this.#search.choices.q)));
  #selectNone = button('button.link', { id: 'select-none' }, 'Clear', () => this.#select(() => selection.clear()));
  #showAll = button('button.link', { id: 'show-all' }, 'Show all', () => this.#ask(''));
  #pointed = el('span.pointed');
  #unknownText = el('span');
  #unknownSwitch = button('button.link', {}, '', () => {
    selection.clear();
    this.#search.choose({ unknown: !this.#search.choices.unknown });
  });
  #unknown = el('p.aside-note', { id: 'unknown', hidden: '' }, this.#unknownText, this.#unknownSwitch);
  #deleted = el('p.aside-note', { id: 'deleted' });
  #nodes = el('div.nodes');
  #empty = el('div.empty');
  #range = el('span.faint');
  #previous = button('button.button', { name: 'previous' }, '← Previous', () => this.#turn(this.#search.choices.markers.slice(0, -1)));
  #next = button('button.button', { name: 'next' }, 'Next →', () => this.#turn([...this.#search.choices.markers, this.#search.page?.next_marker ?? '']));
  #pager = el('div.pager', { hidden: '' }, this.#range, this.#previous, this.#next);
  #aside = el('aside');
  /** @type {Page | undefined} */
  #drawn;
  /** Whether the nodes get the focus once those of the query are shown. */
  #focusNodes = false;

  /**
   * @param {HTMLElement} root
   * @param {AbortSignal} signal
   * @param {URLSearchParams} query
   */
  constructor(root, signal, query) {
    this.#root = root;
    this.#search = new Search(query, () => this.#columns.chosen, signal, () => this.draw(true));
    this.#box = new QueryBox(signal, (q, amends) => this.#ask(q, amends), () => {
      this.#focusNodes = true;
      this.draw();
    });
    this.#box.input.value = this.#search.choices.q;
    this.#box.input.addEventListener('input', () => (this.#focusNodes = false));
    if (left.query !== this.#queryShown()) selection.clear();
    root.append(el('h1.unseen', {}, 'Fleet'), this.#totals.element, el('div.columns', {},
      el('section.panel', {},
        el('div.filters', { role: 'search' }, this.#box.input, this.#box.helpButton, this.#totals.states,
          el('div.segments', { role: 'group', 'aria-label': 'View' }, ...this.#views), this.#columns.element, this.#export),
        this.#box.error, this.#box.help,
        el('div.caption', {}, this.#count, this.#showAll, this.#selectAll, this.#selectNone, this.#pointed, this.#actions.element),
        this.#unknown, this.#deleted, this.#nodes, this.#empty, this.#pager),
      this.#aside));

    let hash = location.hash;
    signal.addEventListener('abort', () => (left = { query: this.#queryShown(), scroll: scrollY, hash }));
    this.#search.read();
    repeat(signal, async () => {
      hash = location.hash;
      this.#search.keepUp();
      return 100;
    });
    this.#offerKeys(signal);
  }

  /** A selection belongs to the query that it was made from. */
  #queryShown() {
    return JSON.stringify([this.#search.choices.q, this.#search.choices.unknown]);
  }

  /** @param {AbortSignal} signal */
  #offerKeys(signal) {
    const offered = new AbortController();
    repeat(AbortSignal.any([signal, offered.signal]), async () => {
      if (keys.length === 0) ({ keys } = await get('/unironic/query-keys').catch(() => ({ keys: [] })));
      if (keys.length > 0) offered.abort();
      this.#box.showKeys(keys);
      this.#columns.offer(keys);
      this.draw(true);
      return 3000;
    });
  }

  /**
   * @param {string} q
   * @param {boolean} [amends]
   */
  #ask(q, amends) {
    if (q === this.#search.choices.q) return;
    if (q !== this.#box.input.value.trim()) this.#box.input.value = q;
    selection.clear();
    this.#search.choose({ q, unknown: false }, amends);
  }

  /** @param {string[]} markers */
  #turn(markers) {
    if (!this.#search.settled) return;
    this.#search.choose({ markers });
    scrollTo(0, 0);
  }

  /** @param {() => void} change */
  #select(change) {
    if (this.#search.settled && may('power')) change();
    this.draw(true);
  }

  /** @param {string | undefined} uuid */
  #point(uuid) {
    const node = this.#search.page?.nodes.find((shown) => shown.uuid === uuid);
    patch(this.#pointed, ...(node ? describe(node) : []));
  }

  /** @param {boolean} [nodesToo] whether the nodes may look different; they are drawn anyway if they are new */
  draw(nodesToo) {
    const { choices, page, totals, fault, view, request, settled } = this.#search;
    this.#totals.show(totals, choices.q);
    this.#box.showError(fault.refused || (fleet.outage ? '' : fault.outage));
    for (const choice of this.#views) choice.ariaPressed = String(choice.value === view);
    this.#root.dataset.view = page?.view ?? view;
    this.#columns.element.hidden = view !== 'table';
    this.#export.setAttribute('href', address(`/unironic/nodes.csv?${request}`));
    this.#export.inert = this.#nodes.inert = Boolean(fault.refused);
    this.#nodes.ariaBusy = String(!settled);
    this.#showAll.hidden = !choices.q || selection.nodes.length > 0;
    patch(this.#aside, attentionPanel(), activityPanel());
    patch(this.#empty, page ? page.nodes.length === 0 && emptiness(page) : !fault.refused && quiet('Reading the fleet…'));
    if (page && (nodesToo || page !== this.#drawn)) this.#drawNodes(page);
    this.#drawSelection(page);
    if (!this.#focusNodes || !settled) return;
    this.#focusNodes = false;
    if (document.activeElement === this.#box.input) (view === 'table' ? this.#table : this.#grid).focus();
  }

  /** @param {Page} page */
  #drawNodes(page) {
    const { nodes, total, choices, columns, first } = page;
    const shown = page.view === 'table' ? this.#table : this.#grid;
    selection.see(nodes);
    if (!shown.element.isConnected) this.#nodes.replaceChildren(shown.element);
    this.#nodes.hidden = nodes.length === 0;
    if (page.view === 'table') this.#table.show(nodes, { columns, sort: choices.sort, keys }, selection);
    else this.#grid.show(nodes, total, selection);

    this.#unknown.hidden = !page.unknown && !choices.unknown;
    patch(this.#unknownText, unknownWords(page));
    patch(this.#unknownSwitch, choices.unknown ? 'Back to the matches' : 'List them');
    patch(this.#deleted, ...(page.deleted ?? []).flatMap((node, i) => [i === 0 ? 'Deleted: ' : ', ',
      el('span', {}, nodeLink(node), ' (', age(node.deleted_at), ' ago)')]));
    this.#pager.hidden = first === 1 && !page.next_marker;
    patch(this.#range, `${count(first)}–${count(first + nodes.length - 1)} of ${count(total)}`);
    [this.#previous.disabled, this.#next.disabled] = [first === 1, !page.next_marker];
    if (!this.#drawn && left.hash === location.hash) scrollTo(0, left.scroll);
    this.#drawn = page;
  }

  /** @param {Page | undefined} page */
  #drawSelection(page) {
    const { nodes, query } = selection;
    const total = page?.total ?? 0;
    const all = nodeCount(page?.totals?.nodes ?? 0);
    const selected = query === undefined ? nodes.length : total;
    // Whoever may do anything to a node may switch its power.
    this.#root.classList.toggle('selectable', may('power'));
    patch(this.#count, page && (selected > 0 ? el('strong', {}, `${query === undefined ? '' : 'All '}${nodeCount(selected)} selected`)
      : page.choices.q ? `${count(total)} of ${all}` : all));
    this.#selectAll.hidden = !may('power') || total === 0 || query !== undefined || this.#search.choices.unknown || Boolean(this.#search.fault.refused);
    patch(this.#selectAll, `Select all ${count(total)}`);
    this.#selectNone.hidden = selected === 0;
    this.#actions.show(selected > 0 ? nodes : [], { read: () => selection.read(), query: selected > 0 ? query : undefined });
  }
}

/** @param {Row} node */
function describe(node) {
  const problem = fleet.attention?.groups.find((group) => group.problem === node.problem);
  return [mark(lookOf(node)), el('strong', {}, label(node)), stateSince(node), problem && ` · ${problem.title}`];
}

/** @param {Page} page */
function unknownWords({ unknown = 0, unknown_by_key: byKey = {}, choices }) {
  const which = Object.keys(byKey).join(' or ') || 'a value';
  if (choices.unknown) return `These might match, but ${which} is unknown. `;
  return `${count(unknown)} more might match, but ${which} is unknown. `;
}

/** @param {Page} page */
const emptiness = (page) => quiet(page.totals?.nodes ? 'No node matches.' : 'There are no nodes yet. They appear here as they are created.');
