import * as eksd from '../../../../components';
import { ciliumStepRule, containerdRule, deployedVersions } from '../../../../components/clusters/eks-distro/versions';
import { SavedStack } from '../../../../lib/pulumi/saved-stack';
import { stateOf } from '../../../lib/kubernetes/state';
import { declare } from '../../../support/program';
import { clusterArgs } from '../../../support/stack';

const run = (args: object, before = new Map()) =>
  declare(() => new eksd.EksDistroCluster('own', clusterArgs(args)), stateOf(before));

function versionsIn(declared) {
  const { containerd, runc } = [...declared.values()].find(({ urn }) => urn.endsWith('proxmox-eksd:Release::own'))
    .inputs.versions;
  return [containerd, runc, declared.get('Release own-cilium').inputs.version];
}

test('a cluster keeps the versions that it first got, until one is set', async () => {
  // As if these had been the defaults when the stack was made.
  const first = await run({ containerd: { version: '2.2.1', runcVersion: '1.3.0' }, cilium: { version: '1.19.2' } });
  const second = await run({}, first);
  expect(versionsIn(second)).toEqual(['2.2.1', '1.3.0', '1.19.2']);
  expect(second.get('Drain own-cp').inputs.revision).toEqual(first.get('Drain own-cp').inputs.revision);
  expect(versionsIn(await run({ containerd: { version: '2.3.0' } }, second))).toEqual(['2.3.0', '1.3.0', '1.19.2']);
  expect(versionsIn(await run({}))).toEqual(['2.3.4', '1.4.3', '1.20.0']);
});

test('a stack in format 1 has its versions in the steps that install them', () => {
  const saved = (type: string, name: string, outputs: object) => ({ urn: `a::b::${type}::${name}`, type, outputs });
  const state = new SavedStack([
    saved('pulumi-nodejs:dynamic/proxmox-eksd:Ready', 'own', {}),
    saved('pulumi-nodejs:dynamic/proxmox-eksd:Release', 'own', { versions: { containerd: '2.2.1', runc: '1.3.0' } }),
    saved('kubernetes:helm.sh/v3:Release', 'own-cilium', { version: '1.19.2' }),
  ]);
  expect(deployedVersions(state, 'own')).toEqual({ containerd: '2.2.1', runc: '1.3.0', cilium: '1.19.2' });
});

test('a kept containerd must suit a new release, and Cilium skips no minor version', () => {
  expect([...containerdRule(36, '1.7.28')]).toHaveLength(1);
  expect([...ciliumStepRule('1.19.6', '1.20.3')]).toEqual([]);
  expect([...ciliumStepRule('1.19.6', '1.21.0')][0].message).toContain('go to 1.20 first');
});
