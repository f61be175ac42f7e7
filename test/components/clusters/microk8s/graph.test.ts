import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as pulumi from '@pulumi/pulumi';
import { MicroK8sCluster } from '../../../../components';
import { readArgs } from '../../../../components/clusters/microk8s/args';
import { revisionOf } from '../../../../components/clusters/microk8s/revision';
import { SCRIPTS } from '../../../../components/clusters/microk8s/scripts';
import { refuseDistributionChange } from '../../../../components/clusters/shared/steps/invariants';
import { scriptText } from '../../../../lib/ssh/script';
import { ancestors, declare } from '../../../support/program';
import { plainNode } from '../../../support/stack';

const args = (more = {}): any => ({
  channel: '1.36/stable',
  vip: '192.168.30.100',
  nodes: [plainNode('cp', 101, 'control-plane'), plainNode('worker', 111, 'worker', { incarnation: 'a', zone: 'z' })],
  ...more,
});

test('the URNs and the revision are pinned, and inputs that hold a secret are marked secret', async () => {
  const declared = await declare(() => new MicroK8sCluster('cluster', args()));
  expect([...declared.values()].map(({ urn }) => urn.split('::').slice(2).join('::')).sort()).toMatchSnapshot();
  const passwords = { registries: {}, proxy: '' };
  expect([true, false].map((role) => revisionOf(readArgs('cluster', args()), role, passwords))).toMatchSnapshot();
  expect(declared.get('Join cluster-worker').secretInputs.sort()).toEqual(['context', 'login', 'values']);
  expect(JSON.stringify(declared.get('Join cluster-worker').inputs.values)).not.toMatch(/key of|secretbox/);
  expect(declared.get('Node cluster-worker').inputs.labels).toMatchObject({ 'topology.kubernetes.io/zone': 'z' });
  // If the anchor waited for a node's script, the rebuilds of two control planes would wait for each other.
  expect([...ancestors(declared, 'Cluster cluster')].filter((label) => label.startsWith('Command'))).toEqual([]);
});

test('a running cluster keeps its distribution, under any name, and other clusters may have another', async () => {
  const savedCluster = (component: string, name: string, address: string) => ({
    [`urn:pulumi:test::project::proxmox-eksd:index:${component}$pulumi-nodejs:dynamic/proxmox-eksd:Charter::${name}`]: {
      outputs: { fixed: { name }, nodes: { cp: { address } } },
    },
    other: { outputs: {} },
  });
  const verdict = async (saved: object, wanted: any) => {
    let result: Promise<unknown>;
    const attempt = () => refuseDistributionChange(readArgs('cluster', args()), wanted).catch((error) => error.message);
    await declare(() => pulumi.output((result = attempt())), saved);
    return result;
  };
  expect(await verdict(savedCluster('EksDistroCluster', 'cluster', '10.0.0.1'), 'microk8s')).toMatch(
    /can't change from eks-distro to microk8s/,
  );
  const micro = savedCluster('MicroK8sCluster', 'former', '192.168.30.101');
  expect(await verdict(micro, 'eks-distro')).toMatch(/can't change from microk8s to eks-distro/);
  expect(await verdict(micro, 'microk8s')).toBeUndefined();
  expect(await verdict(savedCluster('EksDistroCluster', 'other', '10.0.0.1'), 'microk8s')).toBeUndefined();
});

test('every script parses as it is sent', () => {
  execFileSync('bash', ['-n'], {
    input: Object.values(SCRIPTS)
      .map((script) => scriptText(script, {}))
      .join(''),
  });
});

test("our flags replace MicroK8s's own, applying them twice changes nothing, and removing them restores the file", () => {
  const folder = mkdtempSync(join(tmpdir(), 'flags-'));
  const file = join(folder, 'flags');
  const library = readFileSync('components/clusters/microk8s/scripts/settings.sh', 'utf8');
  const apply = (block: string) => {
    const env = {
      PATH: process.env.PATH,
      ADDRESS: 'a',
      CONTROL_PLANE: 'true',
      HOLDS_VIP: 'true',
      REVISION: 'r',
      DATA: folder,
    };
    writeFileSync(
      file,
      execFileSync('bash', ['--norc', '-euc', `${library}\nwith_block "$@"`, '-', file, block], { env }),
    );
    return readFileSync(file, 'utf8');
  };
  const original = '--event-ttl=5m\n--event=*\n--bind 0.0.0.0\n';
  writeFileSync(file, original);
  const once = apply('--event-ttl=1h\n--bind=$(x)&\\');
  expect(once.match(/^--.*/gm)).toEqual(['--event=*', '--event-ttl=1h', '--bind=$(x)&\\']);
  expect(apply('--event-ttl=1h\n--bind=$(x)&\\')).toBe(once);
  expect(apply('')).toBe(original);
  rmSync(folder, { recursive: true });
});
