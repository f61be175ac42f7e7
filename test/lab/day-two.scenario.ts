import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import * as lab from '../../lab';
import { Cluster, etcdMembers } from './support/cluster';
import { S3, S3_SECRET, s3Objects, startS3 } from './support/s3';
import { deleteVmByHand, inGuest, leftovers, note, proxmox, slow, Stack, vms } from './support/stack';

// The scenarios share one cluster, and each leaves it with the same nodes, until the last ones take it apart.
const stack = new Stack('prod');
const cluster = new Cluster('prod', '192.168.30.100');
const CONTROL_PLANES = ['cp-01', 'cp-02', 'cp-03'];
const WORKERS = ['worker-02', 'worker-04'];
const VM_IDS = [401, 402, 403, 412, 414];
// It sorts after Kubernetes' own, and the kubeadm of these releases sorts a repeated flag.
const ISSUER = 'https://my-oidc.s3.eu-west-1.amazonaws.com';

const expectNodes = (...names: string[]) => cluster.expectNodes('eksd-prod', names);
const inAll = (script: string, vmIds = VM_IDS) => Promise.all(vmIds.map((vmId) => inGuest(vmId, script)));
const bootTimes = () => inAll('systemctl show --value --property ActiveEnterTimestampMonotonic sysinit.target');
const machineIds = () => inAll('cat /etc/machine-id');
const clusterId = async () => (await cluster.get('namespace kube-system')).metadata.uid;

async function expectWhole() {
  await expectNodes(...CONTROL_PLANES, ...WORKERS);
  expect(await etcdMembers(402)).toEqual(CONTROL_PLANES.map((name) => `eksd-prod-${name}`));
}

/** Makes an edit and applies it under load. Checks that no write is lost, and how many nodes were out at once. */
async function apply(change: (config: any) => void, allowedOut = 1, ...args: string[]) {
  stack.edit(change);
  const report = await cluster.probed(() => stack.up(...args));
  note(`${report.acknowledged} writes; longest gaps: API ${report.apiGap} s, Service ${report.serviceGap} s`);
  expect(report.mostOut).toBeLessThanOrEqual(allowedOut);
  return report;
}

/** Makes the cluster that the scaling ends with, if a filter has skipped that. */
async function startIfSkipped() {
  if (stack.transcript) return;
  await stack.reset();
  stack.edit((config) => {
    config.cluster.release = '1-33-9';
    Object.assign(config.pools.worker, { count: 4, retired: [1, 3] });
  });
  await stack.up();
  await cluster.deployWeb();
}

describe('scaling', () => {
  test('starts from one control plane and three workers on Kubernetes 1.33', async () => {
    await stack.reset();
    stack.edit((config) => {
      config.cluster.release = '1-33-9';
      config.cluster.serviceAccountIssuer = ISSUER;
      config.pools.cp.count = 1;
    });
    await stack.up();
    await expectNodes('cp-01', 'worker-01', 'worker-02', 'worker-03');
    await cluster.deployWeb();
  });

  test("tokens carry the stack's issuer, and the API server takes those of the default one too", async () => {
    const token = await cluster.kubectl('create token default');
    const { iss, aud } = JSON.parse(Buffer.from(token.split('.')[1], 'base64url').toString());
    expect({ iss, aud }).toEqual({ iss: ISSUER, aud: [ISSUER, 'https://kubernetes.default.svc.cluster.local'] });
  });

  test('control planes 1 → 3 and workers 3 → 5 run nothing on the other workers', async () => {
    const logins = () =>
      inAll('journalctl --quiet --identifier sshd-session --identifier sshd | wc -l', [411, 412, 413]);
    const before = await logins();
    await apply(({ pools }) => {
      pools.cp.count = 3;
      pools.worker.count = 5;
    }, 0);
    await expectNodes(...CONTROL_PLANES, 'worker-01', 'worker-02', 'worker-03', 'worker-04', 'worker-05');
    expect(await logins()).toEqual(before);
    expect(before.map(Number)).not.toContain(0);
  });

  test('workers 5 → 2, of which no two are neighbours, go one at a time', async () => {
    const { serviceGap } = await apply(({ pools }) =>
      Object.assign(pools.worker, { count: 4, retired: [1, 'eksd-prod-worker-03'] }),
    );
    await expectWhole();
    expect([...(await vms()).keys()].filter((vmId) => vmId < 9000).sort()).toEqual(VM_IDS);
    expect(serviceGap).toBeLessThan(10);
  });

  slow('a pool and a worker of another, removed in one edit, go one at a time', async () => {
    await startIfSkipped();
    stack.edit(({ pools }) => {
      pools.worker.count = 5;
      pools.extra = { count: 1, firstAddress: '192.168.30.131', firstVmId: 431 };
    });
    await stack.up();
    const { mostOut } = await apply(({ pools }) => {
      pools.worker.count = 4;
      delete pools.extra;
    });
    expect(mostOut).toBe(1);
    await expectWhole();
  });

  slow('a budget that blocks a drain is named, and the node is uncordoned and keeps its VM', async () => {
    await startIfSkipped();
    await cluster.kubectl('rollout status deployment/web --timeout 60s');
    const { metadata, spec } = (await cluster.get('pods --selector app=web')).items[0];
    const before = await machineIds();
    await cluster.budget(2);
    const output = await stack.trying(
      (config) => {
        config.pools.worker.retired.push(spec.nodeName);
        config.cluster.rollout = { drainTimeout: '5s' };
      },
      () => stack.failedUp(),
    );
    expect(output).toContain(`pod default/${metadata.name} can't be evicted: The disruption budget web needs 2`);
    await expectWhole();
    expect(await machineIds()).toEqual(before);

    await cluster.budget(1);
    await stack.up();
    await expectWhole();
  });
});

describe('changing', () => {
  beforeAll(startIfSkipped);

  test.each([
    ['a smaller disk', (config) => (config.pools.worker.disk = '60GiB'), /scsi0 can't shrink from 80GiB to 60GiB/],
    ['another pod subnet', (config) => (config.cluster.podSubnet = '10.200.0.0/16'), /podSubnet can't change/],
    ['another VIP', (config) => (config.cluster.vip = '192.168.30.99'), /vip can't change/],
  ])('%s is refused in the preview', async (_what, change, reason) => {
    expect(await stack.refusal(change)).toMatch(reason);
  });

  slow('more memory restarts each node in turn, and a larger disk leaves a CSI volume attached', async () => {
    const volume = await proxmox.attachDisk(412, { slot: 'scsi1' });
    const before = await bootTimes();
    await apply(({ pools }) => {
      pools.cp.memory = '10GiB';
      Object.assign(pools.worker, { memory: '20GiB', disk: '100GiB' });
    });
    await expectWhole();
    (await bootTimes()).forEach((time, i) => expect(time).not.toBe(before[i]));
    const after = await vms();
    expect(VM_IDS.map((vmId) => after.get(vmId).config.memory)).toEqual(['10240', '10240', '10240', '20480', '20480']);
    expect(after.get(412).config).toMatchObject({
      scsi0: expect.stringContaining('size=100G'),
      scsi1: expect.stringContaining(volume),
    });
  });

  async function upgradeTo(release: string, kubeletVersion: string) {
    await apply((config) => (config.cluster.release = release));
    await expectWhole();
    expect(Object.values(await cluster.nodes()).map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual(
      VM_IDS.map(() => kubeletVersion),
    );
    await lab.waitUntil(`every system pod is of release ${release}`, 180, async () => {
      const { items } = await cluster.get('pods --namespace kube-system');
      return items.every(({ spec }) => spec.containers[0].image.endsWith(`-eks-${release}`));
    });
    expect(await inGuest(401, 'ls /var/lib/proxmox-eksd/snapshots')).toContain(
      `before-${kubeletVersion}-eks-${release}.db`,
    );
  }

  test('1.33 → 1.34 upgrades every node and system pod, after a snapshot', async () => {
    await upgradeTo('1-34-9', 'v1.34.3');
    expect(await stack.refusal((config) => (config.cluster.release = '1-33-9'))).toMatch(
      /1-34-9 to 1-33-9 is a downgrade/,
    );
  });

  slow('release 9 → 10, which kubeadm takes for a downgrade, also moves etcd and CoreDNS', () =>
    upgradeTo('1-34-10', 'v1.34.3'),
  );

  slow('changed arguments and SANs roll, and a misspelt setting stops before any drain', async () => {
    const misspelt = await stack.trying(
      (config) => (config.cluster.kubelet.config.maxPod = 90),
      () => stack.failedUp(),
    );
    expect(misspelt).toMatch(/kubelet.config.maxPod: .*maxPods/);
    await expectWhole();

    await apply(({ cluster: settings }) => {
      settings.kubelet.config.maxPods = 90;
      settings.kubelet.extraArgs = { v: 1 };
      settings.apiServer = { extraArgs: { 'event-ttl': '2h' } };
      settings.etcd = { extraArgs: { 'snapshot-count': 9000 } };
      settings.extraSans = ['api.example.net'];
    });
    await expectWhole();
    expect(Object.values(await cluster.nodes()).map(({ status }) => status.capacity.pods)).toEqual(
      VM_IDS.map(() => '90'),
    );
    const seen =
      'ps -ww -eo args; openssl s_client -connect 127.0.0.1:6443 </dev/null 2>/dev/null | openssl x509 -noout -ext subjectAltName';
    for (const text of await inAll(seen, [401, 402, 403])) {
      for (const expected of [/kubelet .*--v=1/, /--event-ttl=2h/, /--snapshot-count=9000/, /DNS:api\.example\.net/])
        expect(text).toMatch(expected);
    }
  });

  slow('a new image replaces the templates and no node', async () => {
    stack.edit((config) => (config.template.image = 'debian-13'));
    expect((await stack.plan()).filter((step) => !/ template-/.test(step))).toEqual([]);
    const before = await bootTimes();
    await stack.up();
    expect(await bootTimes()).toEqual(before);
    expect((await proxmox.inventory()).volumes.filter(({ content }) => content === 'import')).toHaveLength(3);
  });

  slow('a rolling rebuild deletes each VM before it clones it anew, one at a time', async () => {
    const [before, id] = [await machineIds(), await clusterId()];
    await proxmox.clearRequests();
    await apply(({ pools }) => (pools.cp.rebuild = pools.worker.rebuild = 1));
    await expectWhole();
    expect((await machineIds()).filter((machineId) => before.includes(machineId))).toEqual([]);
    expect(await clusterId()).toBe(id);
    const order = (await proxmox.requests()).flatMap(({ method, path, params }) => {
      if (method === 'DELETE') return `delete ${/qemu\/(\d+)/.exec(path)[1]}`;
      return path.endsWith('/clone') ? `clone ${params.newid}` : [];
    });
    expect(order).toEqual(VM_IDS.flatMap((vmId) => [`delete ${vmId}`, `clone ${vmId}`]));
  });

  slow('a migrated VM is kept and relabelled, with a warning that the spread broke', async () => {
    const before = await machineIds();
    await proxmox.migrate(403, 'pve-02');
    expect(await stack.must('preview')).toMatch(/eksd-prod-cp-03 has moved to pve-02; run with --refresh/);
    expect(await stack.up('--refresh')).toMatch(/2 of 3 members share pve-02/);
    expect((await cluster.nodes())['eksd-prod-cp-03'].metadata.labels['topology.kubernetes.io/zone']).toBe('pve-02');
    expect(await machineIds()).toEqual(before);
    await proxmox.migrate(403, 'pve-03');
  });
});

describe('recovering', () => {
  beforeAll(startIfSkipped);

  slow("the first control plane's VM, deleted by hand, is replaced by a refresh", async () => {
    const id = await clusterId();
    const report = await cluster.probed(async () => {
      await sleep(3000);
      await deleteVmByHand(401);
      await stack.up('--refresh');
    });
    note(`${report.acknowledged} writes; longest gaps: API ${report.apiGap} s, Service ${report.serviceGap} s`);
    await expectWhole();
    expect(await clusterId()).toBe(id);
  });

  slow('certificates that near their end are renewed by the nodes, one control plane at a time', async () => {
    const shortLived = `
      cd /etc/kubernetes/pki
      openssl x509 -in front-proxy-client.crt -CA front-proxy-ca.crt -CAkey front-proxy-ca.key -days 30 -out short.pem
      mv short.pem front-proxy-client.crt`;
    await inAll(shortLived, [401, 402, 403]);
    const { apiGap } = await cluster.probed(() =>
      inAll('systemctl start proxmox-eksd-renew-certificates', [401, 402, 403]),
    );
    note(`longest API gap: ${apiGap} s`);

    const checks = await inAll(
      `openssl x509 -checkend ${360 * 86400} -in /etc/kubernetes/pki/front-proxy-client.crt -noout`,
      [401, 402, 403],
    );
    expect(checks).toEqual(Array(3).fill('Certificate will not expire'));
    const spans = await inAll(
      "sed -n 's/^== \\(\\S*\\) \\(renew the\\|wait for this\\).*/\\1/p' /var/log/proxmox-eksd/renew-certificates.log",
      [401, 402, 403],
    );
    const times = spans.sort().flatMap((span) => span.split('\n'));
    expect(times).toHaveLength(6);
    expect(times).toEqual([...times].sort());
    await expectWhole();
  });

  describe('from a snapshot', () => {
    let stopS3;
    beforeAll(async () => (stopS3 = await startS3()));
    afterAll(() => {
      stack.edit((config) => delete config.cluster.backup);
      return stopS3();
    });

    const snapshotOn = async (vmId: number) =>
      inGuest(
        vmId,
        'systemctl start proxmox-eksd-snapshot; ls /var/lib/proxmox-eksd/snapshots | grep ^eksd | tail -n 1',
      );

    async function restore(source: object, ...args: string[]) {
      stack.edit((config) => (config.cluster.restore = source));
      await stack.up(...args);
      await expectWhole();
      expect(await cluster.kubectl('get secrets --output name')).toBe('secret/earlier');
      expect((await cluster.get('secret earlier')).data.key).toBe(btoa('value'));
      await cluster.kubectl('rollout restart deployment/web');
      await cluster.kubectl('rollout status deployment/web --timeout 120s');

      stack.edit((config) => delete config.cluster.restore);
      await stack.up();
    }

    slow('snapshots go to S3, and only the newest are kept', async () => {
      await stack.setSecret('s3SecretAccessKey', S3_SECRET);
      stack.edit((config) => (config.cluster.backup = { keep: 2, s3: S3 }));
      await stack.up();
      await cluster.apply({
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: 'earlier' },
        stringData: { key: 'value' },
      });
      const names = [];
      for (let i = 0; i < 2; i++) names.push(await sleep(1000).then(() => snapshotOn(402)));

      expect((await s3Objects()).filter((key) => key.includes('cp-02'))).toEqual(
        names.map((name) => `eksd-prod/${name}`),
      );
      expect(await inGuest(402, 'ls /var/lib/proxmox-eksd/snapshots | grep ^eksd')).toBe(names.join('\n'));
      expect(stack.transcript + (await stack.export())).not.toContain('s3+secret');
    });

    slow('the running cluster goes back to it', async () => {
      const name = await snapshotOn(402);
      const file = `${lab.paths.stateDir}/${name}`;
      const { stdout } = await lab.execInGuest(402, ['cat', `/var/lib/proxmox-eksd/snapshots/${name}`], {
        encoding: null,
        stripFinalNewline: false,
      });
      writeFileSync(file, stdout);
      await cluster.kubectl('create secret generic later');

      const missing = await stack.trying(
        (config) => (config.cluster.restore = { node: 'missing.db' }),
        () => stack.failedUp(),
      );
      expect(missing).toMatch(/this node has only: /);
      await expectWhole();
      await restore({ file });
    });

    slow('all three control planes are lost, and come back from it with the same workers', async () => {
      const [name, id, workers] = [
        await snapshotOn(403),
        await clusterId(),
        await inAll('cat /etc/machine-id', [412, 414]),
      ];
      await cluster.kubectl('create secret generic later');
      for (const vmId of [401, 402, 403]) await deleteVmByHand(vmId);

      const refusal = await stack.trying(
        (config) => (config.cluster.rollout = { healthTimeout: '5s' }),
        () => stack.failedUp('--refresh'),
      );
      expect(refusal).toMatch(/no control plane answers.*restore/);
      await restore({ s3: name }, '--refresh');
      expect(await clusterId()).toBe(id);
      expect(await inAll('cat /etc/machine-id', [412, 414])).toEqual(workers);
    });
  });

  slow('the nodes of a host that is lost for good are rebuilt on the others', async () => {
    await cluster.spreadWeb();
    // It holds a control plane and a worker, and is not the endpoint.
    const lost = 'pve-02';
    const id = await clusterId();
    const report = await cluster.probed(async () => {
      await sleep(3000);
      await proxmox.powerOffHost(lost);
      await proxmox.removeHost(lost);
      stack.edit((config) => (config.proxmox.hosts = config.proxmox.hosts.filter((host) => host !== lost)));
      await stack.up('--refresh').finally(() => proxmox.addHost(lost));
    });
    note(`${report.acknowledged} writes; longest gaps: API ${report.apiGap} s, Service ${report.serviceGap} s`);
    await expectWhole();
    expect(await clusterId()).toBe(id);
    expect(
      Object.values(await cluster.nodes()).map(({ metadata }) => metadata.labels['topology.kubernetes.io/zone']),
    ).not.toContain(lost);
  });
});

describe('winding down', () => {
  test('control planes 3 → 1 leave etcd one at a time', async () => {
    await apply(({ pools }) => (pools.cp.count = 1));
    await expectNodes('cp-01', ...WORKERS);
    expect(await etcdMembers(401)).toEqual(['eksd-prod-cp-01']);
  });

  test("destroy leaves nothing but a CSI driver's volume", async () => {
    await stack.destroy();
    expect(await leftovers()).toEqual([]);
  });
});
