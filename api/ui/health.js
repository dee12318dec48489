// What the BMC says of its machine: the health, and the hardware log.

import { el } from './dom.js';
import { mark, panel, quiet, severityMark } from './parts.js';
import { age } from './time.js';

/** @import { Explanation, LogEntry } from './types.js' */

/** @type {Record<string, string>} */
const historySeverities = { Critical: 'ERROR', Warning: 'WARNING' };

/** @param {Explanation} e The log is shown only while something is wrong. */
export function hardware(e) {
  const { health_report: health, hardware_log: log } = e;
  return (health || (log && e.last_error)) && panel('What the BMC says',
    health && el('p', { id: 'health' }, mark(health.level === 'Critical' ? 'failed' : 'warning'), ' ', health.text,
      el('span.faint', {}, ' · for ', age(health.since))),
    log && quiet(`Hardware log. ${log.note}`),
    log?.entries && entries(log.entries),
    log?.earlier && quiet('From earlier reads:'),
    log?.earlier && entries(log.earlier));
}

/** @param {LogEntry[]} list oldest first */
function entries(list) {
  return el('ol.history.hardware-log', {}, ...[...list].reverse().map((entry) => el('li', {},
    severityMark(historySeverities[entry.severity ?? ''] ?? ''),
    el('div', {}, entry.message, el('small', {}, [
      `${entry.log} ${entry.id ?? ''}`, entry.bmc_time && `${entry.bmc_time} by the BMC’s clock`, entry.may_be_old && 'may be old',
    ].filter(Boolean).join(' · '))))));
}
