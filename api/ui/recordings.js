// What a node's console printed during its runs.

import { address } from './api.js';
import { el } from './dom.js';
import { count, panel, quiet } from './parts.js';
import { stamp } from './time.js';

/** @import { ConsoleQuote, Recording } from './types.js' */

/** @param {ConsoleQuote | undefined} quote the last lines of a failed or running boot */
export function lastLines(quote) {
  return quote && panel(quote.lines ? 'Last lines on the console' : 'The console',
    quote.lines && el('pre.quoted', {}, quote.lines.join('\n')),
    quote.note && quiet(quote.note),
    quote.path && el('p', {}, el('a', { href: address(quote.path), download: '' }, 'Download the whole recording')));
}

/** @param {Recording[] | undefined} recordings oldest first */
export function recordingList(recordings) {
  return recordings && panel('Console recordings', el('ol.recordings', {}, ...recordings.toReversed().map((recording) => el('li', {},
    stamp(recording.started_at), el('span', {}, `${recording.operation}, ${recording.outcome}`),
    el('a', { href: address(recording.path), download: '' }, `Download (${count(Math.ceil(recording.size / 1024))} KiB)`)))));
}
