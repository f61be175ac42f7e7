// The versions that a stack file gets by default, pulled as most sites do: with no password, and at a limited rate.
import * as lab from '../../lab';
import { Cluster, etcdctl, etcdMembers } from './support/cluster';
import { inGuest, leftovers, note, slow, Stack } from './support/stack';

const stack = new Stack('prod');
const cluster = new Cluster('prod', '192.168.30.100');
const named = (pool: string, count: number) => Array.from({ length: count }, (_, i) => `${pool}-0${i + 1}`);

async function create(release: string, controlPlanes: number, workers: number) {
  await lab.up({ releases: [release] });
  await stack.reset();
  stack.edit((config) => {
    config.cluster.release = release;
    config.pools.cp.count = controlPlanes;
    config.pools.worker.count = workers;
    const url = `https://${lab.PUBLIC_REGISTRY}`;
    config.mirrors.registries = { 'public.ecr.aws': { url }, 'docker.io': { url } };
    delete config.registryPasswords;
  });
  await stack.up();
}

async function expectDefaultVersions(controlPlanes: number, workers: number) {
  await cluster.expectNodes('eksd-prod', [...named('cp', controlPlanes), ...named('worker', workers)]);
  for (const { status } of Object.values(await cluster.nodes())) {
    expect(status.nodeInfo.kubeletVersion).toMatch(/^v1\.36\.\d+-eks-/);
    expect(status.nodeInfo.containerRuntimeVersion).toBe('containerd://2.3.4');
  }
  expect(await inGuest(411, '/usr/local/bin/runc --version')).toMatch(/^runc version 1\.4\./);
  expect(await etcdMembers(401)).toEqual(named('eksd-prod-cp', controlPlanes));
  const members = JSON.parse(await etcdctl(401, 'endpoint status --cluster --write-out json'));
  for (const { Status } of members) expect(Status).toMatchObject({ version: '3.6.14', storageVersion: '3.6.0' });

  await lab.waitUntil('every system pod is of release 1-36-7, and runs', 300, async () => {
    const { items } = await cluster.get('pods --namespace kube-system');
    return items.every(
      ({ spec, status }) => spec.containers[0].image.endsWith('-1-36-7') && status.phase === 'Running',
    );
  });
  // The API server needs an RBAC rule for this that earlier releases don't have.
  expect(await cluster.read('logs --namespace kube-system --tail 1 etcd-eksd-prod-cp-01')).not.toBe('');
}

describe('3 + 3 nodes on release 1-36-7', () => {
  slow('turn Ready on the default versions, and the second preview is empty', async () => {
    await create('1-36-7', 3, 3);
    await expectDefaultVersions(3, 3);
    expect(await inGuest(401, 'ls /usr/local/bin /opt/cni/bin')).not.toMatch(/LICENSE|ATTRIBUTION|^v3$/m);
    expect(await inGuest(401, 'journalctl --unit containerd')).toContain('429 Too Many Requests');
  });

  slow('go back to a snapshot', async () => {
    await cluster.kubectl('create secret generic earlier --from-literal key=value');
    const snapshot = await inGuest(
      401,
      'systemctl start proxmox-eksd-snapshot; ls /var/lib/proxmox-eksd/snapshots | tail -n 1',
    );
    await cluster.kubectl('create secret generic later');

    stack.edit((config) => (config.cluster.restore = { node: snapshot }));
    await stack.up();
    await expectDefaultVersions(3, 3);
    expect(await cluster.kubectl('get secrets --output name')).toBe('secret/earlier');
    expect((await cluster.get('secret earlier')).data.key).toBe(btoa('value'));
  });
});

describe.each([1, 3])('an upgrade from 1-35, across the minor version of etcd, of %i control planes', (count) => {
  slow('leaves a cluster that works after a bad flag, goes on once that is mended, and loses no write', async () => {
    await create('1-35-9', count, 1);
    expect(await etcdctl(401, 'endpoint status')).toContain(' 3.5.21,');

    const report = await cluster.probed(async () => {
      stack.edit(({ cluster: settings }) => {
        settings.release = '1-36-7';
        settings.apiServer = { extraArgs: { 'egress-selector-config-file': '/etc/kubernetes/pki/missing.yaml' } };
      });
      const output = await stack.failedUp();
      expect(output).toMatch(/missing.yaml: no such file[^]*the pods are back on their earlier settings/);
      expect(await etcdctl(401, 'endpoint status')).toContain(' 3.6.14,');
      await etcdctl(401, 'endpoint health --cluster');
      await cluster.kubectl('--server https://192.168.30.101:6443 create configmap after-the-failure');

      stack.edit((config) => delete config.cluster.apiServer);
      await stack.up();
    });
    note(`${report.acknowledged} writes; longest API gap ${report.apiGap} s`);
    expect(report.mostOut).toBeLessThanOrEqual(1);
    await expectDefaultVersions(count, 1);
    expect(await inGuest(401, 'ls /var/lib/proxmox-eksd/snapshots')).toContain('before-v1.36.3-eks-1-36-7.db');
  });
});

slow('destroy leaves nothing', async () => {
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
});
