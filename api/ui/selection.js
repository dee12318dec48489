// The selected nodes: some by hand, on any page, or all that match the query.

import { get } from './api.js';
import { nodeCount } from './parts.js';

/** @import { Found, Row } from './types.js' */

// Each node of an action is a request from this page. A rollout by query has no such limit.
const mostActedOn = 5000;
// Their UUIDs must fit in an address.
const readAtOnce = 150;

export class Selection {
  /** @type {Map<string, Row>} */
  #chosen = new Map();
  /** @type {string | undefined} the query, while all that match it are selected */
  query;
  /** @type {Row[]} */
  #page = [];
  /** The node from which Shift selects. */
  #anchor = '';

  /** Those at hand, as last seen. */
  get nodes() {
    return this.query === undefined ? [...this.#chosen.values()] : this.#page;
  }

  /** @param {Row} node */
  has(node) {
    return this.query !== undefined || this.#chosen.has(node.uuid);
  }

  /** @param {Row[]} page the nodes that are shown now */
  see(page) {
    this.#page = page;
    for (const node of page) if (this.#chosen.has(node.uuid)) this.#chosen.set(node.uuid, node);
  }

  clear() {
    this.#chosen.clear();
    this.query = undefined;
  }

  /** @param {string} query */
  chooseMatches(query) {
    this.clear();
    this.query = query;
  }

  /**
   * @param {string} uuid
   * @param {boolean} asRange whether all from the last one that was toggled follow it
   */
  toggle(uuid, asRange) {
    const [to, from] = [uuid, asRange ? this.#anchor : uuid].map((wanted) => this.#page.findIndex((node) => node.uuid === wanted));
    const range = from < 0 ? [this.#page[to]] : this.#page.slice(Math.min(from, to), Math.max(from, to) + 1);
    this.#anchor = uuid;
    this.#set(range, !this.has(this.#page[to]));
  }

  togglePage() {
    this.#set(this.#page, !this.#page.every((node) => this.has(node)));
  }

  /**
   * @param {Row[]} nodes
   * @param {boolean} chosen
   */
  #set(nodes, chosen) {
    this.#chosen = new Map(this.nodes.map((node) => [node.uuid, node]));
    this.query = undefined;
    for (const node of nodes) {
      if (chosen) this.#chosen.set(node.uuid, node);
      else this.#chosen.delete(node.uuid);
    }
  }

  /** Returns the selected nodes as they are now, and forgets those that have gone. */
  async read() {
    if (this.query !== undefined) return readMatches(this.query);
    const uuids = [...this.#chosen.keys()];
    for (let i = 0; i < uuids.length; i += readAtOnce) {
      const some = uuids.slice(i, i + readAtOnce);
      /** @type {Found} */
      const { nodes } = await get(`/unironic/nodes?columns=name&limit=${readAtOnce}&uuids=${some.join(',')}`);
      for (const uuid of some.filter((still) => this.#chosen.has(still))) {
        const node = nodes.find((found) => found.uuid === uuid);
        if (node) this.#chosen.set(uuid, node);
        else this.#chosen.delete(uuid);
      }
    }
    return this.nodes;
  }
}

/** @param {string} q */
async function readMatches(q) {
  const request = new URLSearchParams({ q, columns: 'name', limit: '1000' });
  /** @type {Map<string, Row>} A node that is renamed meanwhile can be on two pages. */
  const nodes = new Map();
  for (;;) {
    /** @type {Found} */
    const found = await get(`/unironic/nodes?${request}`);
    if ((found.total ?? 0) > mostActedOn) throw new Error(`An action takes at most ${nodeCount(mostActedOn)}. Narrow the query, or use a rollout.`);
    for (const node of found.nodes) nodes.set(node.uuid, node);
    if (!found.next_marker) return [...nodes.values()];
    request.set('marker', found.next_marker);
  }
}
