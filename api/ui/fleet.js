// What is known of the fleet, kept up to date. An event names a node, and that node is read again.

import { address, get, repeat } from './api.js';

/** @import { Attention, Fleet, StreamEvent, Summary } from './types.js' */

const batch = 150;
const mostBatches = 10;
const eventsKept = 8;
// Some changes make no event: a new name, a conductor's death.
const reloadEvery = 60_000;
const attentionEvery = 2000;
const logReadAfter = [3000, 10_000, 30_000];

export const fleet = {
  loaded: false,
  live: false,
  /** Why the last read failed. */
  outage: '',
  /** @type {Summary[]} in the order of their names */
  nodes: [],
  /** @type {Attention | undefined} */
  attention: undefined,
  /** @type {StreamEvent[]} newest first */
  events: [],
};

/** @type {Map<string, Summary>} */
let byUUID = new Map();
/** @type {Set<string>} */
const stale = new Set();
let reloadAt = 0;
let attentionAt = 0;
let attentionStale = true;

const collator = new Intl.Collator('en', { numeric: true });

/** @param {import('./types.js').NodeName} node */
export const label = (node) => node.name || node.uuid;

/** @param {string[]} uuids */
async function reread(uuids) {
  /** @type {Fleet} */
  const { nodes } = await get(`/unironic/nodes?uuids=${uuids.join(',')}`);
  const found = new Map(nodes.map((node) => [node.uuid, node]));
  for (const uuid of uuids) {
    const node = found.get(uuid);
    if (node?.problem || byUUID.get(uuid)?.problem) attentionStale = true;
    if (node) byUUID.set(uuid, node);
    else byUUID.delete(uuid);
  }
}

/** @returns {Promise<boolean>} whether anything was read */
async function catchUp() {
  const uuids = [...stale];
  const whole = performance.now() >= reloadAt || uuids.length > batch * mostBatches;
  stale.clear();
  if (whole) {
    reloadAt = performance.now() + reloadEvery;
    /** @type {Fleet} */
    const { nodes } = await get('/unironic/nodes');
    byUUID = new Map(nodes.map((node) => [node.uuid, node]));
    attentionStale = true;
  } else {
    for (let i = 0; i < uuids.length; i += batch) await reread(uuids.slice(i, i + batch));
  }
  if (!whole && uuids.length === 0) return false;
  // Starting from the last order leaves the sort little to do.
  const known = new Set(fleet.nodes.map((node) => node.uuid));
  fleet.nodes = [...known, ...[...byUUID.keys()].filter((uuid) => !known.has(uuid))]
    .flatMap((uuid) => byUUID.get(uuid) ?? [])
    .sort((a, b) => collator.compare(label(a), label(b)));
  fleet.loaded = true;
  return true;
}

async function readAttention() {
  if (!attentionStale || performance.now() < attentionAt) return false;
  attentionStale = false;
  const started = performance.now();
  fleet.attention = /** @type {Attention} */ (await get('/unironic/attention'));
  attentionAt = performance.now() + Math.max(attentionEvery, 10 * (performance.now() - started));
  return true;
}

/** @param {() => void} changed */
function listen(changed) {
  /** @type {EventSource | undefined} */
  let source;
  /** @param {boolean} live */
  const setLive = (live) => {
    fleet.live = live;
    changed();
  };
  // A browser has few connections to one server, so a hidden page gives its own up.
  /** @param {number} [after] an event's id */
  const connect = (after) => {
    source?.close();
    if (document.hidden) return;
    const opened = (source = new EventSource(address(`/unironic/events${after === undefined ? '' : `?after=${after}`}`)));
    for (const greeting of ['ready', 'reset']) {
      opened.addEventListener(greeting, (message) => {
        if (after === undefined) {
          // Now that the end of the history is known, start a little before it.
          fleet.events = [];
          return connect(Math.max(Number(message.lastEventId) - eventsKept, 0));
        }
        reloadAt = 0;
        setLive(true);
      });
    }
    opened.addEventListener('history', (message) => {
      /** @type {StreamEvent} */
      const event = JSON.parse(message.data);
      stale.add(event.node_uuid);
      // The log entry that explains a change of health is read after its event, and makes none.
      if (event.event_type === 'monitoring') for (const wait of logReadAfter) setTimeout(() => stale.add(event.node_uuid), wait);
      fleet.events = [event, ...fleet.events.slice(0, eventsKept - 1)];
    });
    opened.addEventListener('changed', () => (reloadAt = 0)); // A lessee is not told which node.
    opened.addEventListener('error', () => {
      setLive(false);
      if (opened.readyState === EventSource.CLOSED) reloadAt = 0; // The read tells why, or leads to signing in.
      // The browser tries again by itself, except after a refusal.
      if (opened.readyState === EventSource.CLOSED) setTimeout(() => source === opened && connect(), 3000);
    });
  };
  document.addEventListener('visibilitychange', () => connect());
  connect();
}

/** @param {() => void} changed is called after each change of `fleet` */
export function watchFleet(changed) {
  // The stream's greeting starts the first read, so that no change falls between the two.
  reloadAt = performance.now() + 1500;
  listen(changed);
  repeat(new AbortController().signal, async () => {
    const started = performance.now();
    try {
      if (await catchUp()) {
        fleet.outage = '';
        changed();
      }
      if (fleet.loaded && (await readAttention())) changed();
    } catch (error) {
      fleet.outage = /** @type {Error} */ (error).message;
      reloadAt = 0;
      changed();
      return 3000;
    }
    // A slow server is asked less often.
    return Math.min(Math.max(fleet.loaded ? 250 : 20, 2 * (performance.now() - started)), 10_000);
  });
}
