// What the program itself makes of the config that Pulumi hands it.
import vm from 'node:vm';
import * as pulumi from '@pulumi/pulumi';
import { checkStack } from '../../config';
import { keepSecret, secureTextsOf } from '../../config/secure-values';
import { misplacedKeys, refuseBareSections, wrongPrefixes } from '../../config/ignored-keys';
import { declare } from '../support/program';
import { example, problemsOf } from '../support/stack';

const pathsOf = (problems: Iterable<{ path: string }>) => [...problems].map(({ path }) => path);

test("one of our sections under another prefix is a problem, and a provider's own key is none", () => {
  const wrong = ['proxmox-eks:rabbitmq', 'promox-eksd:config:Pools', 'proxmox_eksd:anything', 'other:rancherToken'];
  const fine = [
    'proxmox-eksd:rabbitmq',
    'rabbitmq',
    'aws:region',
    'kubernetes:cluster',
    'proxmoxve:ssh',
    'pulumi:tags',
  ];
  expect(pathsOf(wrongPrefixes('proxmox-eksd', [...wrong, ...fine]))).toEqual(wrong);
});

test('a section outside config, or given twice, is a problem', () => {
  const file = {
    encryptionsalt: '',
    rabbitmq: {},
    'proxmox-eksd:pools': {},
    config: { ssh: {}, 'proxmox-eksd:ssh': {} },
  };
  expect(pathsOf(misplacedKeys('proxmox-eksd', file))).toEqual(['rabbitmq', 'proxmox-eksd:pools', 'proxmox-eksd:ssh']);
});

test('a bare operators key is refused only if it would remove some', async () => {
  const verdict = async (operators: unknown, saved: object) => {
    let refusal: Promise<string>;
    await declare(
      () =>
        (refusal = refuseBareSections('It', { operators }).then(
          () => '',
          ({ message }) => message,
        )),
      saved,
    );
    return refusal;
  };
  const saved = { 'urn:pulumi:test::p::pulumi-nodejs:dynamic/proxmox-eksd:OperatorTerms::books': { outputs: {} } };
  expect(await verdict(undefined, saved)).toContain('would delete books');
  expect([await verdict({}, saved), await verdict(undefined, {})]).toEqual(['', '']);
});

test("a section's secure values are those that its file encrypts, or else all its free-form text", () => {
  const plain = { name: 'prod', cilium: { values: { list: ['open', 'hidden'] } } };
  expect(secureTextsOf(plain, { name: 'prod', cilium: { values: { list: ['open', { secure: 'v1:…' }] } } })).toEqual([
    'hidden',
  ]);
  expect(secureTextsOf(plain, undefined)).toEqual(['open', 'hidden']);
});

test('an input that holds a secure value is secret, however it gets there', async () => {
  const inputs = {
    nested: { values: [{ url: 'https://user:Planted-Value@host' }] },
    lowered: Promise.resolve('planted-value'),
    computed: pulumi.output({ line: 'pin = 30' }),
    address: '192.168.30.1',
  };
  const declared = await declare(() => {
    keepSecret(['Planted-Value', '30']);
    new (pulumi.CustomResource as any)('test:index:Thing', 'thing', inputs);
  });
  const sent = JSON.stringify(declared.get('Thing thing').request.object);
  expect(sent.split(pulumi.runtime.specialSecretSig)).toHaveLength(4);
  expect(declared.get('Thing thing').secretInputs).not.toContain('address');
});

test.each([
  [
    'Vault over plain HTTP',
    { vault: { address: 'http://vault.example.net', secrets: {} } },
    /^vault.address: would send/,
  ],
  ['an entry that no refusal printed', { allowDataLoss: ['*'] }, /^allowDataLoss\[0\]: /],
  [
    'a plain node port, without a choice of TLS',
    { rabbitmq: { service: { type: 'NodePort', nodePorts: { amqp: 30672 } } } },
    /Set tls to false/,
  ],
])('%s is refused', (_what, sections, problem) => {
  expect(problemsOf(() => checkStack('It', { ...example(), ...sections }))).toEqual([expect.stringMatching(problem)]);
});

test('a pattern that would match for ever is refused', () => {
  const { runInContext } = vm;
  const hurried = jest
    .spyOn(vm, 'runInContext')
    .mockImplementation((code, context, { timeout }: any) => runInContext(code, context, { timeout: timeout / 20 }));
  const definitions = {
    queues: [{ name: `${'a'.repeat(60)}!` }],
    policies: [{ name: 'p', pattern: '^(a+)+$', definition: { expires: 1 } }],
  };
  const problems = problemsOf(() => checkStack('It', { ...example(), rabbitmq: { definitions } }));
  hurried.mockRestore();
  expect(problems).toEqual([expect.stringMatching(/pattern: takes too long/)]);
});

test('997 members with names of their own are checked in seconds', () => {
  const config = example();
  config.network.subnet = '192.168.0.0/16';
  config.cluster.podSubnet = '10.128.0.0/9';
  const members = Object.fromEntries(Array.from({ length: 997 }, (_, i) => [i + 1, { name: `own-${i}-name` }]));
  Object.assign(config.pools.worker, { count: 997, members });
  expect(checkStack('It', config).clusterStage.pools).toHaveLength(2);
});
