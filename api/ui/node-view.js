// One node: what `unironic explain` says, its timeline and its history.

import { address, get, repeat } from './api.js';
import { openConsole } from './console.js';
import { el, patch } from './dom.js';
import { label } from './fleet.js';
import { hardware } from './health.js';
import { count, lookOf, maintenanceWords, mark, panel, severityMark } from './parts.js';
import { lastLines, recordingList } from './recordings.js';
import { age, now, stamp } from './time.js';
import { stepName, timeline } from './timeline.js';

/** @import { Boot, Explanation, Reason, Work } from './types.js' */

const historyShown = 40;

/** @type {import('./types.js').View} */
export function nodeView(root, signal, { node }) {
  const [notice, top, liveConsole, body] = [el('div'), el('div'), el('div.live-console'), el('div')];
  root.append(notice, top, liveConsole, body);
  top.addEventListener('click', (event) => {
    const path = /** @type {HTMLElement} */ (event.target).dataset.console;
    if (path) openConsole(liveConsole, path, signal, () => top.querySelector('button')?.focus());
  });
  root.addEventListener('click', copyCommands);
  // Steps, milestones and heartbeats make no event, so the stream is not enough here.
  repeat(signal, async () => {
    try {
      /** @type {Explanation} */
      const explanation = await get(`/unironic/nodes/${encodeURIComponent(node)}`);
      if (!signal.aborted) document.title = `${label(explanation)} · unironic`;
      patch(top, ...heading(explanation));
      patch(body, page(explanation));
      patch(notice);
      return explanation.work ? 500 : 1500;
    } catch (error) {
      if (/** @type {Error} */ (error).cause === 404) for (const part of [top, body]) patch(part); // It has changed hands.
      patch(notice, el('p.notice', {}, /** @type {Error} */ (error).message));
      return 3000;
    }
  });
  return () => {};
}

/** @param {MouseEvent} event */
function copyCommands(event) {
  const button = /** @type {HTMLElement} */ (event.target).closest('button.copy');
  const commands = button?.previousElementSibling;
  if (!button || !commands) return;
  // Only a secure page has a clipboard. Elsewhere the selection is left to be copied.
  getSelection()?.selectAllChildren(commands);
  navigator.clipboard?.writeText(commands.textContent ?? '').then(() => (button.textContent = 'Copied'), () => {});
}

/** @param {Explanation} e */
function heading(e) {
  const facts = [e.uuid, e.driver, e.resource_class && `class ${e.resource_class}`, e.conductor_group && `group ${e.conductor_group}`];
  return [
    el('div.title', {}, el('h1', {}, label(e)),
      el('span.pill', { id: 'state' }, mark(lookOf(e)), e.deleted ? 'deleted' : e.provision_state),
      el('span.faint', {}, 'for ', age(e.since), e.target_provision_state && ` · target: ${e.target_provision_state}`,
        !e.deleted && ` · ${e.power_state ?? 'power unknown'}`, maintenanceWords(e)),
      e.live_console && el('button.button.open-console', { type: 'button', 'data-console': e.live_console }, 'Open console')),
    el('p.lead', {}, facts.filter(Boolean).join(' · ')),
  ];
}

/** @param {Explanation} e */
function page(e) {
  return el('div.halves', {},
    el('div.stack', {}, why(e), e.work && work(e.work, e.boot), lastLines(e.console), hardware(e), waysOut(e), e.history && history(e.history)),
    el('div.stack', {}, timeline(e.timeline ?? []), recordingList(e.recordings)));
}

/**
 * @param {string} term
 * @param {...import('./dom.js').Child} content
 */
const fact = (term, ...content) => el('div', {}, el('dt', {}, term), el('dd', {}, ...content));

/** @param {Explanation} e */
function why(e) {
  /** @type {Set<string>} */
  const said = new Set();
  /** @param {string} text */
  const isNew = (text) => !said.has(text) && said.add(text) && text;
  /** @param {Reason} reason */
  const byline = (reason) => el('small', {}, reason.by, reason.at && el('span', {}, ' · ', age(reason.at), ' ago'),
    reason.request_id && isNew(` · ${reason.request_id}`));
  /**
   * @param {string} term
   * @param {Reason | undefined} reason
   */
  const once = (term, reason) => reason && isNew(reason.text) 
    && fact(term, term === 'Warning' && reason.change && `${reason.change.replace('->', '→')}: `, reason.text, byline(reason));
  const state = () => [once('State', e.cause), once('Request', e.request)];
  // The words that show the problem come first.
  const first = e.cause.severity === 'ERROR' || !e.problem ? state() : [];
  return el('section', { class: `panel is-${lookOf(e)}` }, el('h2', {}, e.problem_title && mark(lookOf(e)), e.problem_title ?? 'Why it is here'),
    el('dl', {}, ...first, once('Maintenance', e.maintenance_cause),
      e.last_error && isNew(e.last_error) && fact('Last error', e.last_error),
      ...(e.warnings ?? []).map((warning) => once('Warning', warning)), ...state(),
      ...(e.notes ?? []).map((note) => fact('Note', note)),
      ...(e.agent_logs ?? []).map((log) => fact('Agent’s log', el('a', { href: address(log.path), download: '' }, `Download (${count(Math.ceil(log.size / 1024))} KiB)`),
        el('small', {}, `from the failed ${log.operation}, `, age(log.at), ' ago')))));
}

/**
 * @param {Work} plan
 * @param {Boot | undefined} boot
 */
function work(plan, boot) {
  const steps = plan.steps.map((step, i) => el('li', { class: i < plan.done && 'done', 'aria-current': i === plan.done && 'step', title: step.task },
    i < plan.done && '✓ ', stepName(step)));
  const seen = [...(boot?.milestones ?? []), ...(boot?.last_heartbeat ? [{ name: 'the last heartbeat', at: boot.last_heartbeat }] : [])];
  const overdue = Date.parse(plan.deadline ?? '') < now();
  return panel(plan.failure ? `Cleaning up after ${plan.purpose}` : `Working on ${plan.purpose}`, el('ol.plan', {}, ...steps), el('dl', {},
    plan.failure && fact('Failure', plan.failure),
    plan.conductor && fact('Conductor', plan.conductor),
    plan.waiting_for && fact('Waiting for', plan.waiting_for,
      plan.deadline && el('small', {}, 'until ', stamp(plan.deadline), overdue ? ', passed by ' : ', in ', age(plan.deadline))),
    seen.length > 0 && fact('Boot', el('ol.milestones', {}, ...seen.map(({ name, at }) => el('li', {}, name, el('small', {}, age(at), ' ago')))))));
}

/** @param {Explanation} e */
function waysOut(e) {
  return (e.advice || e.ways_out) && panel(e.problem ? 'Ways out' : 'What can be done', e.advice && el('p', {}, e.advice),
    ...(e.ways_out ?? []).map((way) => el('div.way', {}, el('p', {}, way.text),
      way.commands && el('div.commands', {}, el('pre', {}, way.commands.join('\n')), el('button.copy', { type: 'button' }, 'Copy')))));
}

/** @param {Reason[]} events oldest first */
function history(events) {
  return panel('History', el('ol.history', {}, ...events.slice(-historyShown).reverse().map((event) => el('li', {},
    severityMark(event.severity), event.at && stamp(event.at),
    el('div', {}, event.change && el('strong', {}, event.change.replace('->', '→')), event.text, el('small', {}, event.by))))));
}
