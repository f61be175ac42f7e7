import { parse } from 'yaml';
import { MicroK8sCluster } from '../../../../components';
import { nodeFiles } from '../../../../components/clusters/eks-distro/node-files';
import { revisionOf } from '../../../../components/clusters/eks-distro/revision';
import { settingsOfNode } from '../../../../components/clusters/shared/node-kubelet';
import { declare } from '../../../support/program';
import { clusterSettings, plainNode, problemsOf } from '../../../support/stack';
import { manifest, NO_PASSWORDS } from '../eks-distro/fixture';

const CONTROL_PLANE = plainNode('cp', 101, 'control-plane');

function worker(cluster: object, own?: object) {
  const nodes = [CONTROL_PLANE, plainNode('worker', 111, 'worker', { kubelet: own })];
  const all = clusterSettings({ kubelet: cluster, nodes });
  const settings = settingsOfNode(all, all.nodes[1]);
  const files = nodeFiles(settings, manifest, { ...all.nodes[1], controlPlane: false }, NO_PASSWORDS);
  return { files, revision: revisionOf(settings, false, '', NO_PASSWORDS) };
}

test("a node's mappings are merged with the cluster's, and its lists and flags replace them", () => {
  const { files } = worker(
    {
      config: { systemReserved: { cpu: '100m', memory: '1Gi' }, allowedUnsafeSysctls: ['kernel.msg*'], maxPods: 50 },
      extraArgs: { v: 2, 'node-labels': ['a=1', 'b=2'] },
    },
    {
      config: { systemReserved: { memory: '2Gi' }, allowedUnsafeSysctls: ['net.core.*'] },
      extraArgs: { '--node-labels': ['c=3'] },
    },
  );
  expect(parse(files['/etc/proxmox-eksd/kubelet.d/10-stack.conf'])).toMatchObject({
    systemReserved: { cpu: '100m', memory: '2Gi' },
    allowedUnsafeSysctls: ['net.core.*'],
    maxPods: 50,
  });
  expect(files['/etc/systemd/system/kubelet.service']).toContain('111" "--v=2" "--node-labels=c=3"\n');
});

test('a node rolls only if what its kubelet gets is different', () => {
  const pods = { config: { maxPods: 50 } };
  expect(worker({}, {})).toEqual(worker({}));
  expect(worker({}, pods)).toEqual(worker(pods));
  expect(worker({ config: { maxPods: 60 } }, pods)).toEqual(worker(pods));
  expect(worker({}, pods).revision).not.toBe(worker({}).revision);
});

test('a mistake that several nodes share is reported at the first of them', () => {
  const workers = [111, 112].map((host) =>
    plainNode(`w${host}`, host, 'worker', { kubelet: { config: { maxPod: 9 } } }),
  );
  expect(problemsOf(() => clusterSettings({ nodes: [CONTROL_PLANE, ...workers] }))).toEqual([
    expect.stringMatching(/^nodes\[1].kubelet.config.maxPod: /),
  ]);
});

test("on MicroK8s, a node's flags reach that node alone, and change its revision", async () => {
  const nodes = [
    CONTROL_PLANE,
    plainNode('plain', 111),
    plainNode('dense', 112, 'worker', { kubelet: { extraArgs: { 'max-pods': 200 } } }),
  ];
  const args = { channel: '1.36/stable', vip: '192.168.30.100', kubelet: { extraArgs: { v: '2' } }, nodes };
  const declared = await declare(() => new MicroK8sCluster('cluster', args));
  const [plain, dense] = ['plain', 'dense'].map((id) => declared.get(`Join cluster-${id}`).inputs.values.value);
  expect(plain.BLOCK_TEXTS[0]).toMatch(/\n--v=2$/);
  expect(dense.BLOCK_TEXTS[0]).toMatch(/\n--v=2\n--max-pods=200$/);
  expect(dense.REVISION).not.toBe(plain.REVISION);
});
