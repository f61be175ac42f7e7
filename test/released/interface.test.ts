// Programs and scripts that follow the release's manual must keep working. consumer.ts does the same for its types.
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { parse, stringify } from 'yaml';
import { COMMAND_LINE, entryPoint } from './entry-points';
import { followUpgradeSteps } from './upgrade-steps';

const { destroyAll, exitCodeOf, renderMarkdown, renderText, StackClient, StackError, upAll } = jest.requireActual(
  entryPoint('./automation'),
);

const root = mkdtempSync(join(tmpdir(), 'released-'));
afterAll(() => rmSync(root, { recursive: true }));
jest.setTimeout(120_000);

/** Runs the command line in this process, and returns its exit status with its JSON. */
async function commandLine(...args: string[]) {
  const parsing = jest.spyOn(Command.prototype, 'parseAsync');
  const stdout = jest.spyOn(process.stdout, 'write').mockReturnValue(true);
  jest.spyOn(process.stderr, 'write').mockReturnValue(true);
  jest.replaceProperty(process, 'argv', ['node', COMMAND_LINE, ...args]);
  try {
    jest.isolateModules(() => jest.requireActual(COMMAND_LINE));
    await Promise.allSettled([parsing.mock.results[0].value]);
    return { exitCode: process.exitCode ?? 0, ...JSON.parse(stdout.mock.calls.map(([text]) => text).join('')) };
  } finally {
    process.exitCode = undefined;
    jest.restoreAllMocks();
  }
}

function clientOf(stack = 'eks-distro') {
  const dir = mkdtempSync(join(root, 'project-'));
  const stacks = join(__dirname, 'stacks');
  for (const folder of [dir, join(dir, 'test/released/stacks')]) cpSync(stacks, folder, { recursive: true });
  const file = join(dir, 'Pulumi.site-rabbitmq.yaml');
  const document = parse(readFileSync(file, 'utf8'));
  followUpgradeSteps(document.config);
  writeFileSync(file, stringify(document));
  writeFileSync(join(dir, 'Pulumi.yaml'), 'name: proxmox-eksd\nruntime: nodejs\n');
  return new StackClient({ stack, dir, env: {}, pulumiCommand: join(__dirname, 'pulumi.sh') });
}

const updatesOf = ({ dir }) => readFileSync(join(dir, 'updates'), 'utf8').trim().split('\n');

test('every export, command, flag and key of the release is still there', () => {
  // The script replaces this method, and the spy puts it back.
  jest.spyOn(Command.prototype, 'parseAsync');
  const log = jest.spyOn(console, 'log').mockImplementation();
  jest.isolateModules(() => jest.requireActual('./list-interface'));
  const today = new Set(log.mock.calls[0][0].split('\n'));
  jest.restoreAllMocks();
  const released = readFileSync(join(__dirname, 'interface.txt'), 'utf8').trim().split('\n');
  expect(released.filter((line) => !today.has(line))).toEqual([]);
});

test('the command line keeps its JSON and its exit statuses', async () => {
  const { dir } = clientOf();
  const run = (...args: string[]) => commandLine(...args, '--dir', dir, '--json');
  expect(await run('validate', '-s', 'options')).toMatchObject({ exitCode: 0, stack: 'options', valid: true });
  expect(await run('init', '-s', 'new')).toMatchObject({ exitCode: 0, dir, stack: 'new', files: ['Pulumi.new.yaml'] });
  expect(await run('scale', '-s', 'options', 'none', '1')).toMatchObject({
    exitCode: 1,
    error: { code: 'bad-config', message: expect.any(String), problems: [{ path: expect.any(String) }] },
  });
});

describe('the client', () => {
  test.concurrent('reads a stack', async () => {
    const client = clientOf();
    expect(await client.settings()).toMatchObject({ clusterStage: { cluster: { name: 'eksd-prod' } } });
    expect(await client.outputs({ showSecrets: false })).toHaveProperty('kubeconfig');
    expect([await client.kubeconfig(), await client.inventory()]).toEqual(['a kubeconfig', 'an inventory']);
    expect(await client.secrets()).toEqual({ proxmoxApiToken: 'a token' });
  });

  test.concurrent('returns a plan with all its fields', async () => {
    const plan = await clientOf().preview({ refresh: true });
    const lists = ['errors', 'stages', 'quorum', 'dataLoss', 'hosts', 'other', 'drift', 'warnings', 'resources'];
    expect(plan).toMatchObject({ outcome: 'unchanged', ...Object.fromEntries(lists.map((key) => [key, []])) });
    for (const render of [renderText, renderMarkdown]) expect(render(plan)).toContain('eks-distro');
    const outcomes = ['unchanged', 'error', 'change', 'destructive'];
    expect(outcomes.map((outcome) => exitCodeOf({ ...plan, outcome }))).toEqual([0, 1, 2, 3]);
  });

  test.concurrent.each([
    ['up', [], ['up'], []],
    ['refresh', [], ['refresh'], []],
    ['destroy', [], ['destroy'], []],
    ['scale', ['worker', 5], ['up'], [{ path: 'pools.worker.count', before: 3, after: 5 }]],
    ['addNode', ['worker', { name: 'extra' }], ['up'], [{ after: 4 }, { after: { name: 'extra' } }]],
    ['replaceNode', ['eksd-prod-worker-02'], ['up'], [{ path: 'pools.worker.members.2.rebuild', after: 1 }]],
    ['upgrade', ['1-36-8'], ['up'], [{ path: 'cluster.release', before: '1-36-7', after: '1-36-8' }]],
    ['restore', [{ node: 'snapshot.db' }], ['up', 'up'], []],
  ])('%s takes its arguments and options, and returns its edits', async (method, args, updates, edits) => {
    const client = clientOf();
    const options = { approve: jest.fn(() => true), onProgress: jest.fn(), signal: AbortSignal.timeout(100_000) };
    const result = await client[method](...args, options);
    expect(result).toMatchObject({ stack: 'eks-distro', plan: { outcome: 'unchanged' }, edits });
    expect(options.approve).toHaveBeenCalledWith(result.plan, expect.any(Array));
    expect(options.onProgress).toHaveBeenCalledWith(expect.objectContaining({ stack: 'eks-distro', kind: 'phase' }));
    expect(updatesOf(client)).toEqual(updates);
  });

  test.concurrent('applies a cluster before its workloads, and destroys it after them', async () => {
    const clients = ['site-rabbitmq', 'microk8s'].map(clientOf);
    expect(await upAll(clients)).toMatchObject([{ stack: 'microk8s' }, { stack: 'site-rabbitmq' }]);
    expect(await destroyAll(clients)).toMatchObject([{ stack: 'site-rabbitmq' }, { stack: 'microk8s' }]);
  });

  test.concurrent('keeps the codes of its errors', async () => {
    const failures = [
      clientOf().upgrade('latest'),
      clientOf().up({ approve: () => false }),
      new StackClient({ stack: 'eks', dir: clientOf().dir, pulumiCommand: 'no-such-pulumi' }).up(),
    ];
    const errors = await Promise.all(failures.map((failure) => failure.catch((error) => error)));
    expect(errors.map((error) => error instanceof StackError && error.code)).toEqual([
      'bad-config',
      'aborted',
      'engine',
    ]);
  });
});
