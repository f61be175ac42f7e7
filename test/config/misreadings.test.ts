import { readFileSync } from 'node:fs';
import * as pulumi from '@pulumi/pulumi';
import { StackFile } from '../../automation/stack-file';
import { readStackConfig } from '../../config';
import { project, refusalOf } from '../automation/fixture';
import { example, problemsOf } from '../support/stack';

const DEV = readFileSync('Pulumi.dev.yaml', 'utf8');
const inPool = (text: string) => DEV.replace('worker: { count: 1,', `worker: { count: 12, ${text},`);
const inCluster = (text: string) => `${DEV.replace(/cni: .*/, 'cni: cilium')}    ${text}\n`;
const inValues = (text: string) => inCluster(`cilium: { values: { ${text} } }`);
const check = (text: string, projectLines?: string) => StackFile.read(project(text, projectLines), 'prod').check();
const refusal = (text: string, projectLines?: string) => refusalOf(() => check(text, projectLines));

describe('a value that YAML would change', () => {
  test('is refused with both readings, and all of them at once', () => {
    const text = inPool('retired: [010], labels: { k8s: 1.30, since: 2024-01-15 }, tags: [24.10]');
    const keep = 'to keep what a running stack has';
    expect(refusal(text.replace('firstVmId: 311', 'firstVmId: 0411')).split('\n')).toEqual([
      `pools.worker.retired[0]: is 010, which YAML reads as the octal number 8; put it in quotes to mean 10, or write 8 ${keep}`,
      `pools.worker.labels.k8s: is 1.30, which YAML changes to 1.3; put it in quotes, or write 1.3 ${keep}`,
      'pools.worker.labels.since: is 2024-01-15, which YAML reads as a time, and Pulumi rewrites; put it in quotes',
      `pools.worker.tags[0]: is 24.10, which YAML changes to 24.1; put it in quotes, or write 24.1 ${keep}`,
      `pools.worker.firstVmId: is 0411, which YAML reads as the octal number 265; put it in quotes to mean 411, or write 265 ${keep}`,
    ]);
  });

  const CHANGED = ['010', '08', '1.0', '1e3', '0x1F', '1_000', '12345678901234567891', '2024-1-5', '.inf', '!a b'];
  test.each(CHANGED)("%s is refused in a label and in a chart's values, and is kept in quotes", (text) => {
    expect(refusal(inPool(`labels: { a: ${text} }`))).toMatch(/^pools.worker.labels.a: [^\n]*put it in quotes[^\n]*$/);
    expect(refusal(inValues(`a: [{ b: ${text} }]`))).toMatch(/^cluster.cilium.values.a\[0\].b: .*put it in quotes/);
    expect(check(inValues(`a: '${text}'`)).clusterStage.cluster).toMatchObject({ cilium: { values: { a: text } } });
  });

  test.each([
    ["a member's key", inPool('members: { 010: { cores: 4 } }'), /^pools.worker.members.8: is 010, .* to mean 10/],
    ["a label's key", inPool('labels: { 1.10: a }'), /^pools.worker.labels.1.1: is 1.10/],
    ['a key that is nothing', inValues('~: a'), /is a key that YAML reads as nothing/],
    ['a single value for a list', inPool('tags: 24.10'), /^pools.worker.tags: is 24.10/],
    ['a label that is a boolean', inPool('labels: { a: True, b: NULL }'), /a: is True.*\n.*b: is NULL/],
    ['a switch of a chart', inValues('hubble: { enabled: no }'), /enabled: is no, .*write true or false/],
    ['a flag', inCluster('apiServer: { extraArgs: { emulated-version: 1.30 } }'), /emulated-version: is 1.30/],
    ['an ordered mapping', inValues('a: !!omap [b: 1.10]'), /values.a\[0\].b: is 1.10/],
    ["the kubelet's config", inCluster('kubelet: { config: { maxPods: 0110 } }'), /maxPods: is 0110, .* 72/],
    ['an alias', `x: &v 1.30\n${inPool('labels: { a: *v }')}`, /^pools.worker.labels.a: is 1.30/],
    ['a merge', `x: &m { cores: 010 }\n${inPool('members: { 1: { <<: *m } }')}`, /members.1.cores: is 010/],
    [
      "RabbitMQ's config",
      `${DEV}  RabbitMQ: { config: { cluster_name: 1.10 } }`,
      /^rabbitmq.config.cluster_name: is 1.10/,
    ],
    ['a date that Pulumi has rewritten', inValues('a: 2024-01-15 00:00:00 +0000 UTC'), /type it again/],
    [
      'a secret, which is not quoted',
      `${DEV}  rabbitmq: { replicas: 1 }\n  rabbitmqPassword: 0123`,
      /^rabbitmqPassword: \D+$/,
    ],
  ])('is found in %s', (_, text, problem) => {
    expect(refusal(text)).toMatch(problem);
  });

  test('is found in what the stack inherits from Pulumi.yaml', () => {
    expect(refusal(DEV, 'config:\n  network.vlan: 010\n')).toMatch(/^network.vlan: is 010/);
    expect(refusal(DEV, 'config:\n  rabbitmq: { value: { vhosts: [1.10] } }\n')).toMatch(
      /^rabbitmq.vhosts\[0\]: is 1.10/,
    );
    expect(refusal(DEV, 'config:\n  network: { value: { vlan: 010 } }\n')).toBe('accepted');
  });

  test('is refused by the program too, which gets only the result from Pulumi', async () => {
    jest.spyOn(process, 'cwd').mockReturnValue(project(inPool('retired: [010]')));
    await pulumi.runtime.setMocks({} as pulumi.runtime.Mocks, 'proxmox-eksd', 'prod', true);
    const entries = Object.entries(example()).map(([key, value]) => [`proxmox-eksd:${key}`, JSON.stringify(value)]);
    pulumi.runtime.setAllConfig(Object.fromEntries(entries));
    expect(problemsOf(readStackConfig)).toEqual([expect.stringMatching(/^pools.worker.retired.0.: is 010/)]);
    jest.restoreAllMocks();
  });
});

test('a value with one meaning is accepted, however it is spelt', () => {
  const pool = 'retired: [03, 09], members: { 04: { cores: 08, vmId: 1_000 } }, labels: { a: no, b: 1.5, c: ~ }';
  expect(check(inPool(pool)).clusterStage.pools[1].settings).toMatchObject({
    retired: ['3', '9'],
    members: { 4: { cores: 8, vmId: 1000 } },
    labels: { a: 'no', b: '1.5', c: '' },
  });
  const values = { a: true, b: null, c: '1:30', d: '010', defaultMode: 0o644, limits: { cpu: 1 } };
  const { cluster } = check(
    inValues('a: True, b: ~, c: 1:30, d: !!str 010, defaultMode: 0644, limits: { cpu: 1.0 }'),
  ).clusterStage;
  expect(cluster).toMatchObject({ cilium: { values } });
  expect(refusal(inCluster('kubelet: { config: { memoryThrottlingFactor: 0.90 } }'))).toBe('accepted');
  expect(check("config:\n  clusterStack: '1.30'\n  rabbitmq: {}\n").clusterStack).toBe('1.30');
});

test.each([
  [
    inCluster('apiServer: { extraArgs: { enable-admission-plugins: NodeRestriction,AlwaysPullImages } }'),
    'cluster.apiServer.extraArgs.AlwaysPullImages',
  ],
  [inPool('tags: a,b'), 'pools.worker.b'],
  [inValues('devices: eth0, eth1'), 'cluster.cilium.values.eth1'],
  [inCluster('apiServer: { extraArgs: { feature-gates: A=true,B=false } }'), 'cluster.apiServer.extraArgs.B=false'],
])('a comma that splits a value inside { } is named as the cause: %#', (text, path) => {
  expect(
    refusal(text)
      .split('\n')
      .filter((line) => line.toLowerCase().startsWith(path.toLowerCase())),
  ).toEqual([expect.stringContaining('a comma inside { } ends the value before it; put that whole value in quotes')]);
});

describe('aliases', () => {
  const bomb = Array.from({ length: 30 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]\n`).join('');
  const chain = Array.from({ length: 200 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}]\n`).join('');

  test.each([
    ['a cycle', 'a: &c { b: *c }\n', /^line 1: has the alias \*c inside its own anchor/],
    ['a merge with itself', 'a: &c { <<: *c }\n', /^line 1: has the alias \*c inside its own anchor/],
    ['a bomb', `a0: &a0 x\n${bomb}`, /^line \d+: has the alias \*a\d+, with which the aliases stand for over 1 MiB/],
    ['a long chain', `a0: &a0 x\n${chain}`, /nests more than 100 levels/],
  ])('%s is refused by its line, in the stack file and in Pulumi.yaml', (_, text, problem) => {
    expect(refusal(text + DEV)).toMatch(problem);
    expect(refusal(DEV, text).replace('line 3', 'line 1')).toMatch(problem);
  });

  test('hundreds of members may share an anchor', () => {
    const members = Array.from({ length: 150 }, (_, i) => `${i + 1}: { <<: *m }`).join(', ');
    const text = `x: &m { cores: 3 }\n${inPool(`members: { ${members} }`).replace('count: 12', 'count: 150')}`;
    expect(check(text).clusterStage.pools[1].settings.members[150]).toEqual({ cores: 3 });
  });
});
