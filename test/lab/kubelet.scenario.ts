import { X509Certificate } from 'node:crypto';
import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { Node } from './support/node';
import { inGuest, leftovers, slow, Stack } from './support/stack';

const VIP = '192.168.30.50';
const stack = new Stack('kubelet', 'dev');
const cluster = new Cluster('kubelet', VIP);
const WORKER = 'eksd-dev-worker-01';

/** The certificate that a kubelet serves, and whether the cluster's CA has signed it. */
async function served(vmId: number) {
  const connect = 'openssl s_client -connect 127.0.0.1:10250 -CAfile /etc/kubernetes/pki/ca.crt </dev/null 2>&1';
  const text = await inGuest(vmId, `${connect} || true`);
  const [pem] = /-----BEGIN CERTIFICATE[^]+?END CERTIFICATE-----/.exec(text);
  const { subjectAltName: names, serialNumber: serial } = new X509Certificate(pem);
  return { names, serial, isTrusted: text.includes('Verification: OK') };
}

const areTrusted = (...vmIds: number[]) => Promise.all(vmIds.map(async (vmId) => (await served(vmId)).isTrusted));
const kubeletStart = (vmId: number) => inGuest(vmId, 'systemctl show kubelet --property InvocationID');
const approverLog = () => inGuest(301, 'journalctl --unit proxmox-eksd-approver --output cat');
const configOf = async (node: string) =>
  JSON.parse(await cluster.read(`get --raw /api/v1/nodes/${node}/proxy/configz`)).kubeletconfig;

const containers = async () =>
  (await cluster.get('pods --all-namespaces')).items.map(({ status }) =>
    status.containerStatuses.map(({ containerID, ready }) => ({ containerID, ready })),
  );

describe('a running dual-stack cluster', () => {
  slow('gets serving certificates, and its containers keep running', async () => {
    await stack.reset();
    stack.edit((config) => {
      config.network.ipv6 = { subnet: '2001:db8:30::/64', gateway: lab.IPV6_GATEWAY };
      config.cluster.kubeletServingCertificates = false;
      config.pools.worker.count = 2;
    });
    await stack.must('up', '--yes', '--skip-preview');
    await cluster.deployWeb();
    await cluster.kubectl('wait pods --all --all-namespaces --for condition=Ready --timeout 90s');
    expect(await areTrusted(301, 311)).toEqual([false, false]);

    const before = await containers();
    stack.edit((config) => (config.cluster.kubeletServingCertificates = true));
    expect(await stack.up()).not.toContain('Drain');
    expect(await containers()).toEqual(before);
    expect(await served(301)).toMatchObject({
      isTrusted: true,
      names: 'DNS:eksd-dev-cp-01, IP Address:192.168.30.51, IP Address:2001:DB8:30:0:0:0:C0A8:1E33',
    });
    expect(await areTrusted(311)).toEqual([true]);
  });

  slow('goes back to self-signed certificates, in a run that also removes a node and rotates the SSH key', async () => {
    stack.edit((config) => {
      config.cluster.kubeletServingCertificates = false;
      config.pools.worker.count = 1;
      config.ssh = { ...config.ssh, rotate: 1 };
    });
    await stack.up();
    expect(await areTrusted(301, 311)).toEqual([false, false]);
    expect(await inGuest(301, 'ls /etc/systemd/system /etc/proxmox-eksd')).not.toContain('approver');
    expect(await cluster.kubectl('get configmaps --namespace kube-system')).not.toContain('node-addresses');
    await cluster.kubectl('logs deployment/web');
    await stack.destroy();
  });
});

describe('a new cluster without a pod network, whose API server verifies its kubelets', () => {
  // The API server answers this only if it trusts the kubelet.
  const expectVerified = async () => {
    for (const node of ['eksd-dev-cp-01', WORKER]) {
      expect(await cluster.kubectl(`get --raw /api/v1/nodes/${node}/proxy/healthz`)).toBe('ok');
    }
  };

  slow('has its certificates when the first run ends', async () => {
    await stack.reset();
    stack.edit(({ cluster: section }) => {
      Object.assign(section, { cni: 'none', kubeletServingCertificates: true });
      section.apiServer = { extraArgs: { 'kubelet-certificate-authority': '/etc/kubernetes/pki/ca.crt' } };
    });
    await stack.up();
    await expectVerified();
    await stack.must('preview', '--refresh', '--expect-no-changes', '--diff');
  });

  slow("leaves a worker's request for the VIP unapproved", async () => {
    const request = await inGuest(
      311,
      `openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout /dev/null 2>/dev/null \
        -subj /O=system:nodes/CN=system:node:${WORKER} -addext subjectAltName=DNS:${WORKER},IP:${VIP} | base64 -w0`,
    );
    await cluster.kubectl(`create --filename - --as system:node:${WORKER} --as-group system:nodes`, {
      apiVersion: 'certificates.k8s.io/v1',
      kind: 'CertificateSigningRequest',
      metadata: { name: 'csr-vip' },
      spec: { request, signerName: 'kubernetes.io/kubelet-serving', usages: ['digital signature', 'server auth'] },
    });
    const reason = `not approving csr-vip: the stack did not give "ip address:${VIP}" to ${WORKER}`;
    await lab.waitUntil('the approver has seen it', 30, async () => (await approverLog()).includes(reason));
    expect((await cluster.get('csr csr-vip')).status).toEqual({});
  });

  slow("takes a pool's reservations and CPU policy, keeps the other eviction thresholds, and undoes it", async () => {
    const config = {
      systemReserved: { cpu: '100m', memory: '256Mi', 'ephemeral-storage': '1Gi' },
      kubeReserved: { cpu: '100m', memory: '256Mi' },
      evictionHard: { 'memory.available': '200Mi' },
      cpuManagerPolicy: 'static',
    };
    const { evictionHard } = await configOf(WORKER);
    const policy = async () => JSON.parse(await inGuest(311, 'cat /var/lib/kubelet/cpu_manager_state')).policyName;

    stack.edit(({ pools }) => (pools.worker.kubelet = { config: { ...config, noSuchField: 1 } }));
    expect(await stack.failedUp()).toMatch(/unknown field "noSuchField"/);
    stack.edit(({ pools }) => (pools.worker.kubelet = { config }));
    expect(await stack.must('up', '--yes', '--skip-preview')).not.toContain('cluster-cp-01');
    expect(await policy()).toBe('static');
    const { capacity, allocatable } = (await cluster.nodes())[WORKER].status;
    expect((parseInt(capacity.memory) - parseInt(allocatable.memory)) / 1024).toBe(712);
    // Neither the lab nor the pool sets this one, so it is the kubelet's default.
    expect(evictionHard['imagefs.inodesFree']).toBe('5%');
    expect((await configOf(WORKER)).evictionHard).toEqual({ ...evictionHard, ...config.evictionHard });

    stack.edit(({ pools }) => delete pools.worker.kubelet);
    await stack.must('up', '--yes', '--skip-preview');
    expect(await policy()).toBe('none');
  });

  slow('reports the request that is stuck', async () => {
    const isReported = async () =>
      (await new Node(stack, 301).problems()).some((text) => /^eksd-dev-worker-01: .* the CSR "csr-vip"/.test(text));
    await lab.waitUntil('status reports it', 150, isReported);
  });

  slow('has them again after a restore', async () => {
    const snapshot = await inGuest(301, 'systemctl start proxmox-eksd-snapshot; ls /var/lib/proxmox-eksd/snapshots');
    stack.edit((config) => (config.cluster.restore = { node: snapshot.split('\n').at(-1) }));
    await stack.must('up', '--yes', '--skip-preview');
    await expectVerified();
  });

  slow('gives a rebuilt node its certificate', async () => {
    stack.edit((config) => {
      delete config.cluster.restore;
      config.pools.worker.rebuild = 1;
      // A certificate is backdated by five minutes, so a kubelet renews these after 36 to 132 seconds.
      config.cluster.controllerManager = { extraArgs: { 'cluster-signing-duration': '3m' } };
    });
    await stack.must('up', '--yes', '--skip-preview');
    await expectVerified();
  });

  slow('gives a new node its certificate without touching another, and a kubelet renews its own', async () => {
    const [{ serial }, starts] = [await served(311), [await kubeletStart(301), await kubeletStart(311)]];
    stack.edit(({ pools }) => (pools.worker.count = 2));
    expect(await stack.must('up', '--yes', '--skip-preview')).not.toMatch(/cluster-(cp|worker)-01/);
    expect(await areTrusted(312)).toEqual([true]);

    await lab.waitUntil('the kubelet has renewed', 150, async () => (await served(311)).serial !== serial);
    expect(await areTrusted(311)).toEqual([true]);
    expect([await kubeletStart(301), await kubeletStart(311)]).toEqual(starts);
    await stack.must('preview', '--expect-no-changes', '--diff');
    await stack.destroy();
    expect(await leftovers()).toEqual([]);
  });
});
