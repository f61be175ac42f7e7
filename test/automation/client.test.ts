import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { AbortedError, ConfigError, EngineError, StackClient, StackLockedError } from '../../automation';
import { Interrupter } from '../../automation/client/pulumi-process';
import { stepType } from '../../lib/contracts/names';
import { project } from './fixture';

const DEV = readFileSync('Pulumi.dev.yaml', 'utf8');
const SCALED = DEV.replace('worker: { count: 1', 'worker: { count: 2');
const urn = 'urn:pulumi:prod::proxmox-eksd::command:remote:Command::join';
const emit = (event: object) => `echo '${JSON.stringify(event)}'`;
const BEGIN = emit({
  resourcePreEvent: {
    metadata: { op: 'create', urn, type: 'command:remote:Command', new: { custom: true, inputs: {} } },
  },
});

function stack(UP = '', pulumiCommand = join(__dirname, 'pulumi.sh')) {
  const dir = project(DEV);
  const file = join(dir, 'Pulumi.prod.yaml');
  const client = new StackClient({ stack: 'prod', dir, pulumiCommand, env: { UP, PASSPHRASE: 'planted' } });
  return { client, file, text: () => readFileSync(file, 'utf8') };
}

const failure = (run: Promise<unknown>): Promise<any> => run.catch((error) => error);

test.concurrent('of two verbs at once, one is applied and the other is told so', async () => {
  const { client, text } = stack();
  const results = await Promise.all([2, 3].map((count) => failure(client.scale('worker', count))));
  const [applied] = results.filter((result) => !(result instanceof StackLockedError));
  expect(results.filter((result) => result instanceof StackLockedError)).toHaveLength(1);
  expect(text()).toBe(DEV.replace('worker: { count: 1', `worker: { count: ${applied.edits[0].after}`));
  expect(readdirSync(client.dir).sort()).toEqual(['Pulumi.prod.yaml', 'Pulumi.yaml', 'rabbitmq-definitions.json']);
});

test.concurrent('a locked backend leaves the file as it was, and its password out of the error', async () => {
  const { client, text } = stack("echo 'error: currently locked by postgres://eksd:planted@db/x' >&2; exit 1");
  const error = await failure(client.scale('worker', 2));
  expect(error).toBeInstanceOf(StackLockedError);
  expect([text(), error.edits]).toEqual([DEV, []]);
  expect(inspect([error, client], { depth: null })).not.toContain('planted');
});

test.concurrent('a step that fails is named, and the edit stays for the next run', async () => {
  const errors = [{ urn, message: 'no route' }, { message: 'update failed' }];
  const said = errors.map((error) => emit({ diagnosticEvent: { severity: 'error', ...error } }));
  const last = emit({ diagnosticEvent: { severity: 'info', message: 'last' } });
  const end = 'until [[ -e seen ]] || ((SECONDS > 20)); do sleep 0.05; done; echo noise >&2; exit 1';
  const { client, text } = stack([BEGIN, ...said, last, end].join('; '));
  const onProgress = ({ kind }) => kind === 'info' && appendFileSync(join(client.dir, 'seen'), '');
  const error = await failure(client.scale('worker', 2, { onProgress }));
  expect(error).toMatchObject({ name: 'StepFailedError', message: 'join: no route', failures: [errors[0]] });
  expect([text(), error.edits[0].after]).toEqual([SCALED, 2]);
});

test.concurrent('a restore that fails before a control plane stops is taken out of the file', async () => {
  const { client, text } = stack(`${BEGIN}; exit 1`);
  expect(await failure(client.restore({ node: 'typo.db' }))).toMatchObject({ edits: [] });
  expect(text()).toBe(DEV);
});

test.concurrent('a restore that gets as far as stopping the control planes stays in the file', async () => {
  const metadata = { op: 'create', urn, type: stepType('RestoreStart'), new: { custom: true, inputs: {} } };
  const end = 'until [[ -e seen ]] || ((SECONDS > 20)); do sleep 0.05; done; exit 1';
  const { client, text } = stack(`${emit({ resOutputsEvent: { metadata } })}; ${end}`);
  const onProgress = ({ kind }) => kind === 'done' && appendFileSync(join(client.dir, 'seen'), '');
  const error = await failure(client.restore({ node: 'a.db' }, { onProgress }));
  expect(error).toMatchObject({ edits: [{ path: 'cluster.restore' }] });
  expect(text()).toContain('a.db');
});

test.concurrent('nothing is written without approval, or over an edit made meanwhile', async () => {
  const { client, file, text } = stack('exit 1');
  expect(await failure(client.scale('worker', 2, { approve: () => false }))).toBeInstanceOf(AbortedError);
  const approve = () => (appendFileSync(file, '# by hand\n'), true);
  expect(await failure(client.scale('worker', 2, { approve }))).toBeInstanceOf(ConfigError);
  expect(text()).toBe(`${DEV}# by hand\n`);
});

test.concurrent('bad config and a fired signal come before the engine, and a missing CLI is named', async () => {
  const { client } = stack('', 'no-such-pulumi');
  expect(await failure(client.upgrade('latest'))).toBeInstanceOf(ConfigError);
  expect(await failure(client.up({ signal: AbortSignal.abort() }))).toBeInstanceOf(AbortedError);
  expect(await failure(client.up())).toEqual(
    new EngineError("Can't run no-such-pulumi; install Pulumi's CLI, and put it on the PATH."),
  );
});

test.each([
  ['waits for the first event', [], [{ preludeEvent: {} }], true],
  ['is dropped after the last', [{ preludeEvent: {} }, { summaryEvent: {} }], [{ cancelEvent: {} }], false],
])('an interrupt %s, since it would leave the lock behind', (_, earlier: any[], later: any[], isSent) => {
  const controller = new AbortController();
  const interrupter = new Interrupter(controller.signal);
  earlier.forEach((event) => interrupter.see(event));
  controller.abort();
  expect(interrupter.signal.aborted).toBe(false);
  later.forEach((event) => interrupter.see(event));
  interrupter.close();
  expect(interrupter.signal.aborted).toBe(isSent);
});

test.concurrent("a kubeconfig that is asked for with limits is never the admin's", async () => {
  const { client } = stack();
  await expect(client.kubeconfig({ ttl: '8h' })).rejects.toThrow(/ttl: applies only to an entry/);
  await expect(client.kubeconfig({ user: 'ops', oidc: true })).rejects.toThrow(/oidc: is given beside a user/);
  await expect(client.kubeconfig({ oidc: true })).rejects.toThrow(/has no OIDC login/);
});
