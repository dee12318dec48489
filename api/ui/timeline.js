// A node's last plans, with a bar for each step.

import { button } from './controls.js';
import { el, patch } from './dom.js';
import { mark, panel, quiet } from './parts.js';
import { exactSpan, now, stamp } from './time.js';

/** @import { Explanation, Step, StepRun } from './types.js' */

// These count steps, so that a few power actions do not push a deploy out of sight. A plan is always shown whole.
const [firstShown, moreShown] = [15, 100];

/** @type {Record<string, string>} */
const looks = { done: 'active', running: 'working', stalled: 'stalled', failed: 'failed', interrupted: 'maintenance' };

/** @param {Step} step */
export const stepName = (step) => (step.name === 'run_agent_step' && step.task) || step.name;

/** @param {StepRun} run */
const endOf = (run) => (run.ended_at ? Date.parse(run.ended_at) : now());

export class Timeline {
  #plans = el('div');
  #more = button('button.button.more', { name: 'more' }, 'Show more', () => {
    this.#wanted += moreShown;
    this.show(this.#explanation);
  });
  element = Object.assign(panel('Timeline', this.#plans, this.#more), { id: 'timeline', hidden: true });
  #wanted = firstShown;
  /** @type {Explanation | undefined} */
  #explanation;

  /** @param {Explanation | undefined} e Whoever is shown no history is shown no timings either. */
  show(e) {
    this.#explanation = e;
    const plans = byPlan(e?.timeline ?? []);
    this.element.hidden = !e?.history;
    const shown = plans.filter((_, i) => plans.slice(0, i).flat().length < this.#wanted);
    this.#more.hidden = shown.length === plans.length;
    patch(this.#plans, plans.length === 0 && quiet('No step has run on this node yet.'), ...shown.map(planBars));
  }
}

/**
 * @param {StepRun[]} runs oldest first
 * @returns {StepRun[][]} the newest plan first
 */
function byPlan(runs) {
  /** @type {StepRun[][]} */
  const plans = [];
  for (const run of runs) {
    if (plans[0]?.[0].operation === run.operation && plans[0][0].request_id === run.request_id) plans[0].push(run);
    else plans.unshift([run]);
  }
  return plans;
}

/** @param {StepRun[]} runs */
function planBars(runs) {
  const start = Date.parse(runs[0].started_at);
  const length = Math.max(endOf(runs[runs.length - 1]) - start, 1);
  return el('div.run', {},
    el('h3', {}, runs[0].operation, el('small', {}, stamp(runs[0].started_at)), el('span.took', {}, exactSpan(length))),
    el('ol.bars', {}, ...runs.map((run) => {
      const began = Date.parse(run.started_at);
      const bar = el('span', { class: `bar ${run.outcome}` });
      bar.style.marginLeft = `min(${(100 * (began - start)) / length}%, 100% - 3px)`;
      bar.style.width = `${(100 * Math.max(endOf(run) - began, 0)) / length}%`;
      return el('li', { title: run.task },
        el('span.step', {}, mark(looks[run.outcome]), el('span', {}, stepName(run)), run.outcome !== 'done' && el('small', {}, run.outcome)),
        el('span.track', {}, bar), el('span.took', {}, exactSpan(endOf(run) - began)));
    })));
}
