// The rollouts, and one rollout's progress with the means to pause, resume and cancel it.

import { get, messageOf, repeat, send, statusOf } from './api.js';
import { button, Dialog } from './controls.js';
import { el, patch } from './dom.js';
import { restAfter } from './fleet.js';
import { count, mark, nodeCount, nodeLink, quiet } from './parts.js';
import { actionWords, stepList } from './rollout-dialog.js';
import { age, exactSpan } from './time.js';

/** @import { Rollout, RolloutNode, View } from './types.js' */

/** The looks of a rollout's nodes, in the order in which they are listed. */
const nodeLooks = { failed: 'failed', working: 'working', pending: 'enrolled', skipped: 'deleted', succeeded: 'active' };
const nodeStates = /** @type {(keyof typeof nodeLooks)[]} */ (Object.keys(nodeLooks));
const linesAtFirst = 200;
const mostLines = 100_000;

/** @type {View} */
export function rolloutsView(root, signal, address) {
  (address.node ? oneRollout : allRollouts)(root, signal, address);
  return () => {};
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
function allRollouts(root, signal) {
  const [notice, list] = [el('div'), el('div.stack')];
  root.append(el('h1', {}, 'Rollouts'),
    el('p.lead', {}, 'A rollout runs a runbook over many nodes, a few at a time. Start one from a selection in the ', el('a', { href: '#/' }, 'fleet'), '.'),
    notice, list);
  repeat(signal, async () => {
    try {
      /** @type {{rollouts: Rollout[]}} */
      const { rollouts } = await get('/unironic/rollouts');
      patch(list, rollouts.length === 0 && el('section.panel', {}, quiet('There has been none yet.')), ...rollouts.map(card));
      patch(notice);
    } catch (error) {
      patch(notice, el('p.notice', {}, messageOf(error)));
    }
    return 2000;
  });
}

/** @param {Rollout} rollout */
function card(rollout) {
  const { counts } = rollout;
  return el('section.panel.rollout', { 'data-uuid': rollout.uuid },
    el('h2', {}, el('a', { href: `#/rollouts/${rollout.uuid}` }, rollout.runbook.name), statePill(rollout), el('small', {}, ...byline(rollout))),
    rollout.reason && el('p', {}, rollout.reason), progressBar(rollout),
    quiet(`${nodeCount(counts.total)}: ${nodeStates.filter((state) => counts[state] > 0).map((state) => `${count(counts[state])} ${state}`).join(', ')}`));
}

/** @param {Rollout} rollout */
function statePill({ state, counts }) {
  const looks = { running: 'working', paused: 'warning', cancelling: 'working', cancelled: 'deleted', finished: counts.failed > 0 ? 'failed' : 'active' };
  return el('span.pill.rollout-state', {}, mark(looks[state]), state);
}

/** @param {Rollout} rollout */
const byline = (rollout) => ['started ', age(rollout.created_at), ' ago', rollout.started_by && ` by ${rollout.started_by}`,
  rollout.ended_at && el('span', {}, ', ended ', age(rollout.ended_at), ' ago')];

/** @param {Rollout} rollout */
function progressBar({ counts }) {
  const ended = counts.succeeded + counts.failed + counts.skipped;
  const order = /** @type {const} */ (['succeeded', 'failed', 'skipped', 'working', 'pending']);
  return el('div.progress', { role: 'progressbar', 'aria-label': 'Nodes done', 'aria-valuemax': String(counts.total), 'aria-valuenow': String(ended) },
    ...order.filter((state) => counts[state] > 0).map((state) => {
      const part = el(`span.${state}`);
      part.style.flexGrow = String(counts[state]);
      return part;
    }));
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {{node: string, query: URLSearchParams}} address
 */
function oneRollout(root, signal, { node: uuid, query }) {
  const path = `/unironic/rollouts/${encodeURIComponent(uuid)}`;
  const only = nodeStates.find((state) => state === query.get('nodes'));
  const [notice, refusal, title, facts, lines] = [el('div'), el('div', { role: 'alert' }), el('div.title'), el('div'), el('div')];
  let shown = linesAtFirst;
  let reads = 0;

  const read = async () => {
    const mine = ++reads;
    const rollout = await readRollout(path, only, shown);
    if (mine !== reads) return rollout;
    const { state, may_control: mayControl, nodes = [] } = rollout;
    patch(title, el('h1', {}, rollout.runbook.name), statePill(rollout));
    patch(facts, ...overview(rollout, only));
    patch(lines, nodeList(nodes));
    more.hidden = nodes.length >= rollout.counts[only ?? 'total'];
    pause.hidden = !mayControl || state !== 'running';
    resume.hidden = !mayControl || state !== 'paused';
    cancel.hidden = pause.hidden && resume.hidden;
    page.hidden = false;
    return rollout;
  };
  /** @param {string} verb */
  const control = async (verb) => {
    try {
      await send('POST', `${path}/${verb}`, {});
      patch(refusal);
      await read();
      [pause, resume].find((other) => !other.hidden)?.focus();
    } catch (error) {
      patch(refusal, el('p.notice', {}, messageOf(error)));
    }
  };
  const pause = button('button.button', { name: 'pause' }, 'Pause', () => control('pause'));
  const resume = button('button.button.primary', { name: 'resume' }, 'Resume', () => control('resume'));
  const cancel = button('button.button', { name: 'cancel' }, 'Cancel…', () => confirmCancel(() => control('cancel')));
  const more = button('button.button.more', { name: 'more' }, 'Show more', () => {
    shown = Math.min(2 * shown, mostLines);
    read().catch(() => {}); // The next poll says what is wrong.
  });
  const page = el('div', { hidden: '' }, el('div.heading', {}, title, el('div.actions', {}, pause, resume, cancel)), refusal, facts,
    el('section.panel', {}, lines, more));
  root.append(el('a.back', { href: '#/rollouts' }, '← All rollouts'), notice, page);

  repeat(signal, async () => {
    const started = performance.now();
    try {
      const rollout = await read();
      patch(notice);
      return restAfter(started, rollout.ended_at ? 10_000 : 1000);
    } catch (error) {
      if (statusOf(error) === 404) page.hidden = true;
      patch(notice, el('p.notice', {}, messageOf(error)));
      return 3000;
    }
  });
}

/**
 * Reads a rollout with its first nodes, and with those further on that have failed or are at work.
 * @param {string} path
 * @param {string | undefined} only
 * @param {number} limit
 */
async function readRollout(path, only, limit) {
  /** @type {Rollout} */
  const rollout = await get(`${path}?limit=${limit}${only ? `&nodes=${only}` : ''}`);
  if (only || rollout.counts.total <= limit) return rollout;
  /** @type {Rollout} */
  const notable = await get(`${path}?limit=${limit}&nodes=failed,working`);
  const nodes = new Map([...(rollout.nodes ?? []), ...(notable.nodes ?? [])].map((node) => [node.uuid, node]));
  return { ...rollout, nodes: [...nodes.values()] };
}

/** @param {() => void} confirmed */
function confirmCancel(confirmed) {
  const dialog = new Dialog('Cancel the rollout');
  dialog.form.append(el('p', {}, 'The nodes at work finish, and no other is started. A cancelled rollout cannot be resumed.'),
    el('footer', {}, button('button.button', { name: 'close' }, 'Keep it', () => dialog.close()),
      button('button.button.danger', { name: 'confirm' }, 'Cancel the rollout', () => (dialog.close(), confirmed()))));
  dialog.form.querySelector('button')?.focus();
}

/**
 * @param {Rollout} rollout
 * @param {string | undefined} only the state of the nodes that are listed
 */
function overview(rollout, only) {
  const { counts, select } = rollout;
  const here = `#/rollouts/${rollout.uuid}`;
  return [
    el('p.lead', {}, `${nodeCount(counts.total)}`, select && el('span', {}, ' of ',
      el('a', { href: `#/?${new URLSearchParams({ q: select })}` }, select === '*' ? 'the whole fleet' : select)),
      ` · ${count(rollout.batch)} at a time`, rollout.one_per && `, one per ${rollout.one_per}`,
      ` · ${count(rollout.max_failures)} ${rollout.max_failures === 1 ? 'failure' : 'failures'} allowed · `, ...byline(rollout)),
    rollout.reason && el('p.notice.rollout-reason', {}, rollout.reason),
    stepList(rollout.runbook.steps), progressBar(rollout),
    el('div.totals', {}, ...nodeStates.map((state) => (
      el('a.total', { href: state === only ? here : `${here}?nodes=${state}`, 'data-state': state, 'aria-current': state === only && 'true' },
        el('span', {}, mark(nodeLooks[state]), state), el(counts[state] > 0 ? 'strong' : 'strong.faint', {}, count(counts[state])))))),
  ];
}

/** @param {RolloutNode[]} nodes */
function nodeList(nodes) {
  if (nodes.length === 0) return quiet('No node is in that state.');
  return el('ul.rollout-nodes', {}, ...nodeStates.flatMap((state) => nodes.filter((node) => node.state === state)).map((node) => (
    el('li', { 'data-state': node.state }, nodeLink(node), el('span.state', {}, mark(nodeLooks[node.state]), node.state),
      el('span.faint', {}, [node.value, node.reason || node.provision_state || `${node.state === 'pending' ? 'to be ' : ''}${actionWords[node.action]}`]
        .filter(Boolean).join(' · ')),
      el('small', {}, node.started_at && (node.ended_at ? exactSpan(Date.parse(node.ended_at) - Date.parse(node.started_at)) : age(node.started_at)))))));
}
