// The conductors, their leases, and the work of each group.

import { get, messageOf, repeat } from './api.js';
import { el, patch } from './dom.js';
import { count, mark, nodeLink, panel, quiet, table } from './parts.js';
import { age } from './time.js';

/** @import { Conductor, Loads } from './types.js' */

/** @param {string} name */
const groupName = (name) => name || el('span.faint', {}, 'default');

/** @type {import('./types.js').View} */
export function conductorsView(root, signal) {
  const [notice, body] = [el('div'), el('div.stack')];
  root.append(el('h1', {}, 'Conductors'),
    el('p.lead', {}, 'A conductor leases a node while it runs a step or polls the power. A node that waits holds no lease.'), notice, body);
  repeat(signal, async () => {
    try {
      patch(body, ...panels(await get('/unironic/conductors')));
      patch(notice);
    } catch (error) {
      patch(notice, el('p.notice', {}, messageOf(error)));
    }
    return 1000;
  });
  return () => {};
}

/** @param {Loads} loads */
function panels({ conductors, groups }) {
  /** @param {string} group */
  const serving = (group) => conductors.filter((c) => c.alive && c.conductor_group === group).length;
  const processes = conductors.length === 0 ? quiet('No conductor has run in the last day.')
    : table(['Name', 'Group', 'Status', 'Started', '#Plans', '#Polls'], conductors.map((c) => [
      processName(c), groupName(c.conductor_group), status(c), el('span', {}, age(c.started_at), ' ago'), count(c.plans), count(c.polls)]));
  const work = groups.length === 0 ? quiet('There are no nodes.')
    : table(['Group', 'Conductors', '#Nodes', '#Running', '#Due', '#Waiting', '#Stalled'], groups.map((g) => [
      el('strong', {}, groupName(g.conductor_group)),
      serving(g.conductor_group) > 0 ? `${serving(g.conductor_group)} alive` : el('span.state', {}, mark('failed'), 'none alive'),
      ...[g.nodes, g.running, g.due, g.waiting].map(count), g.stalled > 0 ? el('strong.alarming', {}, count(g.stalled)) : '0']));
  return [
    Object.assign(panel('Processes', processes), { id: 'processes' }),
    Object.assign(panel('Groups', work), { id: 'groups' }),
    panel('Leases for plans', conductors.every((c) => c.plans === 0) && quiet('No step is running at this moment.'),
      ...conductors.filter((c) => c.plans > 0).map((c) => el('p.leases', {}, processName(c), !c.alive && el('strong.alarming', {}, 'stalled'),
        ...c.nodes.map(nodeLink), c.plans > c.nodes.length && el('span.faint', {}, `and ${count(c.plans - c.nodes.length)} more`)))),
  ];
}

/** @param {Conductor} conductor Processes on one host have the same name, unless they are given one. */
const processName = ({ name, pid }) => el('span', {}, el('strong', {}, name), pid !== undefined && el('small', {}, ` pid ${pid}`));

/** @param {Conductor} conductor */
function status(conductor) {
  return conductor.alive ? el('span.state', {}, mark('active'), 'alive')
    : el('span.state', {}, mark('enrolled'), el('span', {}, 'gone for ', age(conductor.heard_at)));
}
