// What `unironic explain` says of a node: why it is where it is, the work under way, and the ways out.

import { address } from './api.js';
import { el } from './dom.js';
import { count, fact, lookOf, mark, panel } from './parts.js';
import { age, now, stamp } from './time.js';
import { stepName } from './timeline.js';

/** @import { Boot, Explanation, Reason, Way, Work } from './types.js' */

/** @param {Explanation} e */
export function why(e) {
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
      ...(e.agent_logs ?? []).map((log) => fact('Agent’s log', log.path
        ? el('a', { href: address(log.path), download: '' }, `Download (${count(Math.ceil(log.size / 1024))} KiB)`)
        : 'Kept. It may hold secrets, so a reader cannot download it.',
        el('small', {}, `from the failed ${log.operation}, `, age(log.at), ' ago')))));
}

/**
 * @param {Work} plan
 * @param {Boot | undefined} boot
 */
export function work(plan, boot) {
  const steps = plan.steps.map((step, i) => el('li', { class: i < plan.done && 'done', 'aria-current': i === plan.done && 'step', title: step.task },
    i < plan.done && '✓ ', stepName(step)));
  const seen = [...(boot?.milestones ?? []), ...(boot?.last_heartbeat ? [{ name: 'the last heartbeat', at: boot.last_heartbeat }] : [])];
  const overdue = Date.parse(plan.deadline ?? '') < now();
  const doing = plan.stalled ? 'Stalled in' : plan.failure ? 'Cleaning up after' : 'Working on';
  return panel(`${doing} ${plan.purpose}`, el('ol', { class: `plan${plan.stalled ? ' is-stalled' : ''}` }, ...steps), el('dl', {},
    plan.failure && fact('Failure', plan.failure),
    plan.conductor && fact('Conductor', plan.conductor),
    plan.waiting_for && fact('Waiting for', plan.waiting_for,
      plan.deadline && el('small', {}, 'until ', stamp(plan.deadline), overdue ? ', passed by ' : ', in ', age(plan.deadline))),
    seen.length > 0 && fact('Boot', el('ol.milestones', {}, ...seen.map(({ name, at }) => el('li', {}, name, el('small', {}, age(at), ' ago')))))));
}

/** @param {Explanation} e */
export function waysOut(e) {
  return (e.advice || e.ways_out) && panel(e.problem ? 'Ways out' : 'What can be done', e.advice && el('p', {}, e.advice),
    ...(e.ways_out ?? []).map(way));
}

/** @param {Way} offered */
function way({ text, commands, action }) {
  return el('div.way', {},
    el('div', {}, el('p', {}, text), action && el('button.button', { type: 'button', value: action.id }, `${action.label}…`)),
    commands && el('div.commands', {}, el('pre', {}, commands.join('\n')), el('button.copy', { type: 'button' }, 'Copy')));
}
