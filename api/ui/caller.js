// Who is looking: their name and projects in the header, and signing out.
import { address, get, signInAgain } from './api.js';
import { el, fixture, patch } from './dom.js';

/** @import { Caller } from './types.js' */

/** Fills the header, and leaves out the view that only a system role may see. */
export async function showCaller() {
  const caller = /** @type {Caller | undefined} */ (await get('/unironic/caller').catch(() => {}));
  if (!caller) return void setTimeout(showCaller, 3000);
  fixture('nav [data-view=conductors]').hidden = caller.system_roles.length === 0;
  const projects = caller.system_roles.length > 0 ? [] : caller.projects.map(({ project, name }) => name || project);
  const signOut = el('button.sign-out', { type: 'button' }, 'Sign out');
  signOut.addEventListener('click', () => fetch(address('/unironic/login'), { method: 'DELETE' }).finally(signInAgain));
  patch(fixture('#caller'), caller.user && el('span', {}, caller.user, projects.length > 0 && el('span.faint', {}, ` · ${projects.join(', ')}`)),
    caller.signed_in && signOut);
  fixture('#caller').hidden = !caller.user;
}
