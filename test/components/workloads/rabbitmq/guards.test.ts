import { violations } from '../../../../components/workloads/rabbitmq/preflight';
import { errorLines } from '../../../../components/workloads/rabbitmq/ready';
import { blockerOf } from '../../../../components/workloads/rabbitmq/roll-gate';
import {
  parseBrokerReport,
  queueTypeWarnings,
  brokerReportProblem,
} from '../../../../components/workloads/rabbitmq/broker-report';
import { zoneShortage } from '../../../../components/workloads/rabbitmq/zones';
import { clusterIdentity } from '../../../../lib/kubernetes/kubeconfig';
import { KUBECONFIG, problemsOf } from '../../../support/stack';

describe('the preflight', () => {
  const olds: any = {
    name: 'mq',
    namespace: 'mq',
    className: 'local',
    cookieDigest: 'a',
    replicas: 3,
    version: '4.2.5',
  };
  const refusals = (change: object, actual = {}) => [
    ...violations(olds, { ...olds, ...change }, { replicas: 3, versions: ['4.2.5'], ...actual }),
  ];

  test.each([
    [{ namespace: 'other' }, /namespace can't change from mq to other/],
    [{ className: 'gp3' }, /className can't change/],
    [{ cookieDigest: 'b' }, /cookie can't change/],
    [{ replicas: 1 }, /can't go down from 3 to 1/],
    [{ version: '4.2.4' }, /downgrade/],
    [{ version: '4.4.0' }, /upgrade to 4\.3 first/],
    [{ version: '5.1.0' }, /too far.* then to 5\.0/],
  ])('refuses %j', (change, reason) => expect(refusals(change)).toEqual([expect.stringMatching(reason)]));

  test('allows growth and the next minor version', () =>
    expect(refusals({ replicas: 5, version: '4.3.6' })).toEqual([]));

  test('allows the next major version', () => expect(refusals({ version: '5.0.2' })).toEqual([]));

  test('uses the actual state of the brokers, so that a failed change can be undone but not built on', () => {
    expect(refusals({ version: '4.2.4', replicas: 1 }, { versions: ['4.2.4'], replicas: 1 })).toEqual([]);
    expect(refusals({ version: '4.3.0' }, { versions: ['4.1.3', '4.2.5'] })).toEqual([
      expect.stringMatching(/4\.1\.3 to 4\.3\.0/),
    ]);
  });
});

test.each([
  ['...', undefined],
  ['..x', undefined],
  ['.xx', undefined],
  ['xxx', undefined],
  ['x..', 0],
  ['.x.', 1],
  ['x.x', 0],
])('with brokers %s, a roll waits for number %s', (brokers, blocker) => {
  expect(blockerOf([...brokers].map((state) => (state === 'x' ? 'is down' : undefined)))).toBe(blocker);
});

test('only the zones of nodes that can run the brokers count', () => {
  const taint = (key: string) => ({ key, effect: 'NoSchedule' });
  const node = (zone: string, taints = [], labels = {}) => ({
    metadata: { labels: { 'topology.kubernetes.io/zone': zone, ...labels } },
    spec: { taints },
  });
  const nodes = [
    node('a', [], { tier: 'mq' }),
    node('a'),
    node('b', [taint('node.kubernetes.io/unschedulable')]),
    node('c', [taint('own')]),
  ];
  const shortage = (more: object) => zoneShortage({ replicas: 3, nodeSelector: {}, tolerations: [], ...more }, nodes);
  expect(shortage({})).toMatch(/3 brokers need 3 zones .* only in a and b;/);
  expect(shortage({ tolerations: [taint('own')], replicas: 5 })).toBeUndefined();
  expect(shortage({ tolerations: [taint('own')], nodeSelector: { tier: 'mq' } })).toMatch(/only in a;/);
  expect(shortage({ replicas: 1 })).toBeUndefined();
});

test('the broker report shows a split cluster, a missing or under-replicated queue, and one that kept its type', () => {
  const queue = (name: string, type: string, members?: number) => ({ vhost: '/', name, type, members });
  const queues = [queue('thin é', 'rabbit_quorum_queue', 1), queue('old', 'rabbit_classic_queue', 1)];
  const report = parseBrokerReport(
    `${Buffer.from(JSON.stringify({ members: 3, running: 3, queues })).toString('base64')}\nok\n`,
  );
  expect(brokerReportProblem({ ...report, members: 1, running: 1 }, 3, [])).toMatch(/counts 1 members/);
  expect(
    brokerReportProblem(report, 3, [queue('thin é', 'quorum'), queue('gone', 'quorum'), queue('old', 'quorum')]),
  ).toBe('queue "thin é" of vhost "/" has 1 of 3 members; queue "gone" of vhost "/" is missing');
  expect(queueTypeWarnings(report, [queue('old', 'quorum'), queue('thin é', 'quorum')])).toEqual([
    expect.stringMatching(/"old".*stays a classic/),
  ]);
});

test("a failing broker's log is quoted without logins", () => {
  const log = 'starting\n[error] bad amqp://ops:planted@mq\n[error] #{password_hash => planted}\nBOOT FAILED';
  expect(errorLines(log)).toBe('[error] bad amqp://[secret]@mq\nBOOT FAILED');
});

test('a kubeconfig stands for the same cluster with new credentials, address or line ends, and is never echoed', () => {
  const same = KUBECONFIG.replace('planted', 'renewed').replace('127.0.0.1', 'localhost').replaceAll('\n', '\r\n');
  expect(clusterIdentity('c', `\uFEFF${same}`)).toBe(clusterIdentity('c', KUBECONFIG));
  expect(clusterIdentity('c', KUBECONFIG.replace('Y2E=', 'b3RoZXI='))).not.toBe(clusterIdentity('c', KUBECONFIG));
  for (const text of ['', undefined, '~/.kube/config', 'token: [planted']) {
    expect(problemsOf(() => clusterIdentity('c', text))).toEqual([
      expect.stringMatching(/^kubeconfig: names no cluster(?!.*planted)/),
    ]);
  }
});
