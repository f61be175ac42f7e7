import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { Command } from 'commander';
import { ConfigError, StepFailedError } from '../../automation';
import { addChangeCommands } from '../../automation/cli/change';
import { backupText, failureText, successText } from '../../automation/cli/endings';
import { componentType, stepType } from '../../lib/contracts/names';
import { project } from './fixture';

const call = { stack: 'prod', dir: '.', env: {} };

function ending(command: any, plan = {}, invocation = call) {
  const result: any = { plan: { outcome: 'change', stages: [], resources: [], ...plan }, edits: [] };
  return successText(invocation, [command], result, 75_400);
}

const stages = (...actions: string[]) => [{ nodes: actions.map((action) => ({ action })) }];

test('a creation ends with the kubeconfig, the status, and a page that exists', () => {
  const text = ending('up', {
    stages: stages('add', 'add'),
    resources: [{ operation: 'create', type: stepType('Ready') }],
  });
  expect(text).toMatch(/^Created prod in 1 min 15 s: 2 nodes added\.\n/);
  expect(text).toContain('\n  (umask 077 && proxmox-eksd kubeconfig -s prod > kubeconfig)\n');
  expect(text).toContain('\n  proxmox-eksd status -s prod\n');
  expect(existsSync(/\S+\.md/.exec(text)[0])).toBe(true);
});

test.each([
  [
    'up',
    { stages: stages('add', 'rebuild') },
    /^Updated prod in 1 min 15 s: 1 node added, 1 node rebuilt\..* status /s,
  ],
  ['up', { outcome: 'unchanged' }, /^prod is up to date\.$/],
  ['restore', {}, /^Restored prod .* status /s],
  ['refresh', {}, /^Refreshed .* plan -s prod$/s],
  ['destroy', {}, /^Destroyed prod .* up -s prod$/s],
])('%s ends with what it did and what comes next: %j', (command, plan, expected) => {
  expect(ending(command, plan)).toMatch(expected);
});

test('a suggested command can be pasted', () => {
  const viaNpx = { stack: 'prod', dir: 'my clusters', env: { npm_command: 'exec' } };
  expect(ending('up', {}, viaNpx)).toContain("  npx --no-install proxmox-eksd status -s prod -C 'my clusters'");
  expect(backupText(call, { stack: 'prod', node: 'cp', snapshot: 'a.db' })).toMatch(/restore --node a.db -s prod$/);
});

test('a refused preview says that nothing changed, and bad config needs no more than its own remedy', () => {
  const run = { call, command: ['up'] as const, hasBegun: false };
  const text = failureText(new StepFailedError('no downgrade', []), run);
  expect(text).toMatch(/^error: no downgrade\n\nNothing was changed\./);
  expect(existsSync(/\S+troubleshooting\.md/.exec(text)[0])).toBe(true);
  const error = new ConfigError('It', [{ path: 'a', message: 'b' }]);
  expect(failureText(error, run)).toBe(`error: ${error.message}`);
});

test('a failed replace-node shows the cause without noise, and says to continue with up', async () => {
  const dir = project(readFileSync('Pulumi.dev.yaml', 'utf8'));
  symlinkSync(join(__dirname, 'pulumi.sh'), join(dir, 'pulumi'));
  const type = 'command:remote:Command';
  const urn = `urn:pulumi:prod::p::${type}::worker-01-contact`;
  const parent = `urn:pulumi:prod::p::${componentType('VmPool')}::worker`;
  const metadata = { op: 'create', urn, type, new: { custom: true, parent, inputs: {} } };
  const events = [
    { resourcePreEvent: { metadata } },
    { diagnosticEvent: { severity: 'info', ephemeral: true, urn, message: 'Dial 1/60 failed: retrying' } },
    { diagnosticEvent: { severity: 'error', urn, message: 'after 60 failed attempts: no route to host' } },
    { resOpFailedEvent: { metadata } },
  ];
  const echoes = events.map((event) => `echo '${JSON.stringify(event)}'`);
  const UP = [...echoes, 'until [[ -e seen ]] || ((SECONDS > 20)); do sleep 0.05; done; exit 1'].join('; ');
  jest.replaceProperty(process, 'env', {
    ...process.env,
    CI: '1',
    npm_command: '',
    UP,
    PATH: dir + delimiter + process.env.PATH,
  });
  let stderr = '';
  jest.spyOn(process.stderr, 'write').mockImplementation((text: string) => {
    if (text.includes('failed while')) writeFileSync(join(dir, 'seen'), '');
    stderr += text;
    return true;
  });
  const program = new Command();
  addChangeCommands(program);
  try {
    await program.parseAsync(['replace-node', 'worker-01', '--yes', '-s', 'prod', '-C', dir], { from: 'user' });
    expect(process.exitCode).toBe(1);
  } finally {
    jest.restoreAllMocks();
    process.exitCode = undefined;
  }
  expect(stderr).not.toContain('Dial');
  expect(stderr).toContain('\nerror: worker-01: no route to host (SSH, after 60 attempts)\n');
  expect(stderr).toMatch(/Commit this edit.*rebuild: 1.*only partly done.*\n {2}proxmox-eksd up -s prod -C /s);
});
