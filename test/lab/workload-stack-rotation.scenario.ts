// One stack rotates its cluster's CA, while Rancher's import and the workloads belong to another.
import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { rancher } from './support/rancher';
import { slow, Stack } from './support/stack';

const site = new Stack('keys-site', 'dev');
const stack = new Stack('keys-apps', 'site-rabbitmq');
const cluster = new Cluster(site.name, '192.168.30.140');
const UP = ['up', '--yes', '--skip-preview'];

const brokers = async () => (await cluster.get('pods,pvc --namespace rabbitmq')).items.map((one) => one.metadata.uid);

slow('Rancher reaches the cluster again by itself, and the workload stack replaces and restarts nothing', async () => {
  await site.reset();
  site.edit((config) => {
    config.template.vmId = 9040;
    config.pools = { cp: { ...config.pools.cp, firstAddress: '192.168.30.141', firstVmId: 641 } };
    Object.assign(config.cluster, { name: 'keys', vip: cluster.vip });
  });
  await site.must(...UP);
  await stack.reset({ workloads: true });
  stack.edit((config) => {
    config.clusterStack = `organization/proxmox-eksd/${site.name}`;
    config.rancher = { url: lab.RANCHER_URL, caFile: lab.paths.caFile, name: 'keys' };
    config.rabbitmq.replicas = 1;
  });
  await stack.must(...UP);
  const { rancherClusterId } = await stack.outputs();

  site.edit((config) => (config.cluster.rotateCa = 1));
  await site.must(...UP);
  await lab.waitUntil('Rancher gets an answer from the cluster', 60, async () => {
    const answer = await rancher('GET', `/k8s/clusters/${rancherClusterId}/api`).catch(() => undefined);
    return answer?.kind === 'APIVersions';
  });

  const before = await brokers();
  expect(before).toHaveLength(2);
  const output = await stack.must(...UP, '--refresh');
  expect(output).not.toMatch(/\d+ (replaced|deleted|created)/);
  expect(await brokers()).toEqual(before);
  await stack.must('preview', '--refresh', '--expect-no-changes');

  await stack.destroy();
  await site.destroy();
});
