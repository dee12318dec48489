// What can be done to one node or to a selection. The server judges each request; this only chooses what to offer.

import { confirmAction, linesShown } from './action-dialog.js';
import { get, inTurn, messageOf } from './api.js';
import { may } from './caller.js';
import { button, Dialog, menu } from './controls.js';
import { el, patch } from './dom.js';
import { mark, nodeCount, quiet } from './parts.js';
import { openRolloutDialog } from './rollout-dialog.js';

/** @import { Call, Intent } from './action-dialog.js' */
/** @import { Action, Explanation, Permission, Summary, Way } from './types.js' */

/**
 * @typedef {object} Offer
 * @property {string} id
 * @property {Permission} needs
 * @property {Call} call with a path under the node's
 * @property {(node: Summary) => boolean} [fits]
 * @property {boolean} [endsReason] whether a maintenance's present reason goes, and so is shown first
 * @property {(nodes: Summary[]) => Intent} intent
 */
/**
 * A selection that may be more, or older, than the nodes at hand.
 * @typedef {{read: () => Promise<Summary[]>, query?: string}} Source `query` is set if it is all that match
 */

const erasing = 'This erases the disks, unless cleaning is turned off. It cannot be undone.';
const mostExplained = 500;

/** @param {Summary} node Any state but these may have someone's system running. */
const isDeployed = (node) => !/^(enroll|verifying|manageable|available|clean|inspect)/.test(node.provision_state);

/** @param {...string} states */
const inState = (...states) => (/** @type {Summary} */ node) => states.includes(node.provision_state);

/** @param {Summary[]} nodes */
function deployedWords(nodes) {
  const deployed = nodes.filter(isDeployed).length;
  return deployed > 0 ? `${nodes.length === 1 ? 'This machine is' : `${deployed} of these ${deployed === 1 ? 'is' : 'are'}`} deployed` : '';
}

/**
 * @param {string} target
 * @param {string} label
 * @param {string} text
 * @returns {Offer}
 */
function power(target, label, text) {
  return {
    id: target.replaceAll(' ', '_'), needs: 'power', call: { method: 'PUT', path: '/states/power', body: { target } },
    intent(nodes) {
      const deployed = target === 'power on' ? '' : deployedWords(nodes);
      return { label, text, warning: deployed && `${deployed}: what runs there stops.`, typed: Boolean(deployed) && nodes.length > 1 };
    },
  };
}

/**
 * @param {string} target
 * @param {Offer['fits']} fits
 * @param {Intent} intent
 * @returns {Offer}
 */
function provision(target, fits, intent) {
  const call = { method: 'PUT', path: '/states/provision', body: { target } };
  return { id: target, needs: 'provision', call, fits, intent: () => intent };
}

/**
 * @param {string} id
 * @param {string} method
 * @param {string} label
 * @returns {Offer}
 */
function trait(id, method, label) {
  /** @type {Intent['asks']} */
  const asks = { name: 'trait', title: 'Trait, such as CUSTOM_GPU', into: (call, name) => ({ ...call, path: call.path + encodeURIComponent(name) }) };
  return { id, needs: 'traits', call: { method, path: '/traits/' }, intent: () => ({ label, asks, text: 'A runbook runs only on nodes that have one of its traits.' }) };
}

/** @type {Record<string, Offer[]>} */
const menus = {
  Power: [
    power('power on', 'Power on', 'Switches the power on.'),
    power('soft power off', 'Shut down', 'Asks the operating system to shut down.'),
    power('power off', 'Power off', 'Cuts the power, without a shutdown.'),
    power('rebooting', 'Reboot', 'Cuts the power, without a shutdown, and switches it on again.'),
  ],
  Maintenance: [
    {
      id: 'maintenance_set', needs: 'provision', call: { method: 'PUT', path: '/maintenance' }, endsReason: true,
      intent: (nodes) => ({
        label: 'Set maintenance', asks: { name: 'reason', title: 'Reason', into: (call, reason) => ({ ...call, body: { reason } }) },
        text: `Keeps new work and power polls away.${nodes.some((node) => node.maintenance) ? ' Your reason replaces the present one.' : ''}`,
      }),
    },
    {
      id: 'maintenance_unset', needs: 'provision', call: { method: 'DELETE', path: '/maintenance' }, endsReason: true,
      fits: (node) => Boolean(node.maintenance),
      intent: () => ({ label: 'Lift maintenance', text: 'Lets work and power polls go on.' }),
    },
  ],
  Lifecycle: [
    provision('manage', inState('enroll', 'available', 'inspect failed', 'clean failed', 'adopt failed'),
      { label: 'Manage', text: 'Goes to manageable, where nothing is deployed. A new node’s BMC is verified first.' }),
    provision('inspect', inState('manageable', 'inspect failed'),
      { label: 'Inspect', text: 'Reads the hardware, which may boot the machine.' }),
    provision('provide', inState('manageable'),
      { label: 'Provide', text: 'Cleans, and goes to available.', warning: erasing, typed: true }),
    provision('undeploy', (node) => isDeployed(node) && !node.provision_state.startsWith('adopt'),
      { label: 'Undeploy', text: 'Stops the instance, gives it up, and cleans.', warning: erasing, typed: true }),
    {
      id: 'delete', needs: 'delete', call: { method: 'DELETE', path: '' },
      intent(nodes) {
        const deployed = deployedWords(nodes);
        return {
          label: 'Delete', text: 'Removes the node with its ports and its BMC’s login. Its history and erase records stay.', typed: true,
          warning: `This cannot be undone, and leaves the disks as they are.${deployed && ` ${deployed}: undeploy first to clean them.`}`,
        };
      },
    },
  ],
  Traits: [trait('trait_add', 'PUT', 'Add a trait'), trait('trait_remove', 'DELETE', 'Remove a trait')],
};

/**
 * @param {Offer} offer
 * @param {Summary} node
 * @returns {string} why the node is left out, or nothing
 */
function obstacle(offer, node) {
  if (!may(offer.needs, node)) return 'Your role does not allow it.';
  return offer.fits?.(node) === false ? `Does not apply: ${node.provision_state}${node.maintenance ? ', in maintenance' : ''}.` : '';
}

/**
 * @param {Summary} node one in maintenance
 * @param {AbortSignal} signal
 */
const presentReason = (node, signal) => inTurn(async () => {
  signal.throwIfAborted();
  /** @type {{maintenance_reason: ?string}} */
  const { maintenance_reason: reason } = await get(`/v1/nodes/${node.uuid}?fields=maintenance_reason`);
  return `${node.provision_state}, in maintenance${reason ? `: ${reason}` : ', with no reason given'}`;
});

/**
 * Opens the confirmation for one of the ways out that `explain` offers.
 * @param {Summary} node
 * @param {Way} way one with an action
 * @param {() => void} [done]
 */
export const takeWay = (node, way, done = () => {}) => confirmWay([{ node, way }], [], done);

/**
 * @param {{node: Summary, way: Way}[]} cases the same way on each node
 * @param {Summary[]} others
 * @param {() => void} done
 */
function confirmWay(cases, others, done) {
  const actions = cases.map(({ way }) => /** @type {Action} */ (way.action));
  const [erases, deletes] = [actions.some((action) => action.erases_disks), actions.some((action) => action.deletes_node)];
  const lifted = actions.flatMap((action) => action.lifts_maintenance || []);
  const texts = new Set(cases.map(({ way }) => way.text.replace(/:$/, '.').replace(way.action?.lifts_maintenance ?? '', '').trim()));
  // The text of a way that erases says so, and is therefore the warning.
  const text = texts.size === 1 ? [...texts][0] : `${actions[0].label}${erases ? ', which erases data on the disks' : ''}.`;
  const warnings = [
    erases && `${text} It cannot be undone.`, deletes && 'A deleted node cannot be brought back.',
    lifted.length > 0 && (cases.length === 1 ? lifted[0] : `This lifts the maintenance of ${nodeCount(lifted.length)}.`),
  ];
  const stops = actions[0].requests.some((/** @type {Call} */ { body }) => ['power off', 'rebooting', 'rebuild'].includes(body?.target ?? ''));
  const deployed = stops && deployedWords(cases.map(({ node }) => node));
  confirmAction({
    label: actions[0].label, text: erases ? '' : text, typed: erases || deletes,
    warning: [...warnings, deployed && `${deployed}: what runs there stops.`].filter(Boolean).join(' '),
  }, cases.map(({ node }, i) => ({ node, requests: actions[i].requests, note: (cases.length > 1 && actions[i].lifts_maintenance) || undefined })),
  others.map((node) => ({ node, why: `Not among its ways out: ${node.provision_state}.` })), done);
}

/**
 * Lists the ways out that several nodes have, each with how many it suits.
 * @param {Dialog} dialog
 * @param {Summary[]} nodes
 * @param {() => void} done
 */
async function chooseWay(dialog, nodes, done) {
  if (nodes.length > mostExplained) throw new Error(`The ways out are read for at most ${nodeCount(mostExplained)} at once. Select fewer.`);
  const explained = await Promise.all(nodes.map(({ uuid }) => inTurn(() => {
    dialog.signal.throwIfAborted();
    return /** @type {Promise<Explanation>} */ (get(`/unironic/nodes/${uuid}`));
  })));
  const cases = explained.flatMap((node) => (node.ways_out ?? []).flatMap((way) => (way.action ? [{ node, way, id: way.action.id }] : [])));
  const choices = [...Map.groupBy(cases, ({ id }) => id)].map(([id, same]) => {
    const choose = button('button.button', { name: 'way', value: id }, same[0].way.action?.label ?? id, () => {
      dialog.close();
      confirmWay(same, explained.filter((other) => !same.some(({ node }) => node === other)), done);
    });
    return el('li', {}, choose, el('span.faint', {}, nodeCount(same.length), same.some(({ way }) => way.action?.erases_disks) && ', erases disks'));
  });
  dialog.form.replaceChildren(choices.length > 0 ? el('ul.choices', {}, ...choices)
    : quiet('None of these nodes has a way out that can be taken from here. A node’s own page also has those that need a value.'), dialog.footer());
  dialog.form.querySelector('button')?.focus();
}

/** The menus of actions. What the caller may not do, or what suits none of the nodes, is hidden. */
export class ActionBar {
  element = el('div.actions', { role: 'group', 'aria-label': 'Actions', hidden: '' });
  /** @type {Summary[]} */
  #nodes = [];
  /** @type {Source | undefined} */
  #source;
  #done;
  #menus = Object.entries(menus).map(([title, offers]) => {
    const items = offers.map((offer) => button('button', { name: offer.id }, `${offer.intent([]).label}…`, () => this.#confirm(offer)));
    return { offers, items, element: menu(title.toLowerCase(), title, ...items) };
  });
  #ways = button('button.button', { name: 'ways_out' }, 'Ways out…', () => {
    this.#withNodes('Ways out', (dialog, nodes) => chooseWay(dialog, nodes, this.#done));
  });
  #rollout = button('button.button', { name: 'rollout' }, 'Roll out…', () => {
    const select = this.#source?.query;
    // The server takes no blank query for the whole fleet.
    openRolloutDialog(select === undefined ? { uuids: this.#nodes.map((node) => node.uuid) } : { select: select || '*' });
  });

  /** @param {() => void} [done] is called when an action may have changed the nodes */
  constructor(done = () => {}) {
    this.#done = done;
    this.element.append(...this.#menus.map(({ element }) => element), this.#ways, this.#rollout);
  }

  /**
   * @param {Summary[]} nodes
   * @param {Source} [source] A node's own page has none, and shows the ways out itself.
   */
  show(nodes, source) {
    [this.#nodes, this.#source] = [nodes, source];
    const unseen = source?.query !== undefined;
    for (const { offers, items, element } of this.#menus) {
      offers.forEach((offer, i) => (items[i].hidden = unseen ? !may(offer.needs) : nodes.every((node) => obstacle(offer, node))));
      element.hidden = items.every((item) => item.hidden);
    }
    /** @param {Permission} permission */
    const mayOnAny = (permission) => (unseen ? may(permission) : nodes.some((node) => may(permission, node)));
    this.#ways.hidden = !source || !mayOnAny('power');
    this.#rollout.hidden = !mayOnAny('provision') || !may('run_runbook');
    this.element.hidden = [...this.element.children].every((child) => child.hasAttribute('hidden'));
  }

  /** @param {Offer} offer */
  #confirm(offer) {
    this.#withNodes(offer.intent([]).label, async (dialog, nodes) => {
      const suited = nodes.filter((node) => !obstacle(offer, node));
      const jobs = await Promise.all(suited.map(async (node, i) => ({
        node, requests: [{ ...offer.call, path: `/v1/nodes/${node.uuid}${offer.call.path}` }],
        note: offer.endsReason && node.maintenance && i < linesShown ? await presentReason(node, dialog.signal) : undefined,
      })));
      if (dialog.signal.aborted) return;
      dialog.close();
      const leftOut = nodes.map((node) => ({ node, why: obstacle(offer, node) })).filter(({ why }) => why);
      confirmAction(offer.intent(suited), jobs, leftOut, this.#done);
    });
  }

  /**
   * Reads the nodes afresh, so that a person confirms what is true now.
   * @param {string} title
   * @param {(dialog: Dialog, nodes: Summary[]) => Promise<void> | void} goOn
   */
  async #withNodes(title, goOn) {
    const dialog = new Dialog(title);
    patch(dialog.form, quiet('Reading the nodes…'), dialog.footer());
    try {
      const nodes = (await this.#source?.read()) ?? this.#nodes;
      if (!dialog.signal.aborted) await goOn(dialog, nodes);
    } catch (error) {
      patch(dialog.form, el('p.hazard', { role: 'alert' }, mark('warning'), messageOf(error)), dialog.footer());
    }
  }
}
