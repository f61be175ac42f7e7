// An API server with the flags that hardening guides ask for, and with the files that those flags name.
import { writeFileSync } from 'node:fs';
import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { inGuest, leftovers, slow, Stack } from './support/stack';

const stack = new Stack('prod');
const cluster = new Cluster('prod', '192.168.30.100');
const POLICY = `${lab.paths.stateDir}/audit-policy.yaml`;
const LOG = '/var/log/kubernetes/audit.log';

const auditOnly = (resource: string, level = 'Metadata') =>
  writeFileSync(
    POLICY,
    JSON.stringify({
      apiVersion: 'audit.k8s.io/v1',
      kind: 'Policy',
      rules: [{ level, resources: [{ resources: [resource] }] }],
    }),
  );

async function anonymousStatus() {
  const url = `https://${cluster.vip}:6443/readyz`;
  return inGuest(401, `curl --silent --insecure --output /dev/null --write-out '%{http_code}' ${url}`);
}

/** Creates a ConfigMap and a Secret, and returns the kinds for which the audit log then has that name. */
async function audited(name: string) {
  for (const kind of ['configmap', 'secret generic']) await cluster.read(`create ${kind} ${name}`);
  const events = (await inGuest(401, `grep '"name":"${name}"' ${LOG}`)).split('\n').map((line) => JSON.parse(line));
  return [...new Set(events.map(({ objectRef }) => objectRef.resource))];
}

slow('a running cluster takes an audit policy and a repeated flag, and stops answering anonymous calls', async () => {
  await stack.reset();
  stack.edit((config) => {
    config.cluster.release = '1-36-7';
    delete config.cluster.audit;
    config.pools.cp.count = 1;
    config.pools.worker.count = 0;
  });
  await stack.up();
  expect(await anonymousStatus()).toBe('200');

  auditOnly('configmaps');
  const files = { 'audit.yaml': POLICY };
  for (const name of ['a', 'b']) {
    const [key, certificate] = ['key', 'crt'].map(
      (end) => (files[`${name}.${end}`] = `${lab.paths.stateDir}/${name}.${end}`),
    );
    const subject = ['-subj', `/CN=${name}.example.net`];
    await lab.exec([
      'openssl',
      'req',
      '-x509',
      '-newkey',
      'rsa:2048',
      '-nodes',
      ...subject,
      '-keyout',
      key,
      '-out',
      certificate,
    ]);
  }
  stack.edit((config) => {
    config.cluster.files = files;
    config.cluster.etcd = { extraArgs: { 'log-outputs': '/var/log/etcd/etcd.log' } };
    const extraArgs = {
      'anonymous-auth': false,
      'audit-policy-file': 'audit.yaml',
      'audit-log-path': LOG,
      'tls-sni-cert-key': ['a.crt,a.key', 'b.crt,b.key'],
    };
    config.cluster.apiServer = { extraArgs };
  });
  await stack.up();
  expect(await anonymousStatus()).toBe('401');
  expect(await audited('first')).toEqual(['configmaps']);
  expect(await inGuest(401, 'cat /var/log/etcd/etcd.log')).toContain('ready to serve client requests');
  for (const name of ['a.example.net', 'b.example.net']) {
    const handshake = `openssl s_client -connect ${cluster.vip}:6443 -servername ${name} </dev/null 2>&1 || true`;
    expect(await inGuest(401, handshake)).toContain(`subject=CN=${name}`);
  }
});

slow('an edit of the file takes effect, and one that the API server rejects is rolled back', async () => {
  auditOnly('secrets');
  await stack.up();
  expect(await audited('second')).toEqual(['secrets']);

  auditOnly('configmaps', 'Everything');
  expect(await stack.failedUp()).toContain('the pods are back on their earlier settings');
  expect(await audited('third')).toEqual(['secrets']);
  auditOnly('secrets');
  await stack.up();
  expect(await inGuest(401, 'stat --format %a /etc/proxmox-eksd/files/*/a.key')).toBe('600');
});

slow('control planes and a worker join it, and the VIP moves between them', async () => {
  stack.edit((config) => {
    config.pools.cp.count = 3;
    config.pools.worker.count = 1;
  });
  await stack.up();
  await cluster.expectNodes('eksd-prod', ['cp-01', 'cp-02', 'cp-03', 'worker-01']);

  await inGuest(401, 'systemctl stop keepalived');
  expect(await cluster.read('get --raw /readyz')).toBe('ok');
  const { items } = await cluster.get('pods --namespace kube-system --selector component=kube-apiserver');
  expect(items.map(({ spec }) => spec.containers[0].livenessProbe.tcpSocket?.port)).toEqual([6443, 6443, 6443]);
  await stack.destroy();
});

slow('a new cluster starts with those flags', async () => {
  stack.edit((config) => {
    config.cluster.release = '1-34-9';
    config.pools.cp.count = 1;
  });
  await stack.up();
  await cluster.expectNodes('eksd-prod', ['cp-01', 'worker-01']);
  expect(await anonymousStatus()).toBe('401');
  expect(await audited('fourth')).toEqual(['secrets']);
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
});
