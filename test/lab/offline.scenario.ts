import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import execa from 'execa';
import { readArgs } from '../../components/clusters/eks-distro/args';
import { initConfig, joinConfig } from '../../components/clusters/eks-distro/kubeadm';
import { kubeletDropIn } from '../../components/clusters/eks-distro/kubelet-config';
import * as lab from '../../lab';
import { stepsOf } from './support/stack';

const folder = mkdtempSync(join(tmpdir(), 'offline-'));
afterAll(() => rmSync(folder, { recursive: true }));

/** The project's Pulumi, where nothing at all can be reached. */
function pulumi(args: string[], env = {}) {
  const script = 'ip link set lo up && exec npm run -s pulumi -- "$@"';
  return execa('unshare', ['--net', 'sh', '-c', script, 'sh', ...args, '--non-interactive'], {
    env: { PULUMI_BACKEND_URL: `file://${folder}`, PULUMI_CONFIG_PASSPHRASE: 'offline', ...env },
    reject: false,
    all: true,
  });
}

async function newStack(name: string, text: string, env = {}) {
  const file = join(folder, `${name}.yaml`);
  writeFileSync(file, text);
  // `stack init` would write the salt into the project's own folder.
  await pulumi(['stack', 'init', name, '--no-select', '--cwd', folder], env);
  return ['--stack', name, '--config-file', file];
}

beforeAll(() => writeFileSync(join(folder, 'Pulumi.yaml'), 'name: proxmox-eksd\nruntime: nodejs\n'));

describe('with nothing reachable', () => {
  test.each([
    ['dev', ['cp-01', 'worker-01'], 1, {}],
    [
      'prod',
      ['cp-01', 'cp-02', 'cp-03', 'worker-01', 'worker-02', 'worker-03'],
      3,
      { PROXMOX_VE_API_TOKEN: 'a@pve!b=c' },
    ],
  ])(
    'a new %s stack previews every VM and node step, and says what it skipped',
    async (name, nodes, templates, env) => {
      const target = await newStack(name, readFileSync(`Pulumi.${name}.yaml`, 'utf8'));
      const { stdout, all, failed } = await pulumi(['preview', '--json', ...target], env);
      expect({ failed, all: failed && all }).toEqual({ failed: false, all: false });

      const steps = stepsOf(stdout);
      for (const id of nodes) {
        const commands = [
          `${id}-contact`,
          `${id}-guest`,
          ...['prepare', 'join', 'configure'].map((step) => `cluster-${id}-${step}`),
        ];
        const own = ['Member', 'Ticket', 'Drain', 'VmRestart', 'Node'].map((kind) => `create ${kind} cluster-${id}`);
        expect(steps).toEqual(
          expect.arrayContaining([
            `create VmLegacy ${id}`,
            ...own,
            ...commands.map((step) => `create Command ${step}`),
          ]),
        );
      }
      expect(steps.filter((step) => step.startsWith('create VmLegacy template-'))).toHaveLength(templates);
      expect(steps).toContain('create Command cluster-init');
      expect(steps.includes('create Release cluster-cilium')).toBe(name === 'prod');
      const brokers = JSON.parse(stdout).steps.find(({ urn }) => urn.endsWith('StatefulSet::rabbitmq'));
      expect(brokers?.newState.inputs.spec.replicas).toBe(name === 'prod' ? 3 : undefined);
      expect(stdout).toMatch(/Skipped the live checks \(Proxmox version/);
      expect(stdout).toMatch(/Skipped the live check that release 1-36-7 exists/);
    },
  );

  test('a new cluster makes no key under an empty passphrase', async () => {
    const env = { PULUMI_CONFIG_PASSPHRASE: '' };
    const target = await newStack('bare', readFileSync('Pulumi.dev.yaml', 'utf8'), env);
    const { failed, all } = await pulumi(['up', '--yes', '--skip-preview', ...target], env);
    expect({ failed, all }).toEqual({ failed: true, all: expect.stringMatching(/passphrase is empty/) });
    expect((await pulumi(['stack', 'export', '--stack', 'bare'], env)).stdout).not.toMatch(/tls:|ciphertext/);
  });

  test('a bad stack file gets all its problems at once, and no stack trace', async () => {
    const text = readFileSync('Pulumi.prod.yaml', 'utf8')
      .replace('memory: 8GiB', 'memroy: 8GiB')
      .replace('vip: 192.168.30.100', 'vip: 192.168.30.112')
      .replace('10.244.0.0/16', '10.96.0.0/16');
    const { failed, all } = await pulumi(['preview', ...(await newStack('bad', text))]);
    expect(failed).toBe(true);
    expect(all).toMatch(/has 3 problems[^]*memroy.*"memory"[^]*192\.168\.30\.112[^]*overlaps podSubnet/);
    expect(all).not.toMatch(/^\s+at /m);
  });
});

describe.each(['1-33-9', '1-34-9', '1-36-7'])("release %s's own kubeadm accepts", (release) => {
  const image = (name: string, version: string) => ({
    repository: `public.ecr.aws/eks-distro/${name}`,
    tag: `${version}-eks-${release}`,
  });
  const manifest: any = {
    kubernetes: image('kubernetes', `v1.${release.split('-')[1]}.3`),
    etcd: image('etcd-io', 'v3.5.21'),
    coredns: image('coredns', 'v1.14.3'),
  };
  const everything = {
    extraSans: ['api.example.net', '*.example.net', '10.0.0.1'],
    endpoint: 'k8s.example.net',
    serviceAccountIssuer: 'https://issuer.example.net/',
    apiServer: {
      extraArgs: {
        '--profiling': false,
        'etcd-prefix': 'it\'s: "#1"',
        v: 2,
        'anonymous-auth': false,
        'audit-log-path': '/var/log/kubernetes/audit.log',
      },
    },
    controllerManager: { extraArgs: { 'node-monitor-grace-period': '20s' } },
    scheduler: { extraArgs: { profiling: 'false' } },
    etcd: { extraArgs: { 'quota-backend-bytes': 8589934592 } },
    kubelet: { config: { maxPods: 100 } },
    kubeProxy: { config: { mode: 'nftables' } },
    ignorePreflightErrors: ['NumCPU'],
    rollout: { healthTimeout: '10m' },
  };
  const cases = ['cilium', 'routed', 'none'].flatMap((cni) => [
    [`${cni}, by default`, { cni }],
    [`${cni}, with every option`, { cni, ...everything }],
  ]);

  test.each(cases)('the configs for %s', async (_name, options: object) => {
    const connection = { host: 'unused', user: 'unused', privateKey: 'unused' };
    const nodes: any = [{ name: 'cp', address: '192.168.30.11', role: 'control-plane', connection }];
    const settings = readArgs('test', {
      release,
      vip: '192.168.30.10',
      nodeSubnet: '192.168.30.0/24',
      nodes,
      ...options,
    });
    const node = (controlPlane: boolean) => ({ ...nodes[0], controlPlane, taints: ['gpu=on:NoSchedule'] });
    const configs = [
      `${initConfig(settings, manifest, node(true))}---\n${kubeletDropIn(settings.kubelet.config)}`,
      ...[true, false].map((controlPlane) => joinConfig(settings, node(controlPlane), 'abcdef.0123456789abcdef')),
    ];
    for (const [index, config] of configs.entries()) {
      const file = join(folder, `${index}.yaml`);
      // kubeadm wants the discovery file to exist.
      writeFileSync(file, config.replace('/etc/proxmox-eksd/discovery.conf', file));
      const { stdout } = await lab.exec([await lab.kubeadm(release), 'config', 'validate', '--config', file]);
      expect(stdout).toBe('ok');
    }
  });
});
