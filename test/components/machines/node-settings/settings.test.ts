import fc from 'fast-check';
import * as eksd from '../../../../components';
import { SCRIPTS as EKS_DISTRO } from '../../../../components/clusters/eks-distro/scripts';
import { SCRIPTS as MICROK8S } from '../../../../components/clusters/microk8s/scripts';
import { aptPackagesOf } from '../../../../components/clusters/shared/packages';
import { neededPackages } from '../../../../components/machines/node-settings/cluster-needs';
import { readSysctls } from '../../../../components/machines/node-settings/sysctls';
import { wantedOf } from '../../../../components/machines/node-settings/wanted';
import { checkStack } from '../../../../config';
import { ancestors, declare } from '../../../support/program';
import { clusterArgs, example, plainNode, problemsOf, PROPERTY } from '../../../support/stack';

function stackWith(settings: object, cluster = {}, network = {}) {
  const stack = example('dev');
  Object.assign(stack.pools.worker, settings);
  Object.assign(stack.network, network);
  return checkStack('test', { ...stack, cluster: { ...stack.cluster, ...cluster } });
}
const wanted = (settings: object) => wantedOf(stackWith(settings).clusterStage.parsed.pools.worker);
const problems = (...args: Parameters<typeof stackWith>) =>
  problemsOf(() => stackWith(...args)).map((text) => text.replace('pools.worker.', ''));

describe('as people type them', () => {
  test('packages and modules', () => {
    expect(wanted({ packages: 'NFS-common, g++ = 4:12.*, nfs-common', kernelModules: 'nvme-tcp.ko dm_crypt' })).toEqual(
      {
        packages: ['g++=4:12.*', 'nfs-common'],
        kernelModules: ['dm_crypt', 'nvme_tcp'],
        sysctls: {},
      },
    );
  });

  test.each([
    [{ vm: { max_map_count: 262144 } }, 'vm.max_map_count', '262144'],
    [{ '/proc/sys/vm/swappiness': 0 }, 'vm.swappiness', '0'],
    [{ 'net/ipv4/conf/eth0.100/rp_filter': true }, 'net.ipv4.conf.eth0/100.rp_filter', '1'],
    [{ 'net.bridge.bridge-nf-call-iptables': '1' }, 'net.bridge.bridge-nf-call-iptables', '1'],
    [{ 'net.ipv4.tcp_rmem': ' 4096\t87380  6291456' }, 'net.ipv4.tcp_rmem', '4096 87380 6291456'],
    [{ 'net.ipv4.tcp_rmem': [4096, 87380, 6291456] }, 'net.ipv4.tcp_rmem', '4096 87380 6291456'],
    [{ 'kernel.shmmax': '18446744073692774399' }, 'kernel.shmmax', '18446744073692774399'],
    [{ 'kernel.core_pattern': '|/bin/x  %p' }, 'kernel.core_pattern', '|/bin/x  %p'],
  ])('the sysctls %j', (sysctls, key, value) => {
    expect(wanted({ sysctls }).sysctls).toEqual({ [key]: value });
  });

  test('no sysctl leads out of /proc/sys, or spans two lines', () => {
    const text = fc.string({ unit: fc.constantFrom('net', 'a', '.', '/', '-', ' ', '\n', '1') });
    const isSafe = (name: string, typed: string) => {
      const [{ key = 'a', value = '' }] = readSysctls({ [name]: typed });
      return key.split('.').every((part) => /^\w\S*$/.test(part)) && !value.includes('\n');
    };
    fc.assert(fc.property(text, text, isSafe), PROPERTY);
  });
});

test('every problem is listed at once', () => {
  const settings = {
    packages: ['docker.io', 'jq', 'jq=1.7', 'ufw'],
    kernelModules: ['nf_conntrack hashsize=1'],
    sysctls: {
      ...{ swappiness: 1, 'vm.swappiness=1': null, 'kernel.shmall': 2 ** 60, 'fs.file-max': '', 'fs.a': 1.5 },
      ...{ 'fs/a': 1, 'net.ipv4.ip_forward': false, 'vm.overcommit_memory': 2, 'kernel.panic': 10 },
    },
  };
  expect(problems(settings).map((text) => text.replace(/[;,].*/, ''))).toEqual([
    'kernelModules[0]: is "nf_conntrack hashsize=1"',
    "packages[0]: docker.io would compete with the cluster's own container runtime",
    'packages[2]: is jq=1.7',
    "packages[3]: ufw would drop the cluster's traffic",
    "sysctls.swappiness: is not a sysctl's whole name",
    "sysctls.vm.swappiness=1: is not a sysctl's whole name",
    'sysctls.kernel.shmall: is too large to be read exactly as a number',
    'sysctls.fs.file-max: has no value',
    'sysctls.fs.a: must be a whole number',
    'sysctls.fs/a: repeats "fs.a"',
    'sysctls.net.ipv4.ip_forward: must be 1 for the pod network',
    'sysctls.vm.overcommit_memory: must be 1 for the kubelet',
  ]);
});

test.each(['curl-', '--purge', 'linux-modules-extra-$(uname -r)', './local.deb'])(
  'the package %s is refused',
  (name) => {
    expect(problems({ packages: [name] })).toEqual([expect.stringContaining('as NAME or NAME=VERSION')]);
  },
);

test('IPv6 may be turned off, unless the cluster is dual stack', () => {
  const settings = { sysctls: { 'net.ipv6.conf.all.disable_ipv6': 1 } };
  const ipv6 = { subnet: '2001:db8:30::/64', gateway: 'fe80::1' };
  expect(problems(settings)).toEqual([]);
  expect(problems(settings, {}, { ipv6 })).toEqual([expect.stringContaining('must be 0 for a dual-stack')]);
});

test("a sysctl is refused where the cluster's own pods would overwrite it", () => {
  const settings = { sysctls: { 'net.netfilter.nf_conntrack_max': 1e6, 'net.ipv4.conf.all.rp_filter': 1 } };
  expect(problems(settings)).toEqual([expect.stringMatching(/kube-proxy.*config.conntrack.maxPerCore to 0$/)]);
  expect(problems(settings, { kubeProxy: { config: { conntrack: { maxPerCore: 0 } } } })).toEqual([]);
  expect(problems(settings, { cni: 'cilium' })).toEqual([expect.stringContaining('rp_filter: must be 0 for Cilium')]);
  expect(problems(settings, { distribution: 'microk8s' })).toContainEqual(expect.stringMatching(/starts; remove it$/));
});

test('no package that a distribution installs is ever removed', () => {
  const installed = [EKS_DISTRO, MICROK8S].flatMap(({ prepare }) => aptPackagesOf(prepare));
  expect(neededPackages('control-plane')).toEqual(expect.arrayContaining(installed));
});

describe("on machines of the user's own", () => {
  const nodes = [plainNode('cp', 101, 'control-plane'), plainNode('worker', 111)];

  test('the cluster waits for the settings, and the proxy password stays secret', async () => {
    const declared = await declare(() => {
      const mirrors = { proxy: { url: 'http://proxy.example.net:3128', username: 'ops' } };
      const tuned = new eksd.NodeSettings('os', { nodes, packages: ['jq'], mirrors, proxyPassword: 'planted' });
      return new eksd.EksDistroCluster('cluster', clusterArgs({ nodes: tuned.nodes }));
    });
    expect([...ancestors(declared, 'Command cluster-worker-prepare')]).toContain('Settings os-worker');
    expect(declared.get('Settings os-worker').dependencies).toContain('SettingsClaim os-worker');
    expect(declared.get('Settings os-worker').secretInputs.sort()).toEqual(['apt', 'login']);
  });

  test('no settings declare no step', async () => {
    const declared = await declare(() => new eksd.NodeSettings('os', { nodes }));
    expect([...declared.keys()].filter((label) => label.includes('os-'))).toEqual([]);
  });
});
