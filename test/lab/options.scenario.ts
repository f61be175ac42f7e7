import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createLocalJWKSet, jwtVerify } from 'jose';
import { jwks } from '../../components/workloads/aws/documents';
import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { inGuest, leftovers, proxmox, proxmoxRequest, slow, Stack, vms } from './support/stack';

const OPERATORS_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl it's $(me)";

const single = new Stack('single', 'dev');
const singleCluster = new Cluster('single', '192.168.30.20');
const stack = new Stack('dev');
const cluster = new Cluster('dev', '192.168.30.50');

// With these, the lab's own side reaches the dev stack's nodes only through the bastion.
const firewall = (verb: string) =>
  Promise.all(
    ['51', '61'].flatMap((host) =>
      ['22', '2379', '6443'].map((port) =>
        lab.exec(['ip', 'rule', verb, 'to', `192.168.30.${host}`, 'dport', port, 'prohibit']),
      ),
    ),
  );

describe('one node, from a local file, with OVMF on shared storage', () => {
  slow('comes up and schedules workloads', async () => {
    const file = join(lab.paths.stateDir, 'own image.qcow2');
    writeFileSync(file, 'an image');
    await single.reset();
    single.edit((config) => {
      Object.assign(config.proxmox, { hosts: ['pve-01', 'pve-02'], datastore: 'shared', sharedDatastore: true });
      config.template = { image: { file }, vmId: 9200, firmware: 'ovmf' };
      config.pools = {
        all: { role: 'control-plane', count: 1, firstAddress: '192.168.30.21', firstVmId: 201, hosts: ['pve-02'] },
      };
      Object.assign(config.cluster, { name: 'single', vip: singleCluster.vip });
    });
    await single.up();
    await singleCluster.expectNodes('single', ['all-01']);
    await singleCluster.deployWeb();

    const { vms: all, volumes } = await proxmox.inventory();
    expect(all.map(({ vmid, node }) => `${vmid} ${node}`).sort()).toEqual(['201 pve-02', '9200 pve-01']);
    expect((await vms()).get(201).config).toMatchObject({ bios: 'ovmf', machine: 'q35' });
    expect(JSON.stringify(volumes)).toContain(
      `eksd-9200-${createHash('sha256').update('an image').digest('hex').slice(0, 12)}.qcow2`,
    );
  });

  slow('warns of a restart of its only control plane, and refuses a rebuild', async () => {
    const warning = await single.trying(
      (config) => (config.pools.all.memory = '6GiB'),
      () => single.must('preview'),
    );
    expect(warning).toMatch(/single-all-01 is the only control plane: the API is down while it restarts/);
    expect(await single.refusal((config) => (config.pools.all.rebuild = 1))).toMatch(
      /only control plane, would lose all of the cluster's data/,
    );
  });

  slow('gets a new endpoint after the host of its old one is lost for good', async () => {
    single.edit((config) => (config.proxmox.endpoint = 'https://192.168.10.13:8006'));
    await single.up();
    await proxmox.removeHost('pve-03');
    try {
      single.edit((config) => (config.proxmox.endpoint = 'https://192.168.10.11:8006'));
      await single.must('up', '--yes', '--skip-preview', '--target', '**:pulumi:providers:proxmoxve::proxmox');
      await single.up('--refresh');
    } finally {
      await proxmox.addHost('pve-03');
    }
    await singleCluster.expectNodes('single', ['all-01']);
  });

  slow('refuses a destroy while it is protected', async () => {
    single.edit((config) => (config.cluster.protect = true));
    await single.up();
    expect(await single.mustFail('destroy', '--yes', '--skip-preview')).toMatch(/protect/);
    single.edit((config) => (config.cluster.protect = false));
    await single.must('up', '--yes', '--skip-preview', '--expect-no-changes');
    await singleCluster.expectNodes('single', ['all-01']);
  });
});

describe('behind a bastion, from an existing template', () => {
  beforeAll(async () => {
    await stack.reset();
    const hostKey = await inGuest(201, 'cat /etc/ssh/ssh_host_ed25519_key.pub');
    await stack.setSecret('bastionPrivateKey', (await single.outputs()).sshPrivateKey);
    stack.edit((config) => {
      config.ssh = { authorizedKeys: [OPERATORS_KEY], bastion: { host: '192.168.30.21', user: 'eksd', hostKey } };
      Object.assign(config.proxmox, { hosts: ['pve-03'], datastore: 'shared' });
      config.template = { existing: 'eksd-template-9200-pve-01' };
      Object.assign(config.network, { vlan: 30, mtu: 1400, searchDomain: 'example.net' });
      Object.assign(config.pools.worker, {
        dataDisks: [{ size: '1GiB', mount: '/srv/data/' }, { size: '2G' }],
        tags: ['GPU', 'gpu'],
        resourcePool: 'lab',
        labels: { 'node-restriction.kubernetes.io/tier': 'gold' },
        taints: ['gpu=yes:PreferNoSchedule'],
      });
      Object.assign(config.cluster, {
        cni: 'cilium',
        cilium: { loadBalancer: ['192.168.30.200 - 192.168.30.210'] },
        extraSans: ['api.example.net'],
        serviceAccountIssuer: 'https://issuer.example.net',
      });
    });
    await firewall('add');
  });
  afterAll(() => firewall('delete'));

  slow('nodes stay NotReady while the Cilium chart is missing', async () => {
    const output = await stack.trying(
      (config) => (config.cluster.cilium.version = '0.0.1'),
      () => stack.failedUp(),
    );
    expect(output).toMatch(/0\.0\.1/);
    const conditions = JSON.parse(
      await inGuest(301, '/usr/local/bin/kubectl --kubeconfig /etc/kubernetes/admin.conf get nodes -o json'),
    ).items.map(({ status }) => status.conditions.find(({ type }) => type === 'Ready').status);
    expect(conditions).toEqual(['False', 'False']);
  });

  slow('Cilium installs from the mirror, replaces kube-proxy and gets its addresses', async () => {
    await stack.up();
    await cluster.expectNodes('eksd-dev', ['cp-01', 'worker-01']);
    expect(await cluster.kubectl('get daemonsets --namespace kube-system --output name')).toBe('daemonset.apps/cilium');
    const pool = await cluster.get('ciliumloadbalancerippools proxmox-eksd');
    expect(pool.spec.blocks).toEqual([{ start: '192.168.30.200', stop: '192.168.30.210' }]);
    await stack.must('preview', '--refresh', '--expect-no-changes', '--diff');
  });

  slow("the pool's options reach the VM, the guest and the node", async () => {
    const { config, pool } = (await vms()).get(311);
    expect(pool).toBe('lab');
    expect(config).toMatchObject({
      tags: 'gpu;proxmox-eksd',
      scsi2: expect.stringContaining('size=2G'),
      searchdomain: 'example.net',
    });
    expect(config.net0).toMatch(/mtu=1400.*tag=30|tag=30.*mtu=1400/);
    expect(await inGuest(311, 'findmnt --noheadings --output FSTYPE /srv/data')).toBe('ext4');
    expect((await inGuest(311, 'cat ~eksd/.ssh/authorized_keys')).split('\n')).toContain(OPERATORS_KEY);
    const worker = (await cluster.nodes())['eksd-dev-worker-01'];
    expect(worker.metadata.labels['node-restriction.kubernetes.io/tier']).toBe('gold');
    expect(worker.spec.taints).toEqual([{ key: 'gpu', value: 'yes', effect: 'PreferNoSchedule' }]);
  });

  slow("the cluster's options reach the API server", async () => {
    expect(
      await inGuest(301, 'openssl x509 -noout -ext subjectAltName -in /etc/kubernetes/pki/apiserver.crt'),
    ).toContain('api.example.net');
  });

  slow('a token of the API server verifies against the keys that an AwsIssuer publishes', async () => {
    const { resources } = JSON.parse(await stack.export('--show-secrets')).deployment;
    const { publicKeyPem } = resources.find(({ urn }) => urn.endsWith('::cluster-service-account')).outputs;
    const token = await cluster.kubectl('create token default --audience sts.amazonaws.com');
    const expected = { issuer: 'https://issuer.example.net', audience: 'sts.amazonaws.com' };
    const { payload } = await jwtVerify(token, createLocalJWKSet(jwks(publicKeyPem) as any), expected);
    expect(payload.sub).toBe('system:serviceaccount:default:default');
  });

  slow('new admin and SSH keys replace nothing in the cluster, and the old SSH key is gone', async () => {
    const before = await stack.outputs();
    const oldKey = await inGuest(311, 'head -n 1 ~eksd/.ssh/authorized_keys');
    stack.edit((config) => {
      config.ssh.rotate = 1;
      config.cluster.rotateAdmin = 1;
    });
    const disruptive = (await stack.plan()).filter((step) => /^(replace|delete)|Drain|-(init|join)$/.test(step));
    expect(disruptive.sort()).toEqual(
      ['CertRequest', 'LocallySignedCert', 'PrivateKey'].map((type) => `replace ${type} cluster-admin`),
    );
    await stack.up();

    const after = await stack.outputs();
    expect(after.kubeconfig).not.toBe(before.kubeconfig);
    expect(after.sshPrivateKey).not.toBe(before.sshPrivateKey);
    expect(await inGuest(311, 'cat ~eksd/.ssh/authorized_keys')).not.toContain(oldKey);
    await cluster.expectNodes('eksd-dev', ['cp-01', 'worker-01']);
  });

  slow('a changed label or taint is applied, and the old one removed, without a drain', async () => {
    stack.edit((config) => Object.assign(config.pools.worker, { labels: { team: 'blue' }, taints: [] }));
    expect(await stack.plan()).toEqual(['update Node cluster-worker-01']);
    await stack.up();
    const worker = (await cluster.nodes())['eksd-dev-worker-01'];
    expect(Object.entries(worker.metadata.labels).filter(([key]) => /tier|team/.test(key))).toEqual([['team', 'blue']]);
    expect(worker.spec.taints).toBeUndefined();
  });

  slow("a VMID that has gone to another's VM is never changed or deleted", async () => {
    await proxmoxRequest('POST', '/nodes/pve-03/qemu/311/status/stop');
    await proxmoxRequest('DELETE', '/nodes/pve-03/qemu/311');
    await proxmox.createVm({ vmid: 311, node: 'pve-03' });
    const stranger = (await vms()).get(311);

    stack.edit((config) => Object.assign(config.pools.worker, { memory: '6GiB', rebuild: 1 }));
    expect(await stack.failedUp('--refresh')).toMatch(/VMID 311 belongs to VM "stranger".*add 1 to retired/);
    await stack.destroy();
    await single.destroy();
    expect([...(await vms()).values()]).toEqual([stranger]);

    await proxmoxRequest('DELETE', '/nodes/pve-03/qemu/311');
    expect(await leftovers()).toEqual([]);
  });
});
