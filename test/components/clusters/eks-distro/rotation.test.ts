import * as pulumi from '@pulumi/pulumi';
import { EksDistroCluster } from '../../../../components';
import { keyHistory } from '../../../../components/clusters/eks-distro/rotation/history';
import { keyName, stepType } from '../../../../lib/contracts/names';
import { SavedStack } from '../../../../lib/pulumi/saved-stack';
import { ancestors, declare } from '../../../support/program';
import { clusterArgs } from '../../../support/stack';

const resource = (type: string, name: string, outputs: object) => ({
  urn: `urn:pulumi:test::proxmox-eksd::${type}::${name}`,
  type,
  outputs,
});

function keysOf(generation: number) {
  const of = (kind: string, parts: string[]) =>
    parts.map((part) => {
      const name = keyName('test', part, generation);
      const outputs = { privateKeyPem: `key of ${name}`, publicKeyPem: name, certPem: `<${name}>` };
      return resource(`tls:index:${kind}`, name, outputs);
    });
  const [authorities, leaves] = [
    ['ca', 'front-proxy-ca', 'etcd-ca'],
    ['admin', 'steps-api', 'steps-etcd'],
  ];
  return [
    ...of('PrivateKey', [...authorities, ...leaves, 'service-account']),
    ...of('SelfSignedCert', authorities),
    ...of('LocallySignedCert', leaves),
  ];
}

const step = (kind: any, outputs = {}) => resource(stepType(kind), 'test', outputs);
const init = (generation: number) =>
  resource('command:remote:Command', 'test-init', { stdin: `<${keyName('test', 'ca', generation)}>` });
const created = (generation: number) => [...keysOf(generation), init(generation), step('Ready')];

const STAGES = ['Trust', 'Switch', 'Pods', 'Commit', 'Drop'];

/** The state after a run from one generation to another that got as far as the end of `last`. */
const stoppedAfter = (last: string, from: number, generation: number) => [
  ...created(from),
  ...keysOf(generation),
  step('KeysBegin', { from, generation, result: 'this', caCerts: ['<test-ca>'] }),
  ...STAGES.map((stage, i) => step(`Keys${stage}`, { attempt: i <= STAGES.indexOf(last) ? 'this' : 'earlier' })),
];

const rotationOf = (state: object[], wanted: number) => keyHistory(new SavedStack(state), 'test', wanted).rotation;

describe('the state and the counter', () => {
  test.each([
    ['a new stack', [], 3],
    ['a stack whose first run failed before the cluster existed', keysOf(0), 1],
    ['a stack that was created with the counter', created(2), 2],
    ['a stack that has the unused keys of a failed first run', [...keysOf(0), ...created(1)], 1],
    ['a run that only made new keys, taken back', [...created(0), ...keysOf(1)], 0],
    ['a finished rotation', stoppedAfter('Drop', 0, 1), 1],
    ['a finished undo', stoppedAfter('Drop', 1, 0), 0],
  ])('give no rotation for %s', (_what, state, wanted) => {
    expect(rotationOf(state, wanted)).toBeUndefined();
  });

  test.each([
    ['a first rotation', created(0), 1, { from: 0, isUnderWay: false, isAccepted: false }],
    ['a counter that skips', created(1), 5, { from: 1, isUnderWay: false, isAccepted: false }],
    ['a second rotation', stoppedAfter('Drop', 0, 1), 2, { from: 1, isUnderWay: false, isAccepted: false }],
    ['a run killed in the switch', stoppedAfter('Trust', 0, 1), 1, { from: 0, isUnderWay: true, isAccepted: false }],
    ['a run killed in the drop', stoppedAfter('Commit', 0, 1), 1, { from: 0, isUnderWay: true, isAccepted: true }],
    ['an undo', stoppedAfter('Pods', 0, 1), 0, { from: 1, isUnderWay: true, isAccepted: true }],
    ['a killed undo', stoppedAfter('Trust', 1, 0), 0, { from: 1, isUnderWay: true, isAccepted: true }],
    ['a second try', stoppedAfter('Commit', 1, 0), 1, { from: 0, isUnderWay: true, isAccepted: false }],
  ])('give %s the keys to replace', (_what, state, wanted, expected) => {
    const key = `key of ${keyName('test', 'ca', expected.from)}`;
    expect(rotationOf(state, wanted)).toMatchObject({ ...expected, former: { ca: { key } } });
  });

  test.each([
    ['before the rotation has begun', created(0), 1, 'former', false],
    ['while the nodes switch', stoppedAfter('Trust', 0, 1), 1, 'former', true],
    ['in an undo', stoppedAfter('Trust', 0, 1), 0, 'wanted', true],
    ['during the drop', stoppedAfter('Commit', 0, 1), 1, 'wanted', false],
    ["during an undo's drop, on a second try", stoppedAfter('Commit', 1, 0), 1, 'former', false],
  ])('let a node join with keys that all the others accept, %s', (_what, state, wanted, joinWith, isMixed) => {
    expect(rotationOf(state, wanted)).toMatchObject({ joinWith, isMixed });
  });

  test.each([
    ['going back once the drop has begun', stoppedAfter('Commit', 0, 1), 0, /earlier ones never return/],
    ['going back after a rotation', stoppedAfter('Drop', 1, 2), 1, /earlier ones never return/],
    ['going below the first keys', created(2), 0, /earlier ones never return/],
    ['a further rotation during one', stoppedAfter('Switch', 0, 1), 2, /from 0 to 1 is unfinished/],
    ['a rotation of half a cluster', [...keysOf(0), init(0)], 1, /not yet complete/],
    ['a state without the former keys', stoppedAfter('Trust', 0, 1).slice(1), 1, /has lost keys of rotateCa 0/],
  ])('refuse %s', (_what, state, wanted, message) => {
    expect(() => rotationOf(state, wanted)).toThrow(message);
  });
});

describe('the program', () => {
  function declareWith(rotateCa: number, state: any[], more = {}) {
    const program = () => {
      const cluster = new EksDistroCluster('test', clusterArgs({ rotateCa, cni: 'none', ...more }));
      new pulumi.CustomResource('test:index:Workload', 'own', {}, { provider: cluster.provider, dependsOn: cluster });
    };
    return declare(program, Object.fromEntries(state.map(({ urn, outputs }) => [urn, { outputs }])));
  }

  test('has no step of a rotation for a new stack, whatever its counter', async () => {
    expect([...(await declareWith(2, [])).keys()].filter((label) => label.startsWith('Keys'))).toEqual([]);
  });

  test('joins with the former keys, and drops them after the workloads have the new ones', async () => {
    const [before, during] = [await declareWith(0, []), await declareWith(1, created(0))];
    const join = [...during.values()].find(({ label }) => /^Command .*-join$/.test(label));
    expect(JSON.stringify(join.inputs.stdin)).toContain('key of test-ca');
    expect(JSON.stringify(join.inputs.stdin)).not.toContain('test-ca-1');

    const order = ['KeysBegin', 'KeysTrust', 'KeysSwitch', 'KeysPods', 'Ready'].map((kind) => `${kind} test`);
    order.push('kubernetes test-user', 'Workload own', 'KeysCommit test', 'KeysDrop test');
    order.slice(1).forEach((label, i) => expect([...ancestors(during, label)]).toContain(order[i]));
    expect(before.has('KeysBegin test')).toBe(false);
  });

  test('restores during a rotation with both sets of keys, and then repeats the stages on the nodes', async () => {
    const state = stoppedAfter('Pods', 0, 1);
    const plain = await declareWith(1, state);
    const restoring = await declareWith(1, state, { restore: { node: 'monday.db' } });
    const found = [...restoring.values()].find(({ label }) => /^Command .*-found$/.test(label));
    expect(JSON.stringify(found.inputs.stdin)).toContain('signing-ca.crt');
    expect([...ancestors(restoring, 'KeysTrust test')]).toContain(found.label);
    for (const stage of ['KeysTrust test', 'KeysSwitch test']) {
      expect(restoring.get(stage).inputs.machines).not.toEqual(plain.get(stage).inputs.machines);
    }
  });
});
