// What every view knows of the fleet: whether it is live, what needs attention, and the latest events. No view holds
// all the nodes: each reads its own page again when `fleet.version` has moved.

import { address, get, messageOf, repeat } from './api.js';

/** @import { Attention, StreamEvent } from './types.js' */

const eventsKept = 8;
// The server sends a sign of life every 15 s.
const longestSilence = 27_000;
const reconnectAfter = 3000;
// A conductor's death makes no event, so attention is read even while there are none.
const attentionEvery = { afterEvent: 1000, otherwise: 3000 };

export const fleet = {
  /** Whether the stream delivers; undefined until the first try has ended. @type {boolean | undefined} */
  live: undefined,
  /** Why the last read failed. */
  outage: '',
  /** Rises whenever a node may have changed. */
  version: 0,
  /** @type {Attention | undefined} */
  attention: undefined,
  /** @type {StreamEvent[]} newest first */
  events: [],
};

/** @param {import('./types.js').NodeName} node */
export const label = (node) => node.name || node.uuid;

/** @param {StreamEvent} event Some only say, in Ironic's words, what another says too. An explanation leaves them out. */
export const isRepeat = ({ code, event_type: type }) => code === 'last_error' || (code === type && /_(start|end)$/.test(type));

/** @param {() => void} changed */
function listen(changed) {
  /** @type {EventSource | undefined} */
  let source;
  let timer = 0;
  /**
   * @param {number} wait
   * @param {() => void} then
   */
  const unlessHeardWithin = (wait, then) => {
    clearTimeout(timer);
    timer = setTimeout(then, wait);
  };
  const lost = () => {
    source?.close();
    fleet.live = false;
    changed();
    unlessHeardWithin(reconnectAfter, connect);
  };
  /** @param {number} [after] an event's id */
  const connect = (after) => {
    source?.close();
    // A browser has few connections to one server, so a hidden page gives its own up.
    if (document.hidden) return clearTimeout(timer);
    const opened = (source = new EventSource(address(`/unironic/events?alive=true${after === undefined ? '' : `&after=${after}`}`)));
    unlessHeardWithin(longestSilence, lost);
    for (const name of ['ready', 'reset', 'history', 'changed', 'alive']) {
      opened.addEventListener(name, () => {
        unlessHeardWithin(longestSilence, lost);
        if (name !== 'alive') fleet.version++;
      });
    }
    for (const greeting of ['ready', 'reset']) {
      opened.addEventListener(greeting, (message) => {
        // Now that the end of the history is known, start a little before it.
        if (after === undefined) return connect(Math.max(Number(message.lastEventId) - 5 * eventsKept, 0));
        Object.assign(fleet, { live: true, events: [] });
        changed();
      });
    }
    opened.addEventListener('history', (message) => {
      /** @type {StreamEvent} */
      const event = JSON.parse(message.data);
      // An audit row only details an event beside it.
      if (event.event_type !== 'audit' && !isRepeat(event)) fleet.events = [event, ...fleet.events.slice(0, eventsKept - 1)];
    });
    opened.addEventListener('error', lost);
  };
  document.addEventListener('visibilitychange', () => connect());
  connect();
}

/** @param {Attention} attention */
const counts = (attention) => JSON.stringify([attention.nodes, attention.groups.map((group) => [group.problem, group.count])]);

/** @param {() => void} changed is called after `fleet` has changed, a few times a second at most */
export function watchFleet(changed) {
  const forever = new AbortController().signal;
  listen(changed);
  let told = 0;
  repeat(forever, async () => {
    if (told !== fleet.version) changed();
    told = fleet.version;
    return 250;
  });
  let [versionRead, readAt] = [0, -Infinity];
  repeat(forever, async () => {
    const started = performance.now();
    if (versionRead === fleet.version && started < readAt + attentionEvery.otherwise) return 250;
    [versionRead, readAt] = [fleet.version, started];
    try {
      /** @type {Attention} */
      const attention = await get('/unironic/attention');
      if (fleet.outage || (fleet.attention && counts(attention) !== counts(fleet.attention))) fleet.version++;
      Object.assign(fleet, { attention, outage: '' });
    } catch (error) {
      fleet.outage = messageOf(error);
    }
    changed();
    return restAfter(started, attentionEvery.afterEvent);
  });
}

/**
 * A slow server is asked less often.
 * @param {number} started when the last read began, by `performance.now`
 * @param {number} least
 */
export const restAfter = (started, least) => Math.min(Math.max(least, 4 * (performance.now() - started)), 10_000);
