import { parse } from 'yaml';
import { nodeFiles } from '../../../../components/clusters/eks-distro/node-files';
import { revisionOf } from '../../../../components/clusters/eks-distro/revision';
import { settingsOfNode } from '../../../../components/clusters/shared/node-kubelet';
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
