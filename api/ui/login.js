// Signs in through Keystone. The token comes back in a cookie that no script can read.

const form = /** @type {HTMLFormElement} */ (document.querySelector('form'));
const button = /** @type {HTMLButtonElement} */ (form.querySelector('button'));
const notice = /** @type {HTMLElement} */ (form.querySelector('.notice'));
const local = /** @type {HTMLAnchorElement} */ (document.querySelector('#local'));

function showWay() {
  const way = new FormData(form).get('way');
  for (const fields of form.querySelectorAll('fieldset')) fields.hidden = fields.disabled = fields.id !== way;
}

/** @returns {Promise<string>} why it failed, or nothing */
async function signIn() {
  const { way: _, ...login } = Object.fromEntries(new FormData(form));
  const response = await fetch('login', { method: 'POST', body: JSON.stringify(login) }).catch(() => {});
  if (!response) return 'The server does not answer.';
  if (response.ok) return '';
  return response.json().then((body) => JSON.parse(body.error_message).faultstring).catch(() => `The server answered ${response.status}.`);
}

form.addEventListener('change', showWay);
form.addEventListener('submit', async (event) => {
  event.preventDefault();
  button.disabled = true;
  const failure = await signIn();
  if (!failure) return location.replace(`./${location.hash}`);
  button.disabled = notice.hidden = false;
  notice.textContent = failure;
});
local.addEventListener('click', async (event) => {
  event.preventDefault();
  await fetch('login', { method: 'DELETE' }); // A token in the cookie would win over the password.
  location.assign(local.href + location.hash);
});

showWay(); // The browser may have restored the choice.
// Without credentials, the browser opens no dialog for the challenge.
const challenge = await fetch('caller', { credentials: 'omit' });
local.hidden = !challenge.headers.get('WWW-Authenticate')?.includes('Basic');
