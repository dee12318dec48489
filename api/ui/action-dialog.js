// Asks before an action on nodes, sends its requests, and shows what became of each node.

import { get, inTurn, messageOf, send, sleep, statusOf } from './api.js';
import { button, Dialog, field, input, TypedConfirmation } from './controls.js';
import { el, patch } from './dom.js';
import { label } from './fleet.js';
import { count, lookOf, mark, nodeCount, nodeLink } from './parts.js';

/** @import { Explanation, Summary } from './types.js' */

/** @typedef {{method: string, path: string, version?: string, body?: {target?: string, reason?: string}}} Call */
/** @typedef {{node: Summary, requests: Call[], note?: string}} Job */
/** @typedef {{node: Summary, why: string}} LeftOut */
/**
 * @typedef {object} Intent
 * @property {string} label
 * @property {string} text what it does
 * @property {string} [warning] what may be lost
 * @property {boolean} [typed] whether the name or the count must be typed
 * @property {{name: string, title: string, into: (call: Call, answer: string) => Call}} [asks] a value that each request needs
 */
/** @typedef {{node: Summary, look: string, text: string, outcome?: keyof typeof outcomes}} Line */

// What needs a second look comes first.
const outcomes = { refused: 'failed', failed: 'failed', unknown: 'warning', stopped: 'warning', 'at work': 'working', waiting: 'enrolled', done: 'active' };
export const linesShown = 200;
/** The paths of the requests whose work goes on after their answer. */
const startsWork = /\/(states\/\w+|retry)$/;

/**
 * @param {Intent} intent
 * @param {Job[]} jobs
 * @param {LeftOut[]} leftOut
 * @param {() => void} done is called when the nodes may have changed
 */
export function confirmAction(intent, jobs, leftOut, done) {
  const dialog = new Dialog(`${intent.label}: ${jobs.length === 1 ? label(jobs[0].node) : nodeCount(jobs.length)}`);
  const { asks } = intent;
  const answer = input({ name: asks?.name, required: '', pattern: '.*\\S.*', maxlength: '4096' });
  const confirmation = new TypedConfirmation();
  const go = button(`button.button.${intent.warning ? 'danger' : 'primary'}`, { type: 'submit', name: 'confirm' }, intent.label);
  confirmation.ask(intent.typed ? jobs.map((job) => label(job.node)) : []);
  const check = () => (go.disabled = jobs.length === 0 || !confirmation.given);
  patch(dialog.form, !['', `${intent.label}.`].includes(intent.text) && el('p', {}, intent.text), intent.warning && el('p.hazard', {}, mark('warning'), intent.warning),
    jobs.length > 0 && lineList(jobs.map(({ node, note }) => ({ node, look: lookOf(node), text: note ?? node.provision_state }))),
    leftOut.length > 0 && el('details.left-out', { open: jobs.length === 0 && '' }, el('summary', {}, `${nodeCount(leftOut.length)} left out`),
      lineList(leftOut.map(({ node, why }) => ({ node, look: lookOf(node), text: why })))),
    asks && field(asks.title, answer), confirmation.element, dialog.footer(go));
  check();
  dialog.form.addEventListener('input', check);
  dialog.form.addEventListener('submit', () => {
    if (asks) for (const job of jobs) job.requests = job.requests.map((call) => asks.into(call, answer.value.trim()));
    new Run(dialog, jobs).finished.then(done);
  }, { once: true });
  // A stray Enter must not switch a server off.
  const harmless = intent.warning || go.disabled ? dialog.form.querySelector('button') : go;
  (asks ? answer : confirmation.element.hidden ? harmless : confirmation.input)?.focus();
}

/** @param {Line[]} lines */
function lineList(lines) {
  return el('ul.lines', { tabindex: '-1' }, ...lines.slice(0, linesShown).map(({ node, look, text, outcome }) => (
    el('li', { 'data-outcome': outcome }, mark(look), nodeLink(node), el('span', {}, text)))),
  lines.length > linesShown && el('li.faint', {}, `and ${count(lines.length - linesShown)} more`));
}

/**
 * @param {Call} call
 * @param {Explanation} node at rest after it
 */
function hasFailed({ path, body }, node) {
  if (!path.endsWith('/power')) return body?.target !== 'abort' && (Boolean(node.last_error) || node.provision_state.endsWith('failed'));
  // A power action leaves the error of a failed state in place.
  return node.power_state !== (body?.target?.endsWith('off') ? 'power off' : 'power on') || node.history?.at(-1)?.severity === 'ERROR';
}

/** Sends the jobs' requests, and follows each node until it is at rest or the dialog closes. */
class Run {
  #dialog;
  /** @type {Line[]} */
  #lines;
  /** How many jobs still have a request to send. */
  #unsent;
  #stopped = false;
  #drawing = false;
  #tally = el('p.tally', { role: 'status' });
  #list = el('div');
  #leave = button('button.button', { name: 'close' }, '', () => (this.#dialog.busy ? this.#stop() : this.#dialog.close()));

  /**
   * @param {Dialog} dialog
   * @param {Job[]} jobs
   */
  constructor(dialog, jobs) {
    this.#dialog = dialog;
    this.#lines = jobs.map(({ node }) => ({ node, look: outcomes.waiting, text: 'Not sent yet.', outcome: 'waiting' }));
    this.#unsent = jobs.length;
    dialog.form.replaceChildren(this.#tally, this.#list, el('footer', {}, this.#leave));
    dialog.element.addEventListener('cancel', (event) => {
      if (dialog.busy) event.preventDefault();
      this.#stop();
    });
    addEventListener('beforeunload', (event) => dialog.busy && event.preventDefault(), { signal: dialog.signal });
    this.#draw();
    this.#leave.focus();
    this.finished = Promise.all(jobs.map((job, i) => this.#carryOut(job, this.#lines[i])));
  }

  #stop() {
    this.#stopped = true;
    this.#draw();
  }

  /**
   * @param {Job} job
   * @param {Line} line
   */
  async #carryOut(job, line) {
    const accepted = await this.#sendAll(job, line);
    this.#unsent--;
    const last = job.requests[job.requests.length - 1];
    if (!accepted) return this.#draw();
    if (!startsWork.test(last.path)) return this.#tell(line, 'done', 'Done.');
    this.#tell(line, 'at work', 'Accepted.');
    const node = await this.#follow(line);
    if (!node) return;
    const failed = hasFailed(last, node);
    this.#tell(line, failed ? 'failed' : 'done', (failed && node.last_error) || `${node.provision_state}, ${node.power_state ?? 'power unknown'}`);
  }

  /**
   * @param {Job} job
   * @param {Line} line
   * @returns {Promise<boolean>} whether every request was accepted; if not, the line says why
   */
  async #sendAll({ requests }, line) {
    for (const [i, call] of requests.entries()) {
      try {
        const sent = await inTurn(async () => !this.#stopped && !this.#dialog.signal.aborted && send(call.method, call.path, call.body, call.version));
        if (!sent) return this.#tell(line, 'stopped', i === 0 ? 'Not sent.' : `Stopped after ${i} of ${requests.length} requests.`);
      } catch (error) {
        return this.#tell(line, statusOf(error) ? 'refused' : 'unknown', messageOf(error));
      }
    }
    return true;
  }

  /**
   * @param {Line} line
   * @returns {Promise<Explanation | undefined>} the node at rest, if it got there in sight
   */
  async #follow(line) {
    const { signal } = this.#dialog;
    // The more nodes, the less often each is read.
    for (let rest = 250; await sleep(Math.max(rest, 20 * this.#lines.length)), !signal.aborted; rest = 1000) {
      try {
        /** @type {Explanation | false} */
        const node = await inTurn(async () => !signal.aborted && get(`/unironic/nodes/${line.node.uuid}`));
        if (!node || !node.work) return node || undefined;
        this.#tell(line, 'at work', `${node.provision_state}: working on ${node.work.purpose}`);
      } catch (error) {
        this.#tell(line, 'unknown', `Accepted. ${messageOf(error)}`);
        if (statusOf(error) === 404) break; // An undeploy ends a lease.
      }
    }
  }

  /**
   * @param {Line} line
   * @param {keyof typeof outcomes} outcome
   * @param {string} text
   * @returns {false}
   */
  #tell(line, outcome, text) {
    Object.assign(line, { outcome, look: outcomes[outcome], text });
    this.#draw();
    return false;
  }

  #draw() {
    this.#dialog.busy = this.#unsent > 0 && !this.#stopped;
    if (this.#drawing) return;
    this.#drawing = true;
    requestAnimationFrame(() => {
      this.#drawing = false;
      const groups = Object.keys(outcomes).map((outcome) => this.#lines.filter((line) => line.outcome === outcome)).filter((lines) => lines.length > 0);
      const atWork = this.#lines.some((line) => line.outcome === 'at work');
      patch(this.#tally, el('strong', {}, groups.map((lines) => `${count(lines.length)} ${lines[0].outcome}`).join(', ')),
        el('span.faint', {}, this.#dialog.busy ? ' · Keep this open until every request is sent.' : atWork && ' · The work goes on if you close this.'));
      patch(this.#list, lineList(groups.flat()));
      patch(this.#leave, this.#dialog.busy ? 'Stop sending' : 'Close');
    });
  }
}
