// Who is looking: their name and projects in the header, what they may do, and signing out.
import { address, get, repeat, signInAgain } from './api.js';
import { el, fixture, patch } from './dom.js';

/** @import { Caller, Permission } from './types.js' */

/** @type {Caller | undefined} */
let caller;

/**
 * Whether the server would let the caller do that to a node or a runbook. It only chooses what to show.
 * @param {Permission} permission
 * @param {{owner?: ?string, lessee?: ?string}} [item] without one, whether they may do it to any
 */
export function may(permission, item) {
  if (!caller) return false;
  const { everywhere, as_owner: owners, as_lessee: lessees } = caller.may[permission];
  return everywhere || (item ? owners.includes(item.owner ?? '') || lessees.includes(item.lessee ?? '') : owners.length + lessees.length > 0);
}

/** @param {() => void} changed is called after each read, since roles may change while the page is open */
export function watchCaller(changed) {
  repeat(new AbortController().signal, async () => {
    const answer = /** @type {Caller | undefined} */ (await get('/unironic/caller').catch(() => {}));
    if (!answer) return 3000;
    showCaller((caller = answer));
    changed();
    return 60_000;
  });
}

/** @param {Caller} shown The view that only a system role may see is left out for others. */
function showCaller(shown) {
  fixture('nav [data-view=conductors]').hidden = shown.system_roles.length === 0;
  const projects = shown.system_roles.length > 0 ? [] : shown.projects.map(({ project, name }) => name || project);
  const signOut = el('button.sign-out', { type: 'button' }, 'Sign out');
  signOut.addEventListener('click', () => fetch(address('/unironic/login'), { method: 'DELETE' }).finally(signInAgain));
  patch(fixture('#caller'), shown.user && el('span', {}, shown.user, projects.length > 0 && el('span.faint', {}, ` · ${projects.join(', ')}`)),
    shown.signed_in && signOut);
  fixture('#caller').hidden = !shown.user;
}
