// Beside the fleet: what needs attention, and the latest events.

import { el } from './dom.js';
import { fleet } from './fleet.js';
import { count, lookOf, mark, nodeLink, panel, quiet, severityMark } from './parts.js';
import { age } from './time.js';

export function attentionPanel() {
  const groups = fleet.attention?.groups;
  return panel('Needs attention', groups?.length === 0 && quiet('Nothing does.'),
    el('ul.problems', {}, ...(groups ?? []).map((group) => el('li', {}, el('a', { href: `#/?${new URLSearchParams({ q: `problem=${group.problem}` })}` },
      mark(lookOf(group.nodes[0])), el('span', {}, group.title), el('strong', {}, count(group.count)))))));
}

export function activityPanel() {
  return panel('Activity', fleet.events.length === 0 && quiet('Nothing has happened lately.'),
    el('ul.activity', {}, ...fleet.events.map((event) => el('li', { title: event.event }, severityMark(event.severity),
      nodeLink({ uuid: event.node_uuid, name: event.node_name ?? undefined }), age(event.created_at), el('span.what', {}, gist(event))))));
}

/** @param {import('./types.js').StreamEvent} event Its text is "change: reason [actor]", or has no change. */
function gist(event) {
  const change = event.event.slice(0, Math.max(event.event.indexOf(`: ${event.reason} [`), 0));
  return change.replace('->', '→') || event.reason;
}
