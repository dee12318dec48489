// Starts a rollout, once a person has seen what it will do to each node.

import { linesShown } from './action-dialog.js';
import { get, messageOf, send, statusOf } from './api.js';
import { may } from './caller.js';
import { button, Dialog, field, input, TypedConfirmation } from './controls.js';
import { el, patch } from './dom.js';
import { label } from './fleet.js';
import { count, mark, nodeCount, nodeLink, quiet } from './parts.js';

/** @import { Child } from './dom.js' */
/** @import { PlannedNode, Rollout, RolloutPreview, Runbook } from './types.js' */

/** @type {Record<string, string>} */
export const actionWords = { service: 'serviced', clean: 'cleaned', clean_and_provide: 'cleaned, then available again', skip: 'skipped' };

/** @param {{select: string} | {uuids: string[]}} nodes */
export async function openRolloutDialog(nodes) {
  const dialog = new Dialog('Roll out a runbook');
  /** @param {...Child} message */
  const say = (...message) => dialog.form.replaceChildren(el('p', {}, ...message), dialog.footer());
  say('Reading the runbooks…');
  try {
    /** @type {{runbooks: Runbook[]}} */
    const { runbooks } = await get('/v1/runbooks?fields=uuid,name,owner&sort_key=name');
    const usable = runbooks.filter((runbook) => may('run_runbook', runbook));
    if (usable.length > 0) showForm(dialog, nodes, usable);
    else say('There is no runbook that you may run. Make one with ', el('code', {}, 'baremetal runbook create'), '.');
  } catch (error) {
    say(messageOf(error));
  }
}

/**
 * @param {Dialog} dialog
 * @param {{select: string} | {uuids: string[]}} nodes
 * @param {Runbook[]} runbooks
 */
function showForm(dialog, nodes, runbooks) {
  const runbook = /** @type {HTMLSelectElement} */ (el('select', { name: 'runbook', required: '' },
    runbooks.length > 1 && el('option', { value: '' }, 'Choose one'), ...runbooks.map(({ name }) => el('option', { value: name }, name))));
  const batch = input({ name: 'batch', type: 'number', min: '1', max: '1000', value: '1', required: '' });
  const maxFailures = input({ name: 'max_failures', type: 'number', min: '0', value: '0', required: '' });
  const onePer = input({ name: 'one_per', placeholder: 'such as extra.rack' });
  const [summary, fault] = [el('div.preview'), el('div', { role: 'alert' })];
  const confirmation = new TypedConfirmation();
  const start = button('button.button.primary', { type: 'submit', name: 'confirm' }, 'Start');
  // With it, a second try after a lost answer finds the rollout of the first.
  const uuid = randomUUID();
  /** @type {RolloutPreview | undefined} */
  let preview;
  let previews = 0;
  let starting = false;

  const request = () => ({ ...nodes, runbook: runbook.value, one_per: onePer.value.trim() || undefined });
  const check = () => (start.disabled = starting || !preview?.nodes.some(({ action }) => action !== 'skip') || !confirmation.given);
  /** @param {unknown} error */
  const complain = (error) => patch(fault, el('p.hazard', {}, mark('warning'), messageOf(error)));
  /** @param {RolloutPreview} [planned] */
  const show = (planned) => {
    preview = planned;
    patch(summary, ...(planned ? describe(planned) : []));
    confirmation.ask(planned?.nodes.filter((node) => node.erases_disks).map(label) ?? []);
    start.className = `button ${planned?.erasing ? 'danger' : 'primary'}`;
    check();
  };
  /** @param {number} [pause] for more typing, in milliseconds */
  const plan = (pause = 0) => {
    const mine = ++previews;
    show();
    if (!runbook.value) return;
    patch(summary, quiet('Working out what it will do…'));
    setTimeout(async () => {
      if (mine !== previews) return;
      try {
        /** @type {RolloutPreview} */
        const planned = await send('POST', '/unironic/rollouts/preview', request());
        if (mine === previews) show(planned);
      } catch (error) {
        if (mine !== previews) return;
        show();
        complain(error);
      }
    }, pause);
  };

  dialog.form.replaceChildren(field('Runbook', runbook),
    el('div.fields', {}, field('Nodes at a time', batch), field('Failures allowed', maxFailures), field('Only one at a time per', onePer)),
    summary, fault, confirmation.element, dialog.footer(start));
  dialog.form.addEventListener('input', check);
  // Enter in a setting must not start the rollout.
  for (const setting of [batch, maxFailures, onePer]) setting.addEventListener('keydown', (event) => event.key === 'Enter' && event.preventDefault());
  runbook.addEventListener('change', () => (patch(fault), plan()));
  onePer.addEventListener('input', () => (patch(fault), plan(400)));
  dialog.form.addEventListener('submit', async () => {
    if (!preview) return;
    starting = start.disabled = true;
    try {
      /** @type {Rollout} */
      const rollout = await send('POST', '/unironic/rollouts', {
        ...request(), uuid, batch: batch.valueAsNumber, max_failures: maxFailures.valueAsNumber, runbook_digest: preview.runbook.digest,
        nodes: preview.nodes.map((node) => ({ uuid: node.uuid, action: node.action, erases_disks: node.erases_disks })),
      });
      location.hash = `#/rollouts/${rollout.uuid}`;
    } catch (error) {
      starting = false;
      complain(error);
      if (statusOf(error) === 409) plan(); // The runbook has changed.
      check();
    }
  });
  runbook.focus();
  plan();
}

/** @param {RolloutPreview} preview */
function describe({ runbook, nodes, erasing, warnings }) {
  const byAction = Object.keys(actionWords).map((action) => nodes.filter((node) => node.action === action)).filter((same) => same.length > 0);
  const notableFirst = nodes.toSorted((a, b) => Number(b.erases_disks) - Number(a.erases_disks) || Number(b.action === 'skip') - Number(a.action === 'skip'));
  return [
    el('p', {}, 'What will happen: ', el('strong', {}, byAction.map((same) => `${count(same.length)} ${actionWords[same[0].action]}`).join('; ') || 'nothing, since no node matches')),
    stepList(runbook.steps),
    erasing > 0 && el('p.hazard', {}, mark('warning'), `This erases the disks of ${nodeCount(erasing)}. It cannot be undone.`),
    ...(warnings ?? []).map((warning) => el('p.caution', {}, warning)),
    nodes.length > 0 && el('ul.lines', { tabindex: '-1' }, ...notableFirst.slice(0, linesShown).map(plannedLine),
      nodes.length > linesShown && el('li.faint', {}, `and ${count(nodes.length - linesShown)} more`)),
  ];
}

/** @param {string[]} steps */
export const stepList = (steps) => el('ol.steps', { 'aria-label': 'Steps' }, ...steps.map((step) => el('li', {}, step)));

/** @param {PlannedNode} node */
function plannedLine(node) {
  const what = node.action === 'skip' ? `skipped: ${node.reason}` : `${node.provision_state}: ${actionWords[node.action]}`;
  return el('li', {}, mark(node.action === 'skip' ? 'deleted' : node.erases_disks ? 'warning' : 'available'), nodeLink(node),
    el('span', {}, [what, node.erases_disks && 'disks erased', node.action !== 'skip' && node.value].filter(Boolean).join(' · ')));
}

/** crypto.randomUUID is missing from a page that is served without TLS. */
function randomUUID() {
  const digits = [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, '0')).join('');
  return digits.replace(/(.{8})(.{4}).(.{3}).(.{3})(.{12})/, '$1-$2-4$3-8$4-$5');
}
