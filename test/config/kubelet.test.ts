import { checkStack } from '../../config';
import { example, problemsOf } from '../support/stack';

/** The problems of the example stack, whose workers have 2 cores and 4 GiB, with these settings. */
function refusals(own: object, cluster: object = {}) {
  const stack = example('dev');
  const { name, vip, release } = stack.cluster;
  stack.cluster = { name, vip, ...(!('channel' in cluster) && { release }), ...cluster };
  Object.assign(stack.pools.cp, { cores: 8, memory: '16GiB' });
  Object.assign(stack.pools.worker, { cores: 2, memory: '4GiB', kubelet: own });
  return problemsOf(() => checkStack('the stack', stack));
}

const config = (fields: object) => ({ kubelet: { config: fields } });

test.each([
  [{ config: { maxPod: 200 } }, {}, /^pools.worker.kubelet.config.maxPod: .*use "maxPods"/],
  [{ extraArgs: { 'max-pods': 'many' } }, {}, /^pools.worker.kubelet.extraArgs.max-pods: /],
  [{ extraArgs: { 'node-ip': '192.168.30.9' } }, {}, /^pools.worker.kubelet.extraArgs.node-ip: is set from/],
  [{ config: { cpuManagerPolicy: 'static' } }, {}, /^pools.worker.kubelet.config.cpuManagerPolicy: static needs CPUs/],
  [
    { config: { imageGCLowThresholdPercent: 75 } },
    config({ imageGCHighThresholdPercent: 70, imageGCLowThresholdPercent: 60 }),
    /^pools.worker.kubelet.config.imageGCLowThresholdPercent: .* less than imageGCHighThresholdPercent \(70\)/,
  ],
  [{ config: { maxPods: 50 } }, config({ podsPerCore: 'two' }), /^cluster.kubelet.config.podsPerCore: /],
  [
    { config: { maxPods: 200 } },
    { kubelet: { extraArgs: { 'max-pods': 50 } } },
    /^pools.worker.kubelet.config.maxPods: has no effect, since the cluster's kubelet.extraArgs.max-pods wins/,
  ],
  [{ config: { maxPods: 254 } }, {}, /^pools.worker.kubelet.config.maxPods: is more than the 253 pod addresses/],
  [
    { extraArgs: { 'max-pods': 200 } },
    { cni: 'routed', podSubnet: '10.244.0.0/17' },
    /^pools.worker.kubelet.extraArgs.max-pods: is more than the 125 pod addresses/,
  ],
  [
    { config: { systemReserved: { memory: '3Gi' }, evictionHard: { 'memory.available': '10%' } } },
    config({ kubeReserved: { memory: '700Mi' } }),
    /^pools.worker.kubelet.config.systemReserved: .* 4182MiB in all, and a VM of the pool worker has 4096MiB/,
  ],
  [{}, config({ kubeReserved: { memory: '5G' } }), /^cluster.kubelet.config.kubeReserved: .* reserves 4768MiB in all/],
  [{ config: { systemReserved: { 'ephemeral-storage': '1Ti' } } }, {}, /^pools.worker.* reserves 1024GiB .* has 20GiB/],
  [{ extraArgs: { 'kube-reserved': 'cpu=2500m' } }, {}, /^pools.worker.kubelet.extraArgs.kube-reserved: .* 2.5 cores/],
  [{ config: { systemReserved: { cpu: '100' } } }, {}, /^pools.worker.kubelet.config.systemReserved: .* 100 cores/],
  [{ config: { reservedSystemCPUs: '0,2' } }, {}, /^pools.worker.kubelet.config.reservedSystemCPUs: .* need 3 cores/],
])("a pool's %j over %j is refused once", (own, cluster, message) => {
  expect(refusals(own, cluster)).toEqual([expect.stringMatching(message)]);
});

test.each([
  [{ config: { cpuManagerPolicy: 'static' } }, config({ kubeReserved: { cpu: '500m' } })],
  [{ config: { kubeReserved: { memory: '512Mi' } } }, config({ kubeReserved: { memory: '5Gi' } })],
  [{ config: { evictionHard: { 'memory.available': '100%' } } }, {}],
  [{ config: { maxPods: 253 } }, {}],
  [{ config: { maxPods: 500 } }, { controllerManager: { extraArgs: { 'node-cidr-mask-size': 23 } } }],
  [{ config: { maxPods: 500 } }, { cni: 'none' }],
  [{ config: { podsPerCore: 10 } }, config({ maxPods: 300 })],
  [{ extraArgs: { 'max-pods': 200 } }, { kubelet: { extraArgs: { 'max-pods': 50 } } }],
])("a pool's %j over %j is accepted", (own, cluster) => {
  expect(refusals(own, cluster)).toEqual([]);
});

test("MicroK8s takes a pool's flags by its own rules, and refuses its config", () => {
  const microK8s = { distribution: 'microk8s', channel: '1.34/stable' };
  expect(refusals({ extraArgs: { 'max-pods': 200 } }, microK8s)).toEqual([]);
  expect(refusals({ config: { maxPods: 200 }, extraArgs: { 'cluster-dns': '10.0.0.1' } }, microK8s)).toEqual([
    expect.stringMatching(/^pools.worker.kubelet.config: is only for distribution eks-distro/),
    expect.stringMatching(/^pools.worker.kubelet.extraArgs.cluster-dns: is set from/),
  ]);
});

test.each([
  [{ config: { serverTLSBootstrap: false } }, 'config.serverTLSBootstrap'],
  [{ extraArgs: { 'rotate-server-certificates': false } }, 'extraArgs.rotate-server-certificates'],
  [{ config: { tlsCertFile: '/etc/ssl/kubelet.crt' } }, 'config.tlsCertFile'],
  [{ config: { featureGates: { RotateKubeletServerCertificate: false } } }, 'config.featureGates'],
])('%j is refused only beside serving certificates, in the cluster or in a pool', (kubelet, path) => {
  const on = { kubeletServingCertificates: true };
  const refusal = (owner: string) => [expect.stringMatching(`^${owner}.kubelet.${path}: .*keeps the kubelet from`)];
  expect(refusals({}, { ...on, kubelet })).toEqual(refusal('cluster'));
  expect(refusals(kubelet, on)).toEqual(refusal('pools.worker'));
  expect(refusals(kubelet, { kubelet })).toEqual([]);
});

test('a stack that already sets serverTLSBootstrap stays valid, with serving certificates or without', () => {
  for (const kubeletServingCertificates of [true, false]) {
    expect(refusals({}, { kubeletServingCertificates, ...config({ serverTLSBootstrap: true }) })).toEqual([]);
  }
});
