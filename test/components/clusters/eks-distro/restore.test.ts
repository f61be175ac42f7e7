import * as pulumi from '@pulumi/pulumi';
import { refuseDroppedRestore, restoreStart } from '../../../../components/clusters/eks-distro/restore-guards';
import { adminGrant, adminRevocation } from '../../../../components/clusters/shared/steps/admin-access';
import { ADDRESSES, type FakeCluster, useFakeCluster } from '../../../support/fake-cluster';
import { declare } from '../../../support/program';
import { startSshServer } from '../../../support/ssh-server';

const fake = useFakeCluster();
let cluster: FakeCluster;
beforeEach(() => void (cluster = fake.current));

test('a restore is refused in the preview and again before the first halt while a control plane is down', async () => {
  const { login, close } = await startSshServer(() => '');
  const logins = {
    'cp-1': login,
    'cp-2': pulumi.runtime.unknownValue as any,
    'cp-3': { ...login, host: ADDRESSES[2] },
  };
  const refusal = expect.stringMatching(/cp-3 doesn't answer .* Nothing was stopped/);
  expect(await restoreStart.check({ logins, source: {} }, undefined)).toEqual([refusal]);
  await expect(restoreStart.create({ logins, source: {} })).rejects.toThrow("cp-3 doesn't answer");
  await restoreStart.create({ logins: { 'cp-1': login }, source: {} });
  close();
});

describe('removing a restore from the stack file', () => {
  const nodes = ADDRESSES.map((address, i) => ({
    id: `cp-${i + 1}`,
    name: `cp-${i + 1}`,
    address,
    role: 'control-plane',
  }));
  const urn = (kind: string, name: string) =>
    `urn:pulumi:test::proxmox-eksd::pulumi-nodejs:dynamic/proxmox-eksd:${kind}::${name}`;

  async function drop(restoredNodes: number, restore?: object, invariants: object = { restore: '0a1b2c3d' }) {
    const saved = Object.fromEntries([
      [urn('Charter', 'cluster'), { outputs: invariants }],
      [urn('RestoreStart', 'cluster-restore-0a1b2c3d'), { outputs: { source: { node: 'a.db' } } }],
      ...nodes.map(({ id }, i) => [
        urn('Node', `cluster-${id}`),
        { outputs: i < restoredNodes ? { restore: '0a1b2c3d' } : {} },
      ]),
    ]);
    let refusal: Promise<string>;
    await declare(() => {
      const check = refuseDroppedRestore('cluster', { nodes, restore } as any, pulumi.output(cluster.context()));
      refusal = check.then(
        () => '',
        ({ message }) => message,
      );
    }, saved);
    return refusal;
  }

  test('is refused while a control plane has not come back, and the error gives both remedies', async () => {
    cluster.down.add(ADDRESSES[2]);
    expect(await drop(2)).toMatch(/Set it back to {"node":"a.db"}.*{"node":"before-restore-0a1b2c3d.db"}/);
    expect(await drop(2, { node: 'another.db' })).toBe('');
    expect(await drop(3)).toBe('');
  });

  test('is not checked again after a run that allowed it was killed', async () => {
    cluster.down.add(ADDRESSES[2]);
    expect(await drop(0)).toContain('is not finished');
    expect(await drop(0, undefined, {})).toBe('');
  });

  test('is allowed if the cluster is up, whatever the state says', async () => {
    expect(await drop(0)).toBe('');
    cluster.objects.delete('/api/v1/nodes/cp-2');
    expect(await drop(0)).toContain('is not finished');
  });
});

test("a rotation binds the new kubeconfig first, then unbinds earlier ones, and keeps kubeadm's users", async () => {
  const bindings = '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings';
  cluster.objects.set(`${bindings}/kubeadm:cluster-admins`, {
    subjects: [{ kind: 'Group', name: 'kubeadm:cluster-admins' }],
  });
  const admitted = () => [...cluster.objects.values()].flatMap(({ subjects = [] }) => subjects.map(({ name }) => name));
  const inputs = (key: string) => ({
    context: cluster.context(),
    group: `proxmox-eksd:admins:${key}`,
    isRotated: true,
  });
  for (const key of ['old', 'new']) await adminGrant.create(inputs(key));
  expect(admitted()).toEqual(['kubeadm:cluster-admins', 'proxmox-eksd:admins:old', 'proxmox-eksd:admins:new']);
  await adminRevocation.create(inputs('new'));
  expect(admitted()).toEqual(['kubernetes-admin', 'kube-apiserver-kubelet-client', 'proxmox-eksd:admins:new']);
});

test('a restore deletes the role bindings of `access` that its snapshot had, and its removal does not', async () => {
  const path = '/apis/rbac.authorization.k8s.io/v1/namespaces/shop/rolebindings/ops';
  cluster.objects.set(path, { metadata: { name: 'ops', namespace: 'shop', labels: { 'proxmox-eksd/access': 'a' } } });
  const plain = { context: cluster.context(), group: 'proxmox-eksd:admins:a' };
  await adminGrant.update({ ...plain, restore: 'id' }, plain, '');
  expect(cluster.objects.has(path)).toBe(true);
  await adminGrant.update(plain, { ...plain, restore: 'id' }, '');
  expect(cluster.objects.has(path)).toBe(false);
});
