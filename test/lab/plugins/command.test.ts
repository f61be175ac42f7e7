import { plugin } from '../../../lab/plugins/command';
import { UNKNOWN } from '../../../lab/plugins/values';
import { engineFor } from './engine';
import { newSshKey, type SshServer, startSshServer } from './ssh-server';

const command = engineFor(plugin, 'command:remote:Command');
let server: SshServer;
let connection: object;

beforeAll(async () => {
  server = await startSshServer('ops');
  const { port, hostKey } = server;
  connection = { host: '127.0.0.1', port, hostKey, user: 'ops', privateKey: newSshKey().private, dialErrorLimit: 1 };
});
afterAll(() => server.close());

test('a script gets stdin, and its output loses one newline', async () => {
  const state = await command.create({ connection, create: 'cat; echo note >&2', stdin: 'in\n\n', logging: 'stderr' });
  expect(state).toMatchObject({ stdout: 'in\n', stderr: 'note' });
  expect(command.logged).toEqual(['note']);
});

test('megabytes pass through a bastion whole', async () => {
  const stdin = 'x'.repeat(3_000_000);
  const inputs = { connection: { ...connection, proxy: connection }, create: 'cat', stdin, logging: 'none' };
  expect((await command.create(inputs)).stdout).toHaveLength(stdin.length);
});

test('a failure shows the script and all its output, whatever logging says', async () => {
  await expect(command.create({ connection, create: 'echo oops; exit 3', logging: 'none' })).rejects.toThrow(
    'Process exited with status 3: running "echo oops; exit 3":\noops',
  );
});

test.each([
  [{ user: 'nobody' }, 'unable to authenticate'],
  [{ hostKey: newSshKey().public }, 'host key mismatch'],
])('a refused login is retried and then reported (%#)', async (change, reason) => {
  await expect(command.create({ connection: { ...connection, ...change }, create: 'true' })).rejects.toThrow(
    new RegExp(`after 1 failed attempts: .*${reason}`),
  );
});

test('triggers replace; any other change runs create again if there is no update', async () => {
  const inputs = { connection, create: 'echo one', triggers: ['a'] };
  const state = await command.create(inputs);
  expect(command.diff(state, inputs)).toEqual({ changes: [], replaces: false });
  expect(command.diff(state, { ...inputs, triggers: [UNKNOWN] }).replaces).toBe(true);
  const edited = { ...inputs, create: 'echo two' };
  expect((await command.update(state, edited, { preview: true })).stdout).toBe(UNKNOWN);
  expect((await command.update(state, edited)).stdout).toBe('two');
});

test('an unknown passes the check, and an argument that is not modelled does not', () => {
  expect(command.check({ connection: UNKNOWN, logging: UNKNOWN })).toEqual([]);
  expect(command.check({ connection, environment: {} })[0]?.reason).toContain('environment');
});
