import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { Unreachable } from '../../../lib/http';
import { readVault, readVaultSettings } from '../../../lib/vault/read';

type Answer = [status: number, body: object | string] | 'cut';

const SECRET: Answer = [200, { data: { data: { token: 'planted' } } }];
const LOGIN: Answer = [200, { auth: { client_token: 'hvs.planted' } }];
const LIMITED: Answer = [429, { errors: ['request path "secret/data/a": rate limit quota exceeded'] }];
const BEHIND: Answer = [412, { errors: ['required index state not present'] }];
const SEALED: Answer = [503, { errors: ['Vault is sealed'] }];

let server: Server;
let requests: string[];

afterEach(() => {
  server.close().closeAllConnections();
  jest.restoreAllMocks();
});

/** Vault gives these answers in order, and then repeats the last one. */
async function read(answers: Answer[], more = {}) {
  requests = [];
  server = createServer(({ url }, response) => {
    const answer = answers[Math.min(requests.push(url), answers.length) - 1];
    if (answer === 'cut') return void response.destroy();
    response.writeHead(answer[0]).end(typeof answer[1] === 'string' ? answer[1] : JSON.stringify(answer[1]));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = `http://127.0.0.1:${(server.address() as any).port}`;
  const settings = readVaultSettings({ address, secrets: { a: { path: 'a', field: 'token' } }, ...more });
  return readVault(settings, { token: 'login', secretId: 'id' }, {});
}

test('the login, the read and the logout are each retried while Vault is busy or unreachable', async () => {
  const answers: Answer[] = [LIMITED, LOGIN, BEHIND, SEALED, 'cut', SECRET, LIMITED, [204, '']];
  expect(await read(answers, { roleId: 'role' })).toEqual({ a: 'planted' });
  expect(requests.map((url) => url.split('/').at(-1)).join(' ')).toBe('login login a a a a revoke-self revoke-self');
});

test.each([
  [LIMITED, /^waited 15 s for Vault: .*HTTP 429, .*rate limit quota exceeded/],
  [BEHIND, /^waited 15 s for Vault: .*HTTP 412/],
])('a lasting %j counts as Vault being unreachable, and not as a missing secret', async (answer, message) => {
  const now = Date.now();
  jest.spyOn(Date, 'now').mockImplementation(() => now + requests.length * 6000);
  const error = await read([answer]).catch((reason) => reason);
  expect(error).toBeInstanceOf(Unreachable);
  expect(error.message).toMatch(message);
});

test.each<[Answer, RegExp]>([
  [[404, { errors: [] }], /has no secret/],
  [[403, { errors: ['permission denied'] }], /may not be read/],
  [[400, { errors: ['invalid namespace'] }], /refuses to read: HTTP 400, invalid namespace/],
  [[307, ''], /is a standby/],
  [[403, '<html>blocked</html>'], /other than Vault .* HTTP 403/],
  [[404, 'no route'], /other than Vault .* HTTP 404/],
  [[200, '{"data":{"data":{"token":planted'], /other than Vault .* HTTP 200/],
])('%j is reported at once, with its cause', async (answer, message) => {
  const error = await read([answer]).catch((reason) => reason);
  expect(error.message).toMatch(message);
  expect(error.stack).not.toContain('planted');
  expect(requests).toHaveLength(1);
});
