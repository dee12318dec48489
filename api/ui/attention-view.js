// The nodes that need attention, by cause.

import { el, patch } from './dom.js';
import { fleet } from './fleet.js';
import { count, lookOf, mark, nodeLink, quiet, stateSince } from './parts.js';

const casesShown = 3;

/** @type {import('./types.js').View} */
export function attentionView(root) {
  return () => {
    const groups = fleet.attention?.groups;
    const needy = groups?.reduce((sum, group) => sum + group.count, 0) ?? 0;
    patch(root, el('h1', {}, 'Attention'),
      el('p.lead', {}, groups ? `${needy === 0 ? 'None' : count(needy)} of ${count(fleet.nodes.length)} nodes ${needy > 1 ? 'need' : 'needs'} it.` : 'Reading the fleet…'),
      ...(groups ?? []).map(groupPanel));
  };
}

/** @param {import('./types.js').Group} group */
function groupPanel(group) {
  return el('section.panel.group', {},
    el('h2', {}, mark(lookOf(group.nodes[0])), group.title, el('span.count', {}, count(group.count))),
    group.advice && quiet(group.advice),
    el('ul.cases', {}, ...group.nodes.slice(0, casesShown).map((node) => el('li', {},
      nodeLink(node), stateSince(node), el('span.words', {}, node.text)))),
    group.count > casesShown && el('a.more', { href: `#/?problem=${group.problem}` }, `Show all ${count(group.count)} in the fleet`));
}
