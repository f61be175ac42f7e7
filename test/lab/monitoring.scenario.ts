// A real Prometheus runs the manual's recipe, on a cluster that gets `exposeMetrics` and `audit` while it runs.
import { createReadStream, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import * as lab from '../../lab';
import { build } from '../../lab/cache/recipe';
import { Cluster } from './support/cluster';
import { planChecker } from './support/plan';
import { inGuest, slow, Stack } from './support/stack';

const stack = new Stack('monitoring', 'prod');
const cluster = new Cluster('monitoring', '192.168.30.100');
const [CP, WORKER] = [401, 411];
const LOG = '/var/log/kubernetes/audit/audit.log';
const PORTS = [2381, 10249, 10257, 10259];

const script = require.resolve('../../lab/mirror/build-conda.sh');
const prometheus = { name: 'prometheus', title: 'Prometheus', script, args: ['prometheus=2.34'] };

/** The manual's YAML block that starts with this text. */
const recipe = (start: string) =>
  readFileSync('docs/monitoring.md', 'utf8')
    .split(/```(?:yaml\n)?/)
    .find((block) => block.startsWith(start));

/** Returns a command that prints the ports on which the control plane takes a connection. */
const openPorts = (host: string) =>
  `for port in ${PORTS.join(' ')}; do if timeout 2 bash -c "</dev/tcp/${host}/$port"; then echo $port; fi; done`;
const CP_ADDRESSES = ['192.168.30.101', '2001:db8:30::c0a8:1e65'];

async function runPrometheus() {
  const input = createReadStream(join(await build(prometheus), 'bin/prometheus'));
  await lab.execInGuest(WORKER, ['install', '-D', '/dev/stdin', '/opt/prometheus/prometheus'], { input });
  await lab.execInGuest(WORKER, ['tee', '/opt/prometheus/prometheus.yml'], { input: recipe('scrape_configs:') });
  const command =
    'echo "global: { scrape_interval: 5s }" | cat - /host/prometheus.yml >prometheus.yml; /host/prometheus';
  const spec = {
    serviceAccountName: 'prometheus',
    terminationGracePeriodSeconds: 1,
    volumes: [{ name: 'host', hostPath: { path: '/opt/prometheus' } }],
    containers: [
      {
        ...{ name: 'prometheus', image: 'busybox:stable', command: ['sh', '-c', command] },
        volumeMounts: [{ name: 'host', mountPath: '/host' }],
      },
    ],
  };
  await cluster.kubectl('create namespace monitoring');
  await cluster.apply(...parseAllDocuments(recipe('apiVersion: v1')).map((document) => document.toJS()));
  await cluster.apply({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'prometheus', namespace: 'monitoring' },
    spec,
  });
}

async function targets(): Promise<string[]> {
  const answer = await cluster.read('exec prometheus -n monitoring -- wget -qO- http://127.0.0.1:9090/api/v1/targets');
  const { activeTargets } = JSON.parse(answer).data;
  return activeTargets.map(({ labels, health, lastError }) => `${labels.job} ${health}${lastError}`).sort();
}

slow('a running cluster opens its metrics to its own nodes only, and starts an audit log', async () => {
  await stack.reset({ workloads: true });
  stack.edit((config) => {
    for (const key of ['rancher', 'addons']) delete config[key];
    config.cluster.audit = false;
    config.network.ipv6 = { subnet: '2001:db8:30::/64', gateway: lab.IPV6_GATEWAY };
    config.firewall = { ssh: lab.GATEWAY };
    config.pools.cp.count = config.pools.worker.count = config.rabbitmq.replicas = 1;
  });
  await stack.must('up', '--yes', '--skip-preview');
  expect(await inGuest(WORKER, openPorts(CP_ADDRESSES[0]))).toBe('');

  stack.edit((config) => Object.assign(config.cluster, { audit: true, exposeMetrics: true }));
  const { stages } = await planChecker(stack, cluster, {}).plan();
  expect(stages.flatMap(({ nodes }) => nodes)).toMatchObject([
    { name: 'eksd-prod-cp-01', details: ['audit logging added', 'metrics endpoints added'] },
  ]);
  await stack.up();
  await cluster.kubectl('rollout status daemonset/kube-proxy --namespace kube-system --timeout 90s');
  for (const host of CP_ADDRESSES) {
    expect(await inGuest(WORKER, openPorts(host))).toBe(PORTS.join('\n'));
    expect((await lab.exec(['bash', '-c', openPorts(host)])).stdout).toBe('');
  }
});

slow("Prometheus scrapes every target with the manual's recipe", async () => {
  await runPrometheus();
  const servers = ['apiserver', 'controller-manager', 'proxy', 'proxy', 'scheduler'].map((name) => `kube-${name}`);
  const expected = ['etcd', ...servers, 'rabbitmq'].map((job) => `${job} up`);
  await lab.waitUntil('all are up', 60, async () => `${await targets()}` === `${expected}`).catch(() => undefined);
  expect(await targets()).toEqual(expected);
});

slow('only root can read the audit log, which names who made a Secret but not its data', async () => {
  await cluster.kubectl('create secret generic db --from-literal password=planted-secret');
  expect(await inGuest(CP, `stat --format '%a %U' ${LOG}`)).toBe('600 root');
  const text = await inGuest(CP, `cat ${LOG}`);
  expect(text).not.toMatch(/planted-secret|cGxhbnRlZC1zZWNyZX/);
  const events = text.split('\n').map((line) => JSON.parse(line));
  expect(events.find(({ objectRef }) => objectRef?.name === 'db')).toMatchObject({ user: { username: 'admin' } });
  await stack.destroy();
});
