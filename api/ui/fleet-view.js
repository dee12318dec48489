// The fleet at a glance. The filters live in the address, so that a view can be kept or sent on.

import { el, patch } from './dom.js';
import { fleet, label } from './fleet.js';
import { Grid } from './grid.js';
import { count, lookOf, mark, nodeLink, panel, quiet, severityMark, stateSince } from './parts.js';
import { age } from './time.js';

/** @import { StreamEvent, Summary } from './types.js' */

const categories = {
  active: 'Active', available: 'Available', working: 'Working', enrolled: 'Enrolled', maintenance: 'Maintenance', failed: 'Failed',
};

/** @type {Record<string, {all: string, of: (node: Summary) => string | undefined}>} */
const choices = {
  state: { all: 'Any state', of: (node) => node.provision_state },
  power: { all: 'Any power', of: (node) => node.power_state ?? 'power unknown' },
  driver: { all: 'Any driver', of: (node) => node.driver },
  class: { all: 'Any class', of: (node) => node.resource_class },
  group: { all: 'Any group', of: (node) => node.conductor_group },
};

/** @type {import('./types.js').View} */
export function fleetView(root, _signal, { query }) {
  const search = /** @type {HTMLInputElement} */ (el('input', {
    type: 'search', id: 'search', placeholder: 'Search names and UUIDs  ( / )', 'aria-label': 'Search', value: query.get('q') ?? '',
    autocomplete: 'off', spellcheck: 'false',
  }));
  const totals = Object.keys(categories).map((category) => el('button.total', { type: 'button', value: category }));
  const menus = Object.entries(choices).map(([name, { all }]) => /** @type {HTMLSelectElement} */ (el('select', { name, 'aria-label': all })));
  const [caption, empty, aside] = [el('p.caption'), el('div.empty'), el('aside')];
  /** @type {Summary[]} */
  let shown = [];
  /** @type {Summary | undefined} */
  let pointed;
  const grid = new Grid((node) => {
    pointed = node;
    patch(caption, ...captionFor(pointed, shown.length, query));
  });
  root.append(el('h1.unseen', {}, 'Fleet'), el('div.totals', {}, ...totals),
    el('div.columns', {}, el('section.panel', {}, el('div.filters', { role: 'search' }, search, ...menus), caption, grid.element, empty), aside));

  const update = () => {
    if (!fleet.loaded) return patch(empty, quiet('Reading the fleet…'));
    shown = fleet.nodes.filter(filterFor(query));
    pointed = shown.find((node) => node.uuid === pointed?.uuid);
    showTotals(totals, query);
    for (const menu of menus) showMenu(menu, query);
    grid.show(shown);
    patch(caption, ...captionFor(pointed, shown.length, query));
    patch(empty, shown.length === 0 && emptiness(query));
    patch(aside, attentionPanel(), activityPanel());
  };
  /**
   * @param {string} name
   * @param {string} value
   */
  const set = (name, value) => {
    if (value) query.set(name, value);
    else query.delete(name);
    history.replaceState(null, '', query.size > 0 ? `#/?${query}` : '#/');
    update();
  };
  search.addEventListener('input', () => set('q', search.value));
  search.addEventListener('keydown', (event) => {
    if (event.key !== 'Enter' && event.key !== 'ArrowDown') return;
    event.preventDefault();
    grid.focus();
  });
  for (const menu of menus) menu.addEventListener('change', () => set(menu.name, menu.value));
  for (const total of totals) total.addEventListener('click', () => set('category', total.ariaPressed === 'true' ? '' : total.getAttribute('value') ?? ''));
  return update;
}

/**
 * @param {URLSearchParams} query
 * @returns {(node: Summary) => boolean}
 */
function filterFor(query) {
  const words = (query.get('q') ?? '').toLowerCase().split(/\s+/).filter(Boolean);
  const [category, problem] = [query.get('category'), query.get('problem')];
  const chosen = Object.entries(choices).flatMap(([name, { of }]) => (query.get(name) ? [{ of, value: query.get(name) }] : []));
  return (node) => (!category || node.category === category) && (!problem || node.problem === problem)
    && chosen.every(({ of, value }) => of(node) === value)
    // A few digits are in most UUIDs, so one counts only from its start.
    && words.every((word) => node.name?.toLowerCase().includes(word) || ((word.length >= 8 || !node.name) && node.uuid.startsWith(word)));
}

/**
 * @param {HTMLElement[]} totals
 * @param {URLSearchParams} query
 */
function showTotals(totals, query) {
  Object.entries(categories).forEach(([category, title], i) => {
    const number = fleet.nodes.filter((node) => node.category === category).length;
    totals[i].ariaPressed = String(query.get('category') === category);
    patch(totals[i], el('span', {}, mark(category), title), el(number > 0 ? 'strong' : 'strong.faint', {}, count(number)));
  });
}

/**
 * @param {HTMLSelectElement} menu
 * @param {URLSearchParams} query
 */
function showMenu(menu, query) {
  if (document.activeElement === menu) return; // it may be open
  const { all, of } = choices[menu.name];
  const chosen = query.get(menu.name) ?? '';
  const found = new Set(fleet.nodes.map(of));
  menu.hidden = found.size < 2 && !chosen;
  const values = [...found.add(chosen)].filter(Boolean).sort();
  patch(menu, el('option', { value: '' }, all), ...values.map((value) => el('option', { value }, value)));
  menu.value = chosen;
}

/**
 * @param {Summary | undefined} node
 * @param {number} shown
 * @param {URLSearchParams} query
 * @returns {import('./dom.js').Child[]}
 */
function captionFor(node, shown, query) {
  const total = `${count(fleet.nodes.length)} ${fleet.nodes.length === 1 ? 'node' : 'nodes'}`;
  const problem = query.get('problem');
  return [
    el('span', {}, query.size > 0 ? `${count(shown)} of ${total}` : total, problem && `: ${titleOf(problem)}`),
    query.size > 0 && el('a', { href: '#/' }, 'Show all'),
    node && el('span.pointed', {}, mark(lookOf(node)), el('strong', {}, label(node)), stateSince(node),
      node.problem && ` · ${titleOf(node.problem)}`),
  ];
}

/** @param {string} problem */
const titleOf = (problem) => fleet.attention?.groups.find((group) => group.problem === problem)?.title ?? problem.replaceAll('_', ' ');

/** @param {URLSearchParams} query */
function emptiness(query) {
  const name = query.get('q')?.trim();
  if (name) return el('p.faint', {}, 'No node matches. ', el('a', { href: `#/nodes/${encodeURIComponent(name)}` }, `Look for a deleted node “${name}”`));
  return quiet(fleet.nodes.length > 0 ? 'No node matches.' : 'There are no nodes yet. They appear here as they are created.');
}

function attentionPanel() {
  const groups = fleet.attention?.groups;
  return panel('Needs attention', groups?.length === 0 && quiet('Nothing does.'),
    el('ul.problems', {}, ...(groups ?? []).map((group) => el('li', {}, el('a', { href: `#/?problem=${group.problem}` },
      mark(lookOf(group.nodes[0])), el('span', {}, group.title), el('strong', {}, count(group.count)))))));
}

function activityPanel() {
  return panel('Activity', fleet.events.length === 0 && quiet('Nothing has happened lately.'),
    el('ul.activity', {}, ...fleet.events.map((event) => el('li', { title: event.event }, severityMark(event.severity),
      nodeLink({ uuid: event.node_uuid, name: event.node_name ?? undefined }), age(event.created_at), el('span.what', {}, gist(event))))));
}

/** @param {StreamEvent} event Its text is "change: reason [actor]", or has no change. */
function gist(event) {
  const change = event.event.slice(0, Math.max(event.event.indexOf(`: ${event.reason} [`), 0));
  return change.replace('->', '→') || event.reason;
}
