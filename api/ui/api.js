// Reading from the server.

import { setClock } from './time.js';

const requestTimeout = 30_000;

/** @param {string} path from the API's root, which a proxy may have moved */
export function address(path) {
  const url = new URL(`../..${path}`, import.meta.url);
  // fetch refuses an address with a login; the browser remembers it all the same.
  url.username = url.password = '';
  return url.href;
}

/** Goes to the page for signing in through Keystone, which comes back to this view. */
export const signInAgain = () => location.assign(address('/unironic/login') + location.hash);

/**
 * @template {{now?: string}} T
 * @param {string} path
 * @returns {Promise<T>}
 */
export async function get(path) {
  const response = await fetch(address(path), { cache: 'no-store', signal: AbortSignal.timeout(requestTimeout) }).catch(() => {
    throw new Error('The server does not answer.');
  });
  if (response.status === 401 && response.headers.get('WWW-Authenticate')?.includes('Keystone')) signInAgain();
  if (!response.ok) {
    const sentence = await response.json().then((body) => JSON.parse(body.error_message).faultstring).catch(() => '');
    throw new Error(sentence || `The server answered ${response.status}.`, { cause: response.status });
  }
  const answer = await response.json();
  if (answer.now) setClock(answer.now);
  return answer;
}

/**
 * Runs a task again and again, never two at once, and not while the page is hidden.
 * @param {AbortSignal} signal
 * @param {() => Promise<number>} task returns how many milliseconds to rest
 */
export async function repeat(signal, task) {
  while (!signal.aborted) {
    const rest = document.hidden ? 250 : await task();
    await new Promise((wake) => setTimeout(wake, rest));
  }
}
