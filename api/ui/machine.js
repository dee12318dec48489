// What a node is: its BMC, owner, image, hardware, ports, firmware and BIOS settings, from the routes that any client reads.

import { get, messageOf, repeat, statusOf } from './api.js';
import { BIOSSettings } from './bios-settings.js';
import { el, patch } from './dom.js';
import { bytes, count, fact, panel, quiet } from './parts.js';

/** @import { Child } from './dom.js' */
/** @import { BIOSSetting, Explanation, Firmware, Inventory, IronicNode, Port } from './types.js' */
/** @typedef {{values: Record<string, string | number | undefined>}} Row */
/** @typedef {{inventory?: Inventory, firmware: Firmware[], bios: BIOSSetting[]}} Facts */

// An edit may make no event. What the machine has told is large, and changes only with one.
const readEvery = { afterEvent: 2000, settings: 5000, facts: 60_000 };
const nodeFields = 'driver,driver_info,boot_interface,deploy_interface,boot_mode,secure_boot,instance_info,instance_name,instance_uuid,'
  + 'owner,lessee,traits,description,protected,retired';

export class Machine {
  #panels = el('div.stack');
  #failure = el('div.stack');
  #bios = new BIOSSettings();
  element = el('div.stack.machine', { hidden: '' }, this.#failure, this.#panels, this.#bios.element);
  /** @type {Explanation | undefined} */
  #explanation;
  /** @type {Facts | undefined} */
  #facts;
  #last = { asOf: '', at: -Infinity, factsAt: -Infinity };

  /** @param {AbortSignal} signal */
  constructor(signal) {
    repeat(signal, () => this.#read().then(() => 100));
  }

  /** @param {Explanation | undefined} e */
  show(e) {
    this.#explanation = e?.deleted ? undefined : e;
    this.element.hidden = !this.#explanation;
  }

  async #read() {
    const [e, last, started] = [this.#explanation, this.#last, performance.now()];
    const asOf = JSON.stringify([e?.uuid, e?.since, e?.history?.at(-1)]);
    if (!e || started - last.at < (asOf === last.asOf ? readEvery.settings : readEvery.afterEvent)) return;
    last.at = started;
    try {
      const known = asOf === last.asOf && started - last.factsAt < readEvery.facts && this.#facts;
      /** @type {[IronicNode, {ports: Port[]}, {nodes: Row[]}, Facts]} */
      const [node, { ports }, { nodes: [row] }, facts] = await Promise.all([
        get(`/v1/nodes/${e.uuid}?fields=${nodeFields}`), get(`/v1/ports/detail?node=${e.uuid}`),
        get(`/unironic/nodes?uuids=${e.uuid}&q=`), known || readFacts(e),
      ]);
      if (!known) [this.#facts, last.asOf, last.factsAt] = [facts, asOf, started];
      patch(this.#panels, bmc(node), holders(node, e), hardware(row?.values ?? {}, facts.inventory, e), portList(ports, facts.inventory),
        firmwareList(facts.firmware));
      if (!known) this.#bios.show(facts.bios);
      patch(this.#failure);
    } catch (error) {
      // The explanation tells of a node that is gone, and the page's frame of a server that is.
      const status = statusOf(error);
      patch(this.#failure, Boolean(status) && status !== 404 && el('p.notice', {}, messageOf(error)));
    }
  }
}

/**
 * @param {Explanation} e Whoever is shown no history may not read the inventory either.
 * @returns {Promise<Facts>}
 */
async function readFacts(e) {
  const path = `/v1/nodes/${e.uuid}`;
  /** @type {[{inventory: Inventory} | undefined, {firmware: Firmware[]}, {bios: BIOSSetting[]}]} */
  const [report, { firmware }, { bios }] = await Promise.all([
    e.history && get(`${path}/inventory`).catch((error) => ([403, 404].includes(statusOf(error) ?? 0) ? undefined : Promise.reject(error))),
    get(`${path}/firmware`), get(`${path}/bios?fields=name,value`),
  ]);
  return { inventory: report?.inventory, firmware, bios };
}

/**
 * @param {string} id
 * @param {string} title
 * @param {...Child} children
 */
const part = (id, title, ...children) => Object.assign(panel(title, ...children), { id });

/** @param {unknown} value of a free-form field, which may hold anything */
const text = (value) => (value === null || value === undefined ? '' : typeof value === 'object' ? JSON.stringify(value) : String(value));

/** @param {unknown[]} values */
const joined = (...values) => values.map((value) => text(value || undefined)).filter(Boolean).join(' · ');

/** @param {Record<string, Child>} facts those that are empty are left out */
function factList(facts) {
  const known = Object.entries(facts).filter(([, value]) => value);
  return known.length > 0 && el('dl', {}, ...known.map(([term, value]) => fact(term, value)));
}

/** @param {unknown} value */
const code = (value) => text(value) && el('code', {}, text(value));

/** @param {unknown} url Its login and its query may be secret, and the API gives them to whoever may write. */
const withoutSecrets = (url) => text(url).replace(/^([a-z+]+:\/\/)?[^/]*@/i, '$1').replace(/\?.*/s, '?…');

/** @param {IronicNode} node */
function bmc(node) {
  const info = node.driver_info;
  const protocol = ['redfish', 'ipmi'].find((name) => info[`${name}_address`]);
  if (!protocol) return part('bmc', 'BMC', quiet(info.content ? 'Only the node’s owner is shown how it is reached.' : 'No address is set.'));
  const where = withoutSecrets(info[`${protocol}_address`]);
  const page = protocol === 'redfish' && /^(https?:\/\/)?([^/]+)/i.exec(where);
  return part('bmc', 'BMC', factList({
    Address: page ? el('a', { href: `${page[1] ?? 'https://'}${page[2]}/`, target: '_blank', rel: 'noreferrer' }, where)
      : `${where}${info.ipmi_port ? `, port ${text(info.ipmi_port)}` : ''}`,
    System: protocol === 'redfish' && text(info.redfish_system_id),
    User: text(info[`${protocol}_username`]),
    Protocol: protocol === 'ipmi' ? 'IPMI' : 'Redfish',
    Boot: joined(node.boot_interface, node.boot_mode?.toUpperCase(), node.secure_boot && 'secure boot'),
  }));
}

/**
 * @param {IronicNode} node
 * @param {Explanation} e
 */
function holders(node, e) {
  const info = node.instance_info;
  const image = withoutSecrets(info.image_source || info.boot_iso || info.kernel);
  const isDeployed = /^(active|servic|rescu|unrescu)/.test(e.provision_state);
  const digest = info.image_os_hash_value ? `${text(info.image_os_hash_algo)}:${text(info.image_os_hash_value)}` : withoutSecrets(info.image_checksum);
  return part('holders', 'Owner and image', factList({
    Owner: node.owner || el('span.faint', {}, 'none'),
    Lessee: node.lessee,
    Instance: joined(node.instance_name || info.display_name, node.instance_uuid),
    Image: image ? el('span', {}, image, el('small', {}, ` ${joined(node.deploy_interface, !isDeployed && 'not deployed')}`)) : el('span.faint', {}, 'none'),
    Checksum: code(digest),
    Flags: joined(node.protected && 'protected', node.retired && 'retired'),
    Traits: node.traits.length > 0 && el('span.tags', {}, ...node.traits.map((trait) => el('span', {}, trait))),
    Description: node.description,
  }));
}

/**
 * @param {Row['values']} values as a query finds them
 * @param {Inventory | undefined} inventory
 * @param {Explanation} e
 */
function hardware(values, inventory, e) {
  const disks = listIn(inventory?.disks).map((disk) => el('li', {},
    el('span', {}, joined(Number(disk.size) > 0 && bytes(Number(disk.size)), typeof disk.rotational === 'boolean' && (disk.rotational ? 'HDD' : 'SSD'))),
    el('span.faint', {}, joined(disk.name, disk.model)), code(disk.serial)));
  const facts = factList({
    Model: joined(values.vendor, values.model),
    Serial: code(values.serial),
    CPUs: joined(values.cpus, values.cpu_model, values.arch),
    Memory: Boolean(values.memory_gb) && `${count(Number(values.memory_gb))} GiB`,
    Disks: disks.length > 0 && el('ul.items', {}, ...disks),
  });
  return part('hardware', 'Hardware', facts,
    e.history ? !inventory && quiet('It has not been inspected.') : quiet('Only the node’s owner is shown its inventory.'));
}

/**
 * @template T
 * @param {T[] | undefined} list of an inventory, which holds whatever an agent has sent
 */
const listIn = (list) => (Array.isArray(list) ? list.filter(Boolean) : []);

/**
 * @param {Port[]} ports
 * @param {Inventory | undefined} inventory
 */
function portList(ports, inventory) {
  const cards = new Map(listIn(inventory?.interfaces).map((card) => [text(card.mac_address).toLowerCase(), card]));
  /**
   * @param {string} mac
   * @param {unknown[]} words
   */
  const line = (mac, ...words) => {
    const card = cards.get(mac);
    const speed = Number(card?.speed_mbps);
    return el('li', {}, code(mac), el('span.faint', {}, joined(card?.name, speed > 0 && `${speed / 1000} Gbit/s`, card?.ipv4_address, ...words)));
  };
  const lines = [
    ...ports.map(({ address, name, pxe_enabled: boots, physical_network: network, local_link_connection: link }) => line(address, name,
      boots && 'PXE', network, link?.port_id && `switch ${text(link.switch_info || link.switch_id)} ${text(link.port_id)}`)),
    ...[...cards.keys()].filter((mac) => !ports.some((port) => port.address === mac)).map((mac) => line(mac, 'has no port')),
  ];
  return part('ports', 'Ports', lines.length > 0 ? el('ul.items', {}, ...lines) : quiet('It has none.'));
}

/** @param {Firmware[]} components */
function firmwareList(components) {
  return part('firmware', 'Firmware', components.length === 0 ? quiet('No version has been read from the BMC.')
    : el('dl.pairs', {}, ...components.map((firmware) => fact(firmware.component, firmware.current_version,
      firmware.initial_version !== firmware.current_version && el('small', {}, `at first ${firmware.initial_version}`)))));
}
