// The nodes that need attention, by cause.

import { get, repeat } from './api.js';
import { el, patch } from './dom.js';
import { fleet } from './fleet.js';
import { count, lookOf, mark, nodeCount, nodeLink, quiet, stateSince } from './parts.js';

/** @import { Attention, Group } from './types.js' */

// The fleet's own read has as many of each group as are shown at first.
const [firstShown, moreShown, mostShown] = [20, 100, 1000];

/** @type {import('./types.js').View} */
export function attentionView(root, signal) {
  /** How many nodes to show of each problem that has been opened further. @type {Map<string, number>} */
  const wanted = new Map();
  /** @type {Attention | undefined} */
  let longer;
  const update = () => {
    const { nodes = 0, groups } = longer ?? fleet.attention ?? {};
    const needy = groups?.reduce((sum, group) => sum + group.count, 0) ?? 0;
    patch(root, el('h1', {}, 'Attention'),
      el('p.lead', {}, groups ? `${needy === 0 ? 'None' : count(needy)} of ${nodeCount(nodes)} ${needy > 1 ? 'need' : 'needs'} it.` : 'Reading the fleet…'),
      (groups?.length ?? 0) > 1 && el('ul.causes', {}, ...(groups ?? []).map(causeButton)),
      ...(groups ?? []).map((group) => groupPanel(group, wanted.get(group.problem) ?? firstShown)));
  };
  const readLonger = async () => {
    // If it fails, the fleet's own read says why.
    if (wanted.size > 0) longer = await get(`/unironic/attention?cases=${Math.max(...wanted.values())}`).catch(() => undefined);
    update();
    return 3000;
  };
  root.addEventListener('click', (event) => {
    const { name, value: problem = '' } = /** @type {HTMLElement} */ (event.target).closest('button') ?? {};
    if (name === 'cause') document.getElementById(problem)?.scrollIntoView();
    if (name !== 'more') return;
    wanted.set(problem, Math.min((wanted.get(problem) ?? firstShown) + moreShown, mostShown));
    readLonger();
  });
  repeat(signal, readLonger);
  return update;
}

/** @param {Group} group */
const title = (group) => [mark(lookOf(group.nodes[0])), group.title, el('span.count', {}, count(group.count))];

/** @param {Group} group */
const causeButton = (group) => el('li', {}, el('button.button', { type: 'button', name: 'cause', value: group.problem }, ...title(group)));

/**
 * @param {Group} group
 * @param {number} shown
 */
function groupPanel(group, shown) {
  return el('section.panel.group', { id: group.problem },
    el('h2', {}, ...title(group)),
    group.advice && quiet(group.advice),
    el('ul.cases', {}, ...group.nodes.slice(0, shown).map((node) => el('li', {},
      nodeLink(node), stateSince(node), el('span.words', {}, node.text)))),
    el('p.onward', {},
      shown < Math.min(group.count, mostShown) && el('button.button', { type: 'button', name: 'more', value: group.problem }, 'Show more'),
      group.count > 1 && el('a', { href: `#/?q=problem%3D${group.problem}` }, `Show all ${count(group.count)} in the fleet`)));
}
