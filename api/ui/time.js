// Times as the database counts them, whatever this computer's clock says.

import { el } from './dom.js';

let skew = 0;

/** @param {string} serverNow */
export function setClock(serverNow) {
  const measured = Date.parse(serverNow) - Date.now();
  // Following each answer's delay would make ages jitter.
  if (Math.abs(measured - skew) > 1000) skew = measured;
}

export const now = () => Date.now() + skew;

/** @param {number} milliseconds */
export function span(milliseconds) {
  const seconds = Math.floor(Math.max(milliseconds, 0) / 1000);
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 6 * 3600) return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
  if (seconds < 48 * 3600) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86400)} days`;
}

/** @param {number} milliseconds */
export function exactSpan(milliseconds) {
  if (milliseconds < 1000) return `${Math.max(Math.round(milliseconds), 0)} ms`;
  if (milliseconds < 60_000) return `${(milliseconds / 1000).toFixed(1)} s`;
  const seconds = Math.floor(milliseconds / 1000);
  return seconds < 3600 ? `${Math.floor(seconds / 60)} min ${seconds % 60} s` : span(milliseconds);
}

const full = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' });
const short = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' });

/** @param {string} time */
const distance = (time) => span(Math.abs(now() - Date.parse(time)));

/** @param {string} time How far off it is, kept up to date. */
export function age(time) {
  return el('time.age', { datetime: time, title: full.format(new Date(time)) }, distance(time));
}

/** @param {string} time With its year and zone, for what is kept for years. */
export const fullStamp = (time) => el('time', { datetime: time }, full.format(new Date(time)));

/** @param {string} time */
export function stamp(time) {
  return el('time', { datetime: time, title: full.format(new Date(time)) }, short.format(new Date(time)));
}

setInterval(() => {
  for (const element of document.querySelectorAll('time.age')) {
    const text = distance(element.getAttribute('datetime') ?? '');
    if (element.textContent !== text) element.textContent = text;
  }
}, 1000);
