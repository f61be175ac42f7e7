import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { killUpWhen } from './support/killed-run';
import { inGuest, leftovers, slow, Stack } from './support/stack';

const stack = new Stack('dev');
const cluster = new Cluster('dev', '192.168.30.50');

const MISSING_IMAGE = { image: { override: 'docker.io/library/busybox:missing' } };
const setValues = (values?: object) => stack.edit((config) => (config.cluster.cilium.values = values));

// From a control plane, as the stack has no kubeconfig until its first run has ended.
const revisions = async () =>
  inGuest(
    301,
    `/usr/local/bin/kubectl --kubeconfig /etc/kubernetes/admin.conf get secrets --namespace kube-system \\
      --selector owner=helm --output jsonpath='{.items[*].metadata.labels.status}'`,
  );

slow("a run that is killed as Helm installs Cilium recovers, and waits for the operator's CRDs", async () => {
  await stack.reset();
  stack.edit((config) => {
    Object.assign(config.cluster, { cni: 'cilium', cilium: { loadBalancer: ['192.168.30.200-192.168.30.210'] } });
    config.firewall = { ssh: lab.GATEWAY };
  });
  setValues(MISSING_IMAGE);
  await killUpWhen(stack, 'Helm installs', async () => (await revisions()) === 'pending-install');

  setValues();
  await stack.up();
  expect(await revisions()).toBe('deployed');
  await cluster.expectNodes('eksd-dev', ['cp-01', 'worker-01']);
  const pool = await cluster.get('ciliumloadbalancerippools proxmox-eksd');
  expect(pool.spec.blocks).toEqual([{ start: '192.168.30.200', stop: '192.168.30.210' }]);
});

slow("the firewall admits a packet that is addressed to a pod, as Cilium's NodePorts send them on", async () => {
  const [{ status }] = (await cluster.get('pods --namespace kube-system --selector k8s-app=kube-dns')).items;
  const curl = ['curl', '--silent', '--max-time', '5', '--interface', lab.GATEWAY] as const;
  await lab.exec(['ip', 'route', 'add', status.podIP, 'via', status.hostIP]);
  try {
    expect((await lab.exec([...curl, `http://${status.podIP}:8080/health`])).stdout).toBe('OK');
  } finally {
    await lab.exec(['ip', 'route', 'delete', status.podIP]);
  }
  await expect(lab.exec([...curl, `http://${status.hostIP}:10250`])).rejects.toMatchObject({ exitCode: 28 });
});

slow('a run that is killed as Helm upgrades Cilium can be undone', async () => {
  setValues(MISSING_IMAGE);
  await killUpWhen(stack, 'the agents have the missing image', async () =>
    (await cluster.kubectl('get daemonset cilium --namespace kube-system --output yaml')).includes('busybox:missing'),
  );
  expect(await revisions()).toBe('deployed pending-upgrade');

  setValues();
  expect(await stack.plan()).toContainEqual(expect.stringMatching(/^update Release .*-cilium$/));
  await stack.up();
  // The killed run's plugin may outlive it, and record the end of its own revision.
  expect(await revisions()).toMatch(/^superseded (superseded|deployed) deployed$/);
  expect(await cluster.read('get daemonset cilium --namespace kube-system --output yaml')).not.toContain(':missing');
  await cluster.kubectl('rollout status daemonset/cilium --namespace kube-system --timeout 120s');
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
});
