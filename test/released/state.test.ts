// Stacks that the release made must open with nothing replaced, deleted, drained or restarted. harm.ts has the rules.
// Never edit the state to make these pass: it stands for stacks that people run.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import execa from 'execa';
import { entriesIn, failureOf } from '../support/refusal';
import { open } from './open-state';
import type { State } from './program';

const STACKS = readdirSync(join(__dirname, 'state')).map((file) => basename(file, '.json'));
const stateOf = (stack: string): State => JSON.parse(readFileSync(join(__dirname, `state/${stack}.json`), 'utf8'));

// Each run warns that Proxmox is out of reach.
beforeAll(() => void jest.spyOn(console, 'warn').mockImplementation());

test.each(STACKS)('the released stack %s opens undisturbed, and keeps its outputs', async (stack) => {
  const state = stateOf(stack);
  const { harm, outputs } = await open(stack, state);
  expect(harm).toEqual([]);
  expect(outputs).toMatchObject(state.outputs);
});

test('with tsx, as users run it, the package loads without a warning and a stack opens', async () => {
  const script = `
    for (const entry of ['./components', './components/providers', './automation']) require(entry);
    console.warn = () => {};
    require('./test/released/open-state')
      .open('site-rabbitmq', require('./test/released/state/site-rabbitmq.json'))
      .then(({ harm }) => console.log(harm));`;
  const preloads = ['./test/support/jest/shortcuts', '@pulumi/pulumi', 'tsx/cjs'].flatMap((name) => ['-r', name]);
  const { stdout, stderr } = await execa(process.execPath, [...preloads, '--eval', script], { timeout: 110_000 });
  expect([stdout.split('\n').at(-1), stderr]).toEqual(['[]', '']);
}, 120_000);

test('the rules find each kind of harm in a state that differs from the program, and let the rest pass', async () => {
  const state = stateOf('eks-distro');
  const saved = (end: string) => state.resources.find(({ urn }) => urn.endsWith(end));
  saved(':Drain::cluster-cp-01').outputs.revision = 'older';
  saved(':VmRestart::cluster-cp-02').outputs.revision = 'older';
  saved(':VmLegacy::worker-01').replacementTrigger = 'older';
  saved(':MemberClaim::worker-02').outputs.vmId = 100;
  saved(':Command::cluster-worker-03-configure').inputs.stdin.revision = 'older';
  saved(':StatefulSet::rabbitmq').inputs.spec.template.metadata.labels.older = 'true';
  saved(':SelfSignedCert::cluster-ca').inputs.validityPeriodHours = 1;
  state.resources.push({ ...saved(':Member::cluster-cp-03'), urn: `${saved(':Member::cluster-cp-03').urn}-renamed` });

  saved(':Command::cluster-cp-01-prepare').inputs.stdin.sha256 = 'older';
  saved(':Command::cluster-cp-01-join').inputs.stdin.sha256 = 'older';
  saved(':Drain::cluster-worker-01').outputs.node.older = true;
  saved(':VmLegacy::cp-01').inputs.tags = [];

  expect((await open('eks-distro', state)).harm).toEqual([
    'Command cluster-worker-03-configure configures the node anew (stdin.revision)',
    'Drain cluster-cp-01 drains the node',
    'Member cluster-cp-03-renamed is deleted',
    'MemberClaim worker-02 is replaced (vmId)',
    'SelfSignedCert cluster-ca is replaced (validityPeriodHours)',
    'StatefulSet rabbitmq restarts its pods (spec.template)',
    'VmLegacy worker-01 is replaced (replacementTrigger)',
    'VmRestart cluster-cp-02 restarts the VM',
  ]);
});

const refusalOf = (stack: string, edits: object, state = stateOf(stack)) => failureOf(open(stack, state, edits));

test('a stack whose clients a new default would cut off is asked to choose', async () => {
  const edits = { 'rabbitmq.tls': null, 'rabbitmq.service': { type: 'NodePort' } };
  expect(await refusalOf('site-rabbitmq', edits)).toMatch(/tls: is not set[^]*service\.management: is not set/);
});

test('removing the sections of RabbitMQ and Rancher takes the entries that one refusal prints', async () => {
  const removal = { rabbitmq: null, rancher: null };
  const allowDataLoss = entriesIn(await refusalOf('eks-distro', removal));
  expect(allowDataLoss.map((entry) => entry.split('/')[0])).toEqual(['rancher', 'rabbitmq', 'rabbitmq', 'rabbitmq']);
  const { harm } = await open('eks-distro', stateOf('eks-distro'), { ...removal, allowDataLoss });
  expect(harm).toContain('Claim rabbitmq-0 is deleted');
});

test('a stack keeps the versions that it has, whatever the defaults are', async () => {
  // As if the stack had been made when these were the defaults.
  const older = JSON.stringify(stateOf('eks')).replaceAll('4.4.0', '4.3.7').replaceAll('"2.64.0"', '"2.60.1"');
  expect(older).toMatch(/rabbitmq:4\.3\.7/);
  expect(older).toContain('"2.60.1"');
  expect((await open('eks', JSON.parse(older))).harm).toEqual([]);
});

test("a workload stack doesn't follow its kubeconfig to another cluster unasked", async () => {
  const state = stateOf('site-rabbitmq');
  state.resources.find(({ urn }) => urn.endsWith(':kubernetes::cluster')).inputs.clusterIdentifier = 'another';
  expect(entriesIn(await refusalOf('site-rabbitmq', {}, state))).toEqual([expect.stringMatching(/^former-cluster\//)]);
});
