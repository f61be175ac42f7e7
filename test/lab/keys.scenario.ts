// Replacing the CAs and the key that encrypts Secrets, on running clusters.
import { X509Certificate } from 'node:crypto';
import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { killUpWhen } from './support/killed-run';
import { inGuest, note, slow, Stack } from './support/stack';
import { WitnessedCluster } from './support/witnesses';

const PKI = '/etc/kubernetes/pki';
const HOUR_MS = 3600_000;

const subjectsIn = (pem: string) =>
  pem.match(/-----BEGIN CERT[^]+?END CERTIFICATE-----/g).map((one) => new X509Certificate(one).subject.slice(3));
const casOn = async (vmId: number) => subjectsIn(await inGuest(vmId, `cat ${PKI}/ca.crt`)).join(' ');

/** Takes one of each kind of login, as a thief would. Returns a function that says which of them still work. */
async function copyLogins(cluster: Cluster, vmId: number) {
  const name = `copy-${Date.now()}`;
  const kubectl = await cluster.saveKubeconfig();
  await cluster.kubectl(`create serviceaccount ${name}`);
  const metadata = { name, annotations: { 'kubernetes.io/service-account.name': name } };
  await cluster.apply({ apiVersion: 'v1', kind: 'Secret', type: 'kubernetes.io/service-account-token', metadata });
  const token = await cluster.kubectl(`create token ${name} --duration 24h`);
  const secretToken = atob((await cluster.get(`secret ${name}`)).data.token);
  await inGuest(
    vmId,
    `cp -a /etc/kubernetes /root/${name}; cp -L /var/lib/kubelet/pki/*client-current.pem /root/${name}`,
  );

  // These skip the check of the server's certificate, so only the server can refuse.
  const curl = (login: string, url: string) => () => inGuest(vmId, `cd /root/${name}; curl -fsSk ${login} ${url}`);
  const api = `https://${cluster.vip}:6443/api`;
  const logins = {
    kubeconfig: () => kubectl('get nodes --insecure-skip-tls-verify'),
    token: curl(`-H 'Authorization: Bearer ${token}'`, api),
    secretToken: curl(`-H 'Authorization: Bearer ${secretToken}'`, api),
    kubelet: curl('--cert kubelet-client-current.pem', api),
    etcd: curl('--cert pki/etcd/peer.crt --key pki/etcd/peer.key', 'https://127.0.0.1:2379/health'),
  };
  const working = async () => {
    const tries = await Promise.allSettled(Object.values(logins).map((login) => login()));
    return Object.keys(logins).filter((_, i) => tries[i].status === 'fulfilled');
  };
  expect(await working()).toEqual(Object.keys(logins));
  return working;
}

/** Checks that the nodes and the cluster's ConfigMaps know one CA, and that it has signed every certificate. */
async function expectOnly(ca: string, cluster: Cluster, vmIds: number[]) {
  for (const vmId of vmIds) {
    expect(await casOn(vmId)).toBe(ca);
    await inGuest(
      vmId,
      `cd ${PKI}; cat ca.crt front-proxy-ca.crt etcd/ca.crt >/tmp/cas 2>/dev/null || true
      openssl verify -CAfile /tmp/cas $(find . -name '*.crt') /var/lib/kubelet/pki/*-current.pem
      for file in ../*.conf; do grep -q "$(base64 -w0 ca.crt)" $file; done`,
    );
  }
  const dataOf = async (namespace: string, name: string) => (await cluster.get(`cm -n ${namespace} ${name}`)).data;
  const trusted = await dataOf('kube-system', 'extension-apiserver-authentication');
  expect(subjectsIn(trusted['client-ca-file'])).toEqual([ca]);
  expect(subjectsIn(trusted['requestheader-client-ca-file'])).toEqual([ca.replace('kubernetes', 'front-proxy-ca')]);
  const info = await dataOf('kube-public', 'cluster-info');
  expect(subjectsIn(atob(/authority-data: (\S+)/.exec(info.kubeconfig)[1]))).toEqual([ca]);
  await lab.waitUntil('pods get only that CA', 60, async () => {
    return subjectsIn((await dataOf('default', 'kube-root-ca.crt'))['ca.crt']).join() === ca;
  });
}

/** A new Service works only if the controller manager, the scheduler, kube-proxy and CoreDNS all reach the API. */
async function expectNewServiceToWork(cluster: Cluster) {
  const name = `web-${Date.now()}`;
  await cluster.kubectl(`expose deployment web --name ${name} --port 80 --target-port 8080`);
  await lab.waitUntil('a pod reaches a new Service by its name', 90, () =>
    cluster.kubectl(`exec deployment/web -- wget -T 3 -qO- http://${name}`).then(Boolean, () => false),
  );
}

async function cli(stack: Stack, ...args: string[]) {
  const { stdout, all, exitCode } = await lab.exec(['proxmox-eksd', ...args, '-s', stack.name], {
    reject: false,
    all: true,
  });
  return { stdout, all, exitCode };
}

describe('one control plane', () => {
  const stack = new Stack('dev');
  const cluster = new Cluster('dev', '192.168.30.50');
  const rotate = (to: number) => (config) => void (config.cluster.rotateCa = to);

  slow('a rotation locks out every earlier login', async () => {
    await stack.reset();
    stack.edit((config) => (config.cluster.kubeletServingCertificates = true));
    await stack.must('up', '--yes', '--skip-preview');
    await cluster.deployWeb();
    const working = await copyLogins(cluster, 301);

    stack.edit(rotate(1));
    note((await cli(stack, 'plan')).all);
    await stack.up();
    expect(await working()).toEqual([]);
    await expectOnly('kubernetes-1', cluster, [301, 311]);
    await expectNewServiceToWork(cluster);
    expect(await stack.refusal(rotate(0))).toContain("cluster.rotateCa can't be 0");
  });

  slow('setting the counter back undoes a rotation that has switched', async () => {
    const working = await copyLogins(cluster, 301);
    stack.edit(rotate(2));
    await killUpWhen(stack, 'the switch', async () => (await casOn(301)) === 'kubernetes-2 kubernetes-1');
    expect(await stack.refusal((config) => (config.cluster.extraSans = ['api.example.net']))).toContain(
      'is unfinished',
    );
    stack.edit(rotate(1));
    await stack.up();
    expect(await working()).toEqual(expect.arrayContaining(['kubeconfig', 'token', 'kubelet', 'etcd']));
    await expectOnly('kubernetes-1', cluster, [301, 311]);
    await expectNewServiceToWork(cluster);
  });

  slow('a snapshot is restored during an unfinished rotation', async () => {
    await inGuest(301, 'bash /etc/proxmox-eksd/snapshot.sh eksd-dev-cp-01 snapshot');
    const [snapshot] = (await inGuest(301, 'ls -t /var/lib/proxmox-eksd/snapshots')).split('\n');
    const working = await copyLogins(cluster, 301);
    stack.edit(rotate(2));
    const switchTime = () => inGuest(311, 'cat /var/lib/proxmox-eksd/rotation/kubelet-switched');
    const switchedBefore = await switchTime();
    await killUpWhen(stack, "the worker's switch", async () => (await switchTime()) !== switchedBefore);
    await inGuest(301, 'rm /etc/kubernetes/manifests/etcd.yaml');

    stack.edit((config) => (config.cluster.restore = { node: snapshot }));
    await stack.up();
    expect(await working()).toEqual([]);
    await expectOnly('kubernetes-2', cluster, [301, 311]);
    await expectNewServiceToWork(cluster);
    stack.edit((config) => delete config.cluster.restore);
  });

  slow('control planes join during an unfinished rotation, and a worker after it', async () => {
    stack.edit(rotate(3));
    await killUpWhen(stack, 'the switch', async () => (await casOn(301)) === 'kubernetes-3 kubernetes-2');
    stack.edit((config) => (config.pools.cp.count = 3));
    await stack.up();
    await expectOnly('kubernetes-3', cluster, [301, 302, 303, 311]);

    stack.edit((config) => ((config.pools.worker.count = 2), (config.cluster.extraSans = ['api.example.net'])));
    await stack.up();
    await cluster.expectNodes('eksd-dev', ['cp-01', 'cp-02', 'cp-03', 'worker-01', 'worker-02']);
    await expectOnly('kubernetes-3', cluster, [301, 302, 303, 311, 312]);
    await stack.destroy();
  });
});

slow(
  'both rotations, killed at each stage, lose no write and lock out every earlier login',
  async () => {
    const prod = new WitnessedCluster();
    const { stack, cluster } = prod;
    await prod.create();
    await cluster.kubectl('create secret generic kept --from-literal word=swordfish');
    const working = await copyLogins(cluster, 401);

    const encryptionKeys = async (vmId: number) =>
      (await inGuest(vmId, `grep -o 'name: key.*' ${PKI}/encryption.yaml`)).replace(/name: |-\w+/g, '').split('\n');
    const hasKeys = (vmId: number, keys: string) => async () => (await encryptionKeys(vmId)).join(' ') === keys;
    const hasCas = (vmId: number, cas: string) => async () => (await casOn(vmId)) === cas;
    const dnsPods = () => cluster.kubectl('get pods -n kube-system --selector k8s-app=kube-dns --output name');
    const firstDnsPods = await dnsPods();
    const stages = {
      'trusting both CAs': hasCas(402, 'kubernetes kubernetes-1'),
      'the switch': hasCas(402, 'kubernetes-1 kubernetes'),
      "the pods' restart": async () => (await dnsPods()) !== firstDnsPods,
      'reading with both encryption keys': hasKeys(401, 'key1 key'),
      'the rewrite': hasKeys(403, 'key key1'),
      'the drop': hasCas(402, 'kubernetes-1'),
    };

    stack.edit((config) => Object.assign(config.cluster, { rotateCa: 1, rotateEncryptionKey: 1 }));
    const rotate = async () => {
      for (const [stage, isDue] of Object.entries(stages)) {
        await killUpWhen(stack, stage, isDue);
        note(`killed during ${stage}`);
        if (stage.startsWith('trusting') || stage === 'the drop') {
          await lab.waitUntil('status finds the cluster healthy', 120, async () => {
            return (await cli(stack, 'status')).exitCode === 0;
          });
          expect(await stack.must('preview')).not.toMatch(/unreachable|x509|Unauthorized/);
        }
      }
      expect(await stack.refusal((config) => delete config.cluster.rotateCa)).toContain("cluster.rotateCa can't be 0");
      await stack.up();
    };
    const gaps = await prod.witness(rotate, { followsRotation: true });
    expect(gaps).toMatchObject({ mostOut: 0 });
    expect(gaps.apiGap).toBeLessThan(30);

    expect(await working()).toEqual([]);
    expect(atob((await cluster.get('secret kept')).data.word)).toBe('swordfish');
    expect(await encryptionKeys(403)).toEqual(['key']);
    await expectOnly('kubernetes-1', cluster, [401, 402, 403, 411, 412, 413]);
    await expectNewServiceToWork(cluster);
    await prod.expectWhole();
    await stack.must('preview', '--refresh', '--expect-no-changes');
    await stack.destroy();
  },
  HOUR_MS,
);
