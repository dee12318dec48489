// One node: what `unironic explain` says, what the machine is, what has happened to it, and what can be done.

import { ActionBar, takeWay } from './actions.js';
import { get, messageOf, repeat, statusOf } from './api.js';
import { openConsole } from './console.js';
import { el, patch } from './dom.js';
import { Erasures } from './erasures.js';
import { waysOut, why, work } from './explanation.js';
import { label } from './fleet.js';
import { hardware } from './health.js';
import { History } from './history.js';
import { Machine } from './machine.js';
import { lookOf, maintenanceWords, mark, wrappedName } from './parts.js';
import { lastLines, recordingList } from './recordings.js';
import { age } from './time.js';
import { Timeline } from './timeline.js';

/** @import { Explanation } from './types.js' */

/** @type {import('./types.js').View} */
export function nodeView(root, signal, { node }) {
  const [notice, top, liveConsole, present, recordings] = [el('div'), el('div'), el('div.live-console'), el('div.stack'), el('div.stack')];
  const consoleButton = el('button.button.open-console', { type: 'button' }, 'Open console');
  const [actions, machine, erasures] = [new ActionBar(), new Machine(signal), new Erasures(signal)];
  const [timeline, history] = [new Timeline(), new History()];
  const tools = el('div.tools', {}, actions.element);
  const page = el('div', { hidden: '' }, el('div.node-heading', {}, top, tools), liveConsole);
  const past = el('div.stack', {}, timeline.element, recordings, history.element);
  root.append(notice, page, el('div.node-parts', {}, el('div.stack.present', {}, present, erasures.element), machine.element, past));

  /** @type {Explanation | undefined} */
  let shown;
  /** @param {Explanation | undefined} e */
  const show = (e) => {
    shown = e;
    page.hidden = past.hidden = !e;
    if (!e?.live_console) consoleButton.remove();
    else if (!consoleButton.isConnected) tools.append(consoleButton);
    actions.show(e && !e.deleted ? [e] : []);
    patch(top, ...(e ? heading(e) : []));
    patch(present, ...(e ? [why(e), e.work && work(e.work, e.boot), lastLines(e.console), hardware(e), waysOut(e)] : []));
    patch(recordings, recordingList(e?.recordings));
    for (const part of [machine, timeline, history]) part.show(e);
    erasures.show(e?.uuid ?? node, e); // They outlast even the history of a deleted node.
  };

  consoleButton.addEventListener('click', () => openConsole(liveConsole, shown?.live_console ?? '', signal, () => consoleButton.focus()));
  present.addEventListener('click', (event) => {
    const pressed = /** @type {HTMLElement} */ (event.target).closest('button');
    const way = shown?.ways_out?.find(({ action }) => action && action.id === pressed?.value);
    if (shown && way) takeWay(shown, way);
    else if (pressed?.matches('.copy')) copyCommands(pressed);
  });
  // Steps, milestones and heartbeats make no event, so the stream is not enough here.
  repeat(signal, async () => {
    try {
      // A browser would take such a name for a step in the path, and ask another route.
      if (/^\.{0,2}$/.test(node)) throw new Error(`There is no node “${node}”.`);
      /** @type {Explanation} */
      const explanation = await get(`/unironic/nodes/${encodeURIComponent(node)}`);
      if (!signal.aborted) document.title = `${label(explanation)} · unironic`;
      show(explanation);
      patch(notice);
      return explanation.work ? 500 : 1500;
    } catch (error) {
      if (statusOf(error) === 404) show(undefined); // It may have changed hands.
      patch(notice, el('p.notice', {}, messageOf(error), ' ', !shown && el('a', { href: `#/?q=${encodeURIComponent(node)}` }, 'Search the fleet')));
      return 3000;
    }
  });
  return () => {};
}

/** @param {HTMLElement} button */
function copyCommands(button) {
  const commands = /** @type {Element} */ (button.previousElementSibling);
  // Only a secure page has a clipboard. Elsewhere the selection is left to be copied.
  getSelection()?.selectAllChildren(commands);
  navigator.clipboard?.writeText(commands.textContent ?? '').then(() => (button.textContent = 'Copied'), () => {});
}

/** @param {Explanation} e */
function heading(e) {
  const facts = [e.uuid, e.driver, e.resource_class && `class ${e.resource_class}`, e.conductor_group && `group ${e.conductor_group}`];
  return [
    el('div.title', {}, el('h1', {}, ...wrappedName(e)),
      el('span.pill', { id: 'state' }, mark(lookOf(e)), e.deleted ? 'deleted' : e.provision_state, e.work?.stalled && ', stalled'),
      el('span.faint', {}, 'for ', age(e.since), e.target_provision_state && ` · target: ${e.target_provision_state}`,
        !e.deleted && ` · ${e.power_state ?? 'power unknown'}`, maintenanceWords(e))),
    el('p.lead', {}, facts.filter(Boolean).join(' · ')),
  ];
}
