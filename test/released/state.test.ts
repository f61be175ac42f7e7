// Stacks that the release made must open with nothing replaced, deleted, drained or restarted. harm.ts has the rules.
// Never edit the state to make these pass: it stands for stacks that people run.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import execa from 'execa';
import type { State } from './program';

const STACKS = readdirSync(join(__dirname, 'state')).map((file) => basename(file, '.json'));
const stateOf = (stack: string): State => JSON.parse(readFileSync(join(__dirname, `state/${stack}.json`), 'utf8'));

jest.setTimeout(180_000);

async function open(stack: string, state: State) {
  const args = ['--require', 'tsx/cjs', join(__dirname, 'open-state.ts'), stack];
  const { stdout } = await execa(process.execPath, args, { input: JSON.stringify(state), timeout: 170_000 });
  return JSON.parse(stdout.split('\n').at(-1));
}

test.each(STACKS)('the released stack %s opens undisturbed, and keeps its outputs', async (stack) => {
  const state = stateOf(stack);
  const { harm, outputs } = await open(stack, state);
  expect(harm).toEqual([]);
  expect(outputs).toMatchObject(state.outputs);
});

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
