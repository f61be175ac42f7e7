import { readFileSync } from 'node:fs';
import { checkStack } from '../../config';
import { example, problemsOf, sectionsOf } from '../support/stack';

const fromExamples = (name: string) =>
  sectionsOf(readFileSync(`examples/Pulumi.${name}.yaml`, 'utf8').replace(/^ {2}aws:.*/m, ''));
const workloads = () => fromExamples('site-rabbitmq');

test('the examples have no problem, and each has its stages', () => {
  const stages = [
    fromExamples('site'),
    fromExamples('team'),
    workloads(),
    { ...fromExamples('eks'), kubeconfig: true },
    example('prod'),
    example('dev'),
  ]
    .map((stack) => checkStack('The stack', stack))
    .map(({ clusterStage, storage, rabbitmq }) => [Boolean(clusterStage), storage?.type, Boolean(rabbitmq)]);
  expect(stages).toEqual([
    [true, undefined, false],
    [true, 'local', true],
    [false, 'local', true],
    [false, 'aws-ebs', true],
    [true, 'local', true],
    [true, undefined, false],
  ]);
});

const CSI = { type: 'proxmox-csi', proxmoxCsi: { datastore: 'local-lvm' } };

// prettier-ignore
const FAULTS: [string, () => any, (stack: any) => unknown, RegExp][] = [
  ['no cluster', workloads, (s) => delete s.clusterStack, /^clusterStack: is missing/],
  ['two clusters', workloads, (s) => (s.kubeconfig = true), /^kubeconfig: is set beside clusterStack/],
  ['a second cluster', example, (s) => (s.clusterStack = 'other'), /^clusterStack: names another cluster/],
  ['two brokers', workloads, (s) => (s.rabbitmq.replicas = 2), /^rabbitmq.replicas: .*use 1, 3 or 5/],
  ['an old version', workloads, (s) => (s.rabbitmq.version = '3.13.7'), /^rabbitmq.version: .*4.1.0 or later/],
  ['a tag in the image', workloads, (s) => (s.rabbitmq.image = 'rabbitmq:4'), /^rabbitmq.image: .*no tag/],
  ['little memory', workloads, (s) => (s.rabbitmq.memory = '256Mi'), /^rabbitmq.memory: /],
  ['a small volume', workloads, (s) => (s.rabbitmq.memory = '8Gi'), /^rabbitmq.volume: .*15GiB or more/],
  ['guest', workloads, (s) => (s.rabbitmq.username = 'Guest'), /^rabbitmq.username: /],
  ['an endless stop', workloads, (s) => (s.rabbitmq.stopTimeout = '168h'), /^rabbitmq.stopTimeout: /],
  ['a setting of ours', workloads, (s) => (s.rabbitmq.config = { default_pass: 'x' }), /^rabbitmq.config.default_pass: is set by/],
  ['a second line', workloads, (s) => (s.rabbitmq.config = { heartbeat: '1\nloopback_users = none' }), /^rabbitmq.config.heartbeat: .*one line/],
  ['a key without a certificate', workloads, (s) => (s.rabbitmqTlsKey = true), /^rabbitmq.tls.certFile: is missing/],
  ['no certificate in the file', workloads, (s) => Object.assign(s, { rabbitmqTlsKey: true, rabbitmq: { tls: { certFile: 'LICENSE' } } }), /^rabbitmq.tls.certFile: holds no/],
  ['a node port for a closed port', workloads, (s) => (s.rabbitmq.tls = false), /^rabbitmq.service.nodePorts.amqps: .*use amqp$/],
  ['a node port without its type', workloads, (s) => delete s.rabbitmq.service.type, /^rabbitmq.service.nodePorts.amqps: needs/],
  ['ranges without a load balancer', workloads, (s) => (s.rabbitmq.service.sourceRanges = '10.0.0.0/8'), /^rabbitmq.service.sourceRanges: /],
  ['a missing file', workloads, (s) => (s.rabbitmq.definitions = 'none.json'), /^rabbitmq.definitions: /],
  ['two zones', example, (s) => (s.pools.worker.count = 2), /^rabbitmq.replicas: 3 brokers need 3 zones .* pve-01 and pve-02/],
  ['tainted workers', example, (s) => (s.pools.worker.taints = 'gpu:NoSchedule'), /^rabbitmq.replicas: /],
  ['kept data on VMs that go', example, (s) => (s.rabbitmq.keepData = true), /^rabbitmq.keepData: can't keep local volumes/],
  ["another type's options", workloads, (s) => (s.storage = { proxmoxCsi: { datastore: 'ab', endpoint: 'https://pve', region: 'r' } }), /^storage.proxmoxCsi: is for type proxmox-csi/],
  ['no options', workloads, (s) => (s.storage = { type: 'aws-ebs' }), /^storage.ebs: is missing/],
  ['no class', workloads, (s) => (s.storage = { type: 'existing' }), /^storage.className: is missing/],
  ["a local class that can't name a namespace", workloads, (s) => (s.storage = { className: 'fast.local' }), /^storage.className: is "fast.local"; use at most 50/],
  ['a local class that is too long', workloads, (s) => (s.storage = { className: 'x'.repeat(51) }), /^storage.className: .*use at most 50/],
  ['a class with a space', workloads, (s) => (s.storage = { className: 'fast disks' }), /^storage.className: is "fast disks"/],
  ['no token for the driver', example, (s) => (s.storage = CSI), /^proxmoxCsiToken: is missing/],
  ['EBS on Proxmox', example, (s) => (s.storage = fromExamples('eks').storage), /^storage.type: .*only to EC2/],
  ['two issuers', example, (s) => Object.assign(s, { awsIssuer: { bucket: 'keys', region: 'eu-west-1' }, cluster: { ...s.cluster, serviceAccountIssuer: 'https://a.example' } }), /^cluster.serviceAccountIssuer: /],
];

test.each(FAULTS)('%s is one problem', (_name, start, change, problem) => {
  const stack = start();
  change(stack);
  expect(problemsOf(() => checkStack('The stack', stack))).toEqual([expect.stringMatching(problem)]);
});

test("a bad field hides none of RabbitMQ's other problems", () => {
  const stack = { clusterStack: 'a', rabbitmq: { memory: 'lots', replicas: 4, username: 'guest' } };
  expect(problemsOf(() => checkStack('The stack', stack)).map((problem) => problem.split(':')[0])).toEqual(
    ['memory', 'replicas', 'username'].map((key) => `rabbitmq.${key}`),
  );
});

test('a class that exists may have any name that Kubernetes takes', () => {
  const stack = { ...workloads(), storage: { type: 'existing', className: 'SSD.csi.example' } };
  expect(checkStack('The stack', stack).storage.options).toEqual({ className: 'ssd.csi.example' });
});

test('a bare rabbitmq key keeps the brokers', () => {
  expect(checkStack('The stack', { ClusterStack: ' site ', RabbitMQ: '' })).toMatchObject({
    clusterStack: 'site',
    rabbitmq: {},
    storage: { type: 'local' },
  });
});

test("the cluster's settings are the defaults of the sections that need them", () => {
  const stack = {
    ...example(),
    storage: CSI,
    proxmoxCsiToken: true,
    awsIssuer: { bucket: 'Keys', region: 'eu-west-1' },
  };
  stack.cluster.protect = true;
  expect(checkStack('The stack', stack)).toMatchObject({
    clusterStage: { cluster: { serviceAccountIssuer: 'https://keys.s3.eu-west-1.amazonaws.com' } },
    storage: { options: { endpoint: 'https://192.168.10.11:8006', region: 'eksd-prod' } },
    rabbitmq: { protect: true },
  });
  stack.rabbitmq.Protect = 'no';
  expect(checkStack('The stack', stack).rabbitmq).toEqual({ ...example().rabbitmq, protect: false });
});

describe('a LoadBalancer Service for RabbitMQ', () => {
  const service = { type: 'LoadBalancer' };
  const range = '192.168.30.240-192.168.30.250';
  const microK8s = { name: 'micro', vip: '192.168.30.100', distribution: 'microk8s', channel: '1.36' };
  const warningsOf = (sections: object) =>
    checkStack('The stack', { ...example(), rabbitmq: { service }, ...sections }).warnings.map(
      ({ path, message }) => `${path}: ${message}`,
    );

  test("gets a warning with the distribution's remedy if nothing in the stack gives it an address", () => {
    expect(warningsOf({})).toEqual([expect.stringMatching(/^rabbitmq.service.type: .*addons.loadBalancer/)]);
    expect(warningsOf({ cluster: microK8s })).toEqual([expect.stringMatching(/^rabbitmq.service.type: .*metallb/)]);
  });

  test.each([
    ['Cilium has a range', { cluster: { ...example().cluster, cilium: { loadBalancer: range } } }],
    ['the add-ons have a range', { cluster: { ...example().cluster, cni: 'none' }, addons: { loadBalancer: range } }],
    ['MetalLB has a range', { cluster: { ...microK8s, addons: `metallb:${range}` } }],
    ['it is annotated for a load balancer', { rabbitmq: { service: { ...service, annotations: { 'a.io/ip': '1' } } } }],
  ])('gets none if %s', (_when, sections) => expect(warningsOf(sections)).toEqual([]));

  test('gets none on a cluster from elsewhere', () => {
    expect(checkStack('The stack', { clusterStack: 'site', rabbitmq: { service } }).warnings).toEqual([]);
  });
});
