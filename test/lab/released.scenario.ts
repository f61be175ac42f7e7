// The released commit makes each stack, and today's code takes it over. test/released has the form that needs no lab.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import execa from 'execa';
import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { scratchFolder } from './support/package';
import { clusterInRancher } from './support/rancher';
import { inGuest, leftovers, note, Stack, vms } from './support/stack';

const release = scratchFolder();
beforeAll(() => execa('test/released/checkout.sh', [release]));

const LIST_SERVICES = `
  systemctl show --property UserspaceTimestampMonotonic
  for unit in $(systemctl list-units --type service --state running --plain --no-legend | cut -d' ' -f1); do
    [[ $(systemctl is-enabled "$unit") != enabled ]] || echo "$unit $(systemctl show --value --property InvocationID "$unit")"
  done`;

/** Each line changes if its VM, service or container starts anew. */
async function running(cluster: Cluster, vmIds: number[]) {
  const guests = vmIds.map(async (vmId) =>
    (await inGuest(vmId, LIST_SERVICES)).split('\n').map((line) => `VM ${vmId}: ${line}`),
  );
  const pods = (await cluster.get('pods --all-namespaces')).items.filter(({ status }) => status.phase !== 'Succeeded');
  const containers = pods.flatMap(({ metadata, status }) =>
    (status.containerStatuses ?? [{}]).map(
      ({ ready, containerID }) =>
        `${metadata.name}: ${ready && !metadata.deletionTimestamp ? containerID : 'not ready'}`,
    ),
  );
  return [...(await Promise.all(guests)).flat(), ...containers];
}

/** Rancher, for one, replaces its agent a little after the import. */
async function settled(cluster: Cluster, vmIds: number[]) {
  let lines: string[];
  await lab.waitUntil('every pod is ready and nothing restarts', 300, async () => {
    const earlier = await running(cluster, vmIds);
    await setTimeout(5000);
    lines = await running(cluster, vmIds);
    return isDeepStrictEqual(earlier, lines) && !lines.some((line) => line.endsWith('not ready'));
  });
  return lines;
}

async function expectUndisturbedTakeover(stack: Stack, cluster: Cluster, vmIds: number[], expected: RegExp[]) {
  const asReleased = ['--cwd', release, '--config-file', lab.paths.stackFile(stack.name)];
  const create = () => stack.must('up', '--yes', '--skip-preview', ...asReleased);
  // On a busy machine the release drops the VIP for a moment, which fails a run. Its users would run it again.
  await create().catch(create);
  const [before, outputs, machines] = await Promise.all([settled(cluster, vmIds), stack.outputs(), vms()]);
  expect(before).toEqual(expect.arrayContaining(expected.map((pattern) => expect.stringMatching(pattern))));

  const { stdout } = await lab.exec(['proxmox-eksd', 'plan', '--json', '--stack', stack.name], { reject: false });
  const { errors, stages, dataLoss, resources } = JSON.parse(stdout);
  note(`today's plan: ${resources.map(({ operation, name }) => `${operation} ${name}`).join(', ') || 'no change'}`);
  expect({ errors, stages, dataLoss }).toEqual({ errors: [], stages: [], dataLoss: [] });
  expect(resources.filter(({ operation }) => ['replace', 'delete'].includes(operation))).toEqual([]);

  await stack.up();
  const after = await settled(cluster, vmIds);
  expect(before.filter((line) => !after.includes(line))).toEqual([]);
  expect(await cluster.read('get events --all-namespaces')).not.toContain('NodeNotSchedulable');
  expect([...(await vms()).keys()]).toEqual([...machines.keys()]);
  expect(await stack.outputs()).toMatchObject(outputs);
  return outputs;
}

test('an EKS Distro stack of the release, with all workloads, opens with nothing replaced or restarted', async () => {
  const stack = new Stack('released', 'prod');
  const manifest = join(release, 'operator.yaml');
  const operator = readFileSync('test/released/stacks/operator.yaml', 'utf8');
  writeFileSync(
    manifest,
    operator.replace("'controller:latest'", "'busybox:stable', command: [httpd, -f, -p, '8080']"),
  );
  await stack.reset({ workloads: true });
  stack.edit((config) => {
    config.proxmox.hosts = ['pve-01'];
    // The release doesn't know these keys of today's stack file.
    delete config.proxmox.resourcePool;
    delete config.cluster.audit;
    delete config.cluster.kubeletServingCertificates;
    config.template.vmId = 9850;
    Object.assign(config.pools.cp, { count: 1, firstAddress: '192.168.30.246', firstVmId: 851 });
    Object.assign(config.pools.worker, { count: 1, firstAddress: '192.168.30.247', firstVmId: 852 });
    // The released commit unpacks etcd's archive rightly only in the order that this release has.
    Object.assign(config.cluster, { name: 'released', vip: '192.168.30.245', release: '1-34-9', cni: 'cilium' });
    config.rabbitmq.replicas = 1;
    config.operators = { books: { manifest } };
  });
  const others = await leftovers();

  const expected = [/^VM 851: kubelet/, /^VM 852: containerd/, /^etcd-/, /^rabbitmq-0/, /^cattle-/, /^manager-/];
  const cluster = new Cluster(stack.name, '192.168.30.245');
  const { rancherClusterId } = await expectUndisturbedTakeover(stack, cluster, [851, 852], expected);
  expect(await clusterInRancher(rancherClusterId)).toMatchObject({ state: 'active' });

  const ctl = (args: string) => cluster.read(`exec rabbitmq-0 -n rabbitmq -- rabbitmqctl ${args}`);
  expect(await ctl('list_operator_policies')).toContain('proxmox-eksd-keep-messages');
  // The broker's own limit is 60% of its memory, or 1 GB on a host that is nearly full.
  expect(Number(await ctl('eval rabbit_disk_monitor:get_disk_free_limit().'))).not.toBe(1228 * 2 ** 20);

  const earlier = await cluster.saveKubeconfig();
  const broker = async () => (await cluster.get('pod rabbitmq-0 -n rabbitmq')).status.containerStatuses[0].containerID;
  const container = await broker();
  stack.edit((config) => {
    config.cluster.rotateAdmin = 1;
    config.rabbitmq.definitions = { queues: [{ name: 'invoices' }] };
  });
  await stack.up();
  expect(await ctl('list_queues name --silent')).toBe('invoices');
  expect(await broker()).toBe(container);
  await expect(earlier('get nodes')).rejects.toThrow(/forbidden/);
  expect(await inGuest(851, '/usr/local/bin/kubectl --kubeconfig /etc/kubernetes/admin.conf get nodes')).toContain(
    'released',
  );

  await stack.destroy();
  expect(await leftovers()).toHaveLength(others.length);
});

test('a MicroK8s stack of the release opens with nothing replaced or restarted', async () => {
  const stack = new Stack('released-microk8s', 'microk8s');
  await stack.reset();
  stack.edit((config) => {
    config.proxmox.hosts = ['pve-01'];
    delete config.proxmox.resourcePool;
    config.template.vmId = 9860;
    config.pools = { cp: { ...config.pools.cp, count: 1, firstAddress: '192.168.30.249', firstVmId: 861 } };
    Object.assign(config.cluster, { name: 'released-micro', vip: '192.168.30.248' });
  });
  const others = await leftovers();

  const cluster = new Cluster(stack.name, '192.168.30.248');
  await expectUndisturbedTakeover(
    stack,
    cluster,
    [861],
    [/^VM 861: snap\.microk8s/, /^VM 861: keepalived/, /^coredns/],
  );

  await stack.destroy();
  expect(await leftovers()).toHaveLength(others.length);
});
