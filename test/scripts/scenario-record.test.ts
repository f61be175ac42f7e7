import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import execa from 'execa';
import { PassRecord } from '../../scripts/scenarios/record';

let checkout: string;
let record: PassRecord;

const git = (...args: string[]) =>
  execa.sync('git', ['-c', 'user.name=test', '-c', 'user.email=', ...args], { cwd: checkout });
const pass = (more = {}) => ({
  scenario: 'create',
  realPlugins: [],
  commit: record.head(),
  seconds: 1,
  tests: 1,
  skipped: 0,
  ...more,
});

function write(file: string, text = 'changed') {
  mkdirSync(dirname(join(checkout, file)), { recursive: true });
  writeFileSync(join(checkout, file), text);
}

function commit() {
  git('add', '--all');
  git('commit', '--no-gpg-sign', '--message', 'A change');
}

beforeEach(() => {
  checkout = mkdtempSync(join(tmpdir(), 'record-'));
  record = new PassRecord(checkout);
  git('init');
  for (const file of ['index.ts', 'test/lab/support/probe.ts', 'test/lab/support/plan.ts']) write(file, 'first');
  write('test/lab/create.scenario.ts', "import { Stack } from './support/stack'; run('plan');");
  write('test/lab/support/stack.ts', "start(join(__dirname, 'probe.ts'));");
  commit();
  record.add(pass());
});
afterEach(() => rmSync(checkout, { recursive: true }));

test.each([
  ['index.ts', false],
  ['lib/new.ts', false],
  ['test/lab/support/stack.ts', false],
  ['test/lab/support/probe.ts', false],
  ['test/lab/support/run-broker.sh', false],
  ['test/lab/support/plan.ts', true],
  ['test/lab/create.scenario.ts', false],
  ['test/lab/undo.scenario.ts', true],
  ['test/lib/net.test.ts', true],
  ['docs/testing.md', true],
])('after a change of %s, committed or not, a pass still counts: %s', (file, counts) => {
  write(file);
  expect(record.hasCurrentPass('create')).toBe(counts);
  commit();
  expect(record.hasCurrentPass('create')).toBe(counts);
});

test.each([
  ["inGuest('cat /var/lib/proxmox-eksd/revision');", true],
  ["lab.exec(['proxmox-eksd', 'plan']);", false],
  ['lab.exec(`proxmox-eksd up --yes`);', false],
  ["import { makePlan } from '../../../automation/plan';", false],
])('after a change of the command line, a pass with the helper %s still counts: %s', (helper, counts) => {
  write('test/lab/support/probe.ts', helper);
  commit();
  record.add(pass());
  write('automation/plan/other.ts');
  expect(record.hasCurrentPass('create')).toBe(counts);
});

test('a pass counts only for its scenario, and only if the checkout has its commit', () => {
  record.add(pass({ scenario: 'undo', commit: 'f'.repeat(12) }));
  expect(['create', 'undo', 'keys'].map((name) => record.hasCurrentPass(name))).toEqual([true, false, false]);
});

test('the record keeps the last pass with each set of plugins', () => {
  record.add(pass({ realPlugins: ['command'], seconds: 2 }));
  record.add(pass({ seconds: 3 }));
  expect(record.passesOf('create').map(({ seconds }) => seconds)).toEqual([3, 2]);
});
