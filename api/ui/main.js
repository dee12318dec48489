// Chooses the view from the address, and keeps the page's frame up to date.

import { attentionView } from './attention-view.js';
import { watchCaller } from './caller.js';
import { conductorsView } from './conductors-view.js';
import { el, fixture, patch } from './dom.js';
import { fleetView } from './fleet-view.js';
import { fleet, watchFleet } from './fleet.js';
import { nodeView } from './node-view.js';
import { count } from './parts.js';
import { rolloutsView } from './rollouts-view.js';

/** @type {Record<string, import('./types.js').View>} */
const views = { fleet: fleetView, attention: attentionView, rollouts: rolloutsView, conductors: conductorsView, nodes: nodeView };

let leaving = new AbortController();
let current = 'fleet';
let updateView = () => {};

function route() {
  const [path, query] = location.hash.split(/\?(.*)/);
  const [, name, node = ''] = path.split('/');
  if (name && (!Object.hasOwn(views, name) || (name === 'nodes' && !unescaped(node).trim()))) {
    history.replaceState(null, '', query ? `#/?${query}` : '#/');
    return route();
  }
  current = name || 'fleet';
  leaving.abort();
  leaving = new AbortController();
  const root = el(`div.${current}-view`);
  fixture('main').replaceChildren(root);
  updateView = views[current](root, leaving.signal, { node: unescaped(node).trim(), query: new URLSearchParams(query) });
  for (const link of document.querySelectorAll('nav a')) link.ariaCurrent = link.getAttribute('data-view') === current ? 'page' : null;
  update();
}

/** @param {string} text */
function unescaped(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function update() {
  const needy = fleet.attention?.groups.reduce((sum, group) => sum + group.count, 0) ?? 0;
  fixture('#needy').hidden = needy === 0;
  patch(fixture('#needy'), count(needy));
  if (current !== 'nodes') document.title = needy > 0 ? `(${count(needy)}) unironic` : 'unironic';
  const live = fleet.live && !fleet.outage;
  fixture('#connection').className = live ? 'live' : '';
  patch(fixture('#connection'), live ? 'Live' : fleet.live === undefined && !fleet.outage ? 'Connecting' : 'Not live; trying to connect');
  fixture('#outage').hidden = !fleet.outage;
  patch(fixture('#outage'), fleet.outage && `${fleet.outage} What is shown may be out of date.`);
  updateView();
}

addEventListener('hashchange', () => {
  route();
  scrollTo(0, 0);
  fixture('main').focus({ preventScroll: true });
});
addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.ctrlKey || event.metaKey || event.altKey) return;
  if (/** @type {HTMLElement} */ (event.target).closest('input:not([type=checkbox]), dialog')) return;
  event.preventDefault();
  if (current !== 'fleet') {
    history.pushState(null, '', '#/');
    route();
  }
  fixture('#search').focus();
});
route();
watchCaller(update);
watchFleet(update);
