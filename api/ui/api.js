// Talking to the server, through the same API as any client.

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
 * A refusal is thrown as an Error with the server's sentence, and the status as its cause.
 * @template T
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @param {string} [version] of Ironic's API; our own routes ignore it
 * @returns {Promise<T>}
 */
export async function send(method, path, body, version = 'latest') {
  const unanswered = () => {
    throw new Error(`The server does not answer.${method === 'GET' ? '' : ' It may have taken the request all the same.'}`);
  };
  const response = await fetch(address(path), {
    method, body: body && JSON.stringify(body), cache: 'no-store', signal: AbortSignal.timeout(requestTimeout),
    headers: { 'X-OpenStack-Ironic-API-Version': version, ...(body && { 'Content-Type': 'application/json' }) },
  }).catch(unanswered);
  if (response.status === 401 && response.headers.get('WWW-Authenticate')?.includes('Keystone')) signInAgain();
  if (!response.ok) {
    const sentence = await response.json().then((fault) => JSON.parse(fault.error_message).faultstring).catch(() => '');
    throw new Error(sentence || `The server answered ${response.status}.`, { cause: response.status });
  }
  const answer = JSON.parse((await response.text().catch(unanswered)) || '{}');
  if (answer.now) setClock(answer.now);
  return answer;
}

/**
 * @template T
 * @param {string} path
 * @returns {Promise<T>}
 */
export const get = (path) => send('GET', path);

/** @param {unknown} error what `send` threw */
export const messageOf = (error) => /** @type {Error} */ (error).message;

/** @param {unknown} error what `send` threw; it has no status if no answer came */
export const statusOf = (error) => /** @type {number | undefined} */ (/** @type {Error} */ (error).cause);

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

/**
 * Runs a task again and again, never two at once, and not while the page is hidden.
 * @param {AbortSignal} signal
 * @param {() => Promise<number>} task returns how many milliseconds to rest
 */
export async function repeat(signal, task) {
  while (!signal.aborted) await sleep(document.hidden ? 250 : await task());
}

// A browser has six connections to a server. The stream and the view need theirs.
/** @type {Promise<unknown>[]} */
const lanes = [Promise.resolve(), Promise.resolve(), Promise.resolve()];
let turn = 0;

/**
 * Runs one of many requests, a few at a time.
 * @template T
 * @param {() => Promise<T>} request
 */
export function inTurn(request) {
  const lane = turn++ % lanes.length;
  const answer = lanes[lane].then(request);
  lanes[lane] = answer.catch(() => {});
  return answer;
}
