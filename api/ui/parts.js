// The small things that several views show.

import { el } from './dom.js';
import { label } from './fleet.js';
import { age } from './time.js';

/** @import { NodeName, Summary } from './types.js' */

/** @param {number} number */
export const count = (number) => number.toLocaleString('en');

/** @param {number} number */
export const nodeCount = (number) => `${count(number)} ${number === 1 ? 'node' : 'nodes'}`;

/** @param {Summary} node Each look has a shape as well as a colour. */
export function lookOf(node) {
  if (node.health === 'Critical' && node.category !== 'maintenance') return 'failed';
  return node.problem && !['failed', 'maintenance', 'stalled'].includes(node.category) ? 'warning' : node.category;
}

/** @param {string} look */
export const mark = (look) => el('span', { class: `mark ${look}`, 'aria-hidden': 'true' });

/** @param {NodeName} node */
export const pathOf = (node) => `#/nodes/${encodeURIComponent(node.uuid)}`;

/** @param {NodeName} node A long name wraps between its parts. It is never cut, since any part may be the one that differs. */
export const wrappedName = (node) => label(node).split(/(?<=[~._])/).flatMap((part, i) => (i > 0 ? [el('wbr'), part] : [part]));

/** @param {NodeName} node */
export const nodeLink = (node) => el('a.name', { href: pathOf(node) }, ...wrappedName(node));

/** @param {Summary} node It ends a phrase about the state. */
export const maintenanceWords = (node) => (node.maintenance ? `, ${node.fault ?? 'in maintenance'}` : '')
  + (node.health ? `, health ${node.health}` : '');

/** @param {Summary} node */
export const stateSince = (node) => el('span', {}, node.provision_state, el('span.faint', {}, ' for ', age(node.since)), maintenanceWords(node));

/** @param {string} severity */
export function severityMark(severity) {
  const look = { ERROR: 'failed', WARNING: 'warning' }[severity];
  return look ? el('span', { class: `mark ${look}`, role: 'img', 'aria-label': severity.toLowerCase() }) : mark('enrolled');
}

/**
 * @param {string} title
 * @param {...import('./dom.js').Child} children
 */
export const panel = (title, ...children) => el('section.panel', {}, el('h2', {}, title), ...children);

/**
 * @param {string} term
 * @param {...import('./dom.js').Child} content
 */
export const fact = (term, ...content) => el('div', {}, el('dt', {}, term), el('dd', {}, ...content));

/** @param {number} size in bytes; a disk's maker counts them in thousands */
export const bytes = (size) => (size < 1e12 ? `${Math.round(size / 1e9)} GB` : `${Number((size / 1e12).toFixed(2))} TB`);

/** @param {string} text */
export const quiet = (text) => el('p.faint', {}, text);

/**
 * @param {string[]} headings one that starts with # is of numbers
 * @param {import('./dom.js').Child[][]} rows
 */
export function table(headings, rows) {
  /** @param {number} column */
  const aligned = (column) => ({ class: headings[column].startsWith('#') && 'number' });
  const titles = headings.map((heading) => heading.replace('#', ''));
  return el('div.scrolls', {}, el('table', {},
    el('thead', {}, el('tr', {}, ...titles.map((title, i) => el('th', aligned(i), title)))),
    el('tbody', {}, ...rows.map((row) => el('tr', {}, ...row.map((cell, i) => el('td', { ...aligned(i), 'data-label': titles[i] }, cell)))))));
}
