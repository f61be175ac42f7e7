// `audit`, `oidc` and `exposeMetrics` against the real kubeadm and control plane. The lab need not be up.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import execa from 'execa';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { waitUntil } from '../../lab';
import { ANY_GROUP, BAD_POLICIES, GOOD_POLICY } from '../components/clusters/eks-distro/audit-policies';
import { ADDRESS, API, binOf, ControlPlane, IPV6_ADDRESS } from './support/control-plane';
import { slow } from './support/stack';

jest.setTimeout(1_500_000);

const SECRET = 'planted-secret';
const ENCODED = Buffer.from(SECRET).toString('base64').replace(/=+$/, '');
const JSON_BODY = ['--header', 'content-type: application/json', '--data'];
const bearer = (token: string) => ['--header', `authorization: Bearer ${token}`];

function jobWith(...values: unknown[]) {
  const containers = [{ name: 'work', image: 'work', env: values.map((value, i) => ({ name: `V${i}`, value })) }];
  const spec = { template: { spec: { restartPolicy: 'Never', containers } } };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'work' }, spec };
}

const VARIANTS = {
  '1-36-7': { issuer: 'https://127.0.0.1:8443/realms/team/', more: {} },
  // The name resolves nowhere, so only the proxy leads to this issuer.
  '1-34-10': { issuer: 'https://id.example.net', more: { mirrors: { proxy: { url: 'http://127.0.0.1:3128' } } } },
  '1-33-9': { issuer: 'https://127.0.0.1:8443', more: { apiServer: { extraArgs: { 'anonymous-auth': false } } } },
};

describe.each(Object.entries(VARIANTS))('a control plane of release %s', (release, { issuer, more }) => {
  let node: ControlPlane;
  let keys;
  const logFolder = () => join(node.root, 'var/log/kubernetes/audit');
  const logText = () => readFileSync(join(logFolder(), 'audit.log'), 'utf8');
  const events = () =>
    logText()
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));

  const tokenWith = (claims = {}) =>
    new SignJWT({ iss: issuer, aud: 'kubernetes', sub: 'jo', hd: 'example.net', ...claims })
      .setProtectedHeader({ alg: 'RS256' })
      .setExpirationTime('1h')
      .sign(keys.privateKey);

  async function whoIs(claims = {}) {
    const url = `${API}/apis/authentication.k8s.io/v1/selfsubjectreviews`;
    const { status, body } = await node.fetch(url, ...bearer(await tokenWith(claims)), ...JSON_BODY, '{}');
    return status === 201 ? JSON.parse(body).status.userInfo : status;
  }

  afterAll(() => node?.stop());

  slow('starts while its issuer is down, and takes tokens once that is up', async () => {
    node = new ControlPlane(await binOf(release));
    keys = await generateKeyPair('RS256');
    const names = '-subj /CN=issuer -addext subjectAltName=IP:127.0.0.1,DNS:id.example.net';
    const request = `req -x509 -newkey rsa:2048 -nodes ${names} -keyout issuer.key -out issuer.crt`;
    await execa('openssl', request.split(' '), { cwd: node.root });
    const caFile = join(node.root, 'issuer.crt');
    const oidc = { issuer, clientId: 'kubernetes', caFile, requiredClaims: { hd: 'example.net' } };
    await node.render({ release, oidc, audit: { maxSize: '1MiB', maxBackups: 2 }, exposeMetrics: true, ...more });
    for (const name of ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler']) await node.start(name);
    expect(await whoIs()).toBe(401);

    const published = JSON.stringify({ keys: [await exportJWK(keys.publicKey)] });
    void node.spawn([process.execPath, require.resolve('./support/issuer.js'), issuer, published]);
    await waitUntil('the API server finds the issuer', 60, async () => (await whoIs()) !== 401);
  });

  slow("a provider's names get the prefix, and a token for somebody else is refused", async () => {
    expect(await whoIs({ sub: 'system:admin', groups: ['developers', 'system:masters'] })).toMatchObject({
      username: 'oidc:system:admin',
      groups: ['oidc:developers', 'oidc:system:masters', 'system:authenticated'],
    });
    const otherSlash = issuer.endsWith('/') ? issuer.slice(0, -1) : `${issuer}/`;
    for (const claims of [{ aud: 'other' }, { hd: 'example.org' }, { iss: otherSlash }]) {
      expect(await whoIs(claims)).toBe(401);
    }
  });

  slow('the audit log says who did what, and holds no secret', async () => {
    await node.fetch(`${API}/api/v1/namespaces/default/secrets`, ...bearer(await tokenWith()));
    await node.kubectl('create clusterrolebinding team --clusterrole view --group oidc:team');
    const quotedRefusal = (verb: string, object: object) =>
      expect(node.kubectl(`${verb} --filename -`, object)).rejects.toMatchObject({
        stderr: expect.stringContaining(SECRET),
      });
    await node.kubectl('apply --filename -', jobWith(SECRET));
    await quotedRefusal('apply', jobWith(SECRET, 5432));
    await quotedRefusal('replace', jobWith(SECRET, '5432'));
    await node.kubectl('create serviceaccount app');
    const { stdout: token } = await node.kubectl('create token app');
    const review = { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenReview', spec: { token } };
    await node.kubectl('create --filename -', review);
    for (const [kind, field] of Object.entries({ Secret: 'stringData', ConfigMap: 'data' })) {
      const object = { apiVersion: 'v1', kind, metadata: { name: 'db' }, [field]: { password: SECRET } };
      await node.kubectl('apply --filename -', object);
      await node.kubectl(`get ${kind} db --output yaml`);
      await expect(node.kubectl('create --filename -', { ...object, metadata: { name: '-' } })).rejects.toThrow();
      await expect(node.kubectl('replace --filename -', { ...object, immutable: 'yes' })).rejects.toThrow();
      await quotedRefusal('apply', { ...object, [field]: { password: SECRET, port: 5432 } });
    }
    await waitUntil('the job has a pod', 60, () => events().some(({ objectRef }) => objectRef?.resource === 'pods'));

    expect([SECRET, ENCODED, token].filter((secret) => logText().includes(secret))).toEqual([]);
    const summaries = events().map(({ user, verb, objectRef, responseStatus }) =>
      [user.username, verb, objectRef?.resource, responseStatus?.code].join(' ').trim(),
    );
    expect(summaries).toEqual(
      expect.arrayContaining([
        'oidc:jo list secrets 403',
        'kubernetes-super-admin get secrets 200',
        'kubernetes-super-admin patch secrets',
        'kubernetes-super-admin create jobs 201',
      ]),
    );
    const binding = events().find(({ objectRef }) => objectRef?.name === 'team');
    expect(binding.requestObject.subjects[0].name).toBe('oidc:team');
    expect(summaries.filter((summary) => /^system:\S+ (get|update|create) (leases|events) /.test(summary))).toEqual([]);
  });

  slow('the log is rotated, old files are deleted, and only root can read them', async () => {
    // Each request adds a line of over 20 kB.
    const url = `${API}/api/v1/pods?labelSelector=[1-200]&padding=${'x'.repeat(20_000)}`;
    await node.fetch(url, ...bearer(await tokenWith()));
    await waitUntil('two rotated logs are left', 20, () => readdirSync(logFolder()).length === 3);
    for (const name of readdirSync(logFolder())) {
      const { mode, size } = statSync(join(logFolder(), name));
      expect([name.endsWith('.log'), mode & 0o777, size <= 1024 ** 2]).toEqual([true, 0o600, true]);
    }
  });

  slow("metrics are served on the node's addresses, and etcd serves nothing else there", async () => {
    await node.kubectl('create clusterrolebinding scrape --clusterrole system:monitoring --serviceaccount default:app');
    const login = bearer((await node.kubectl('create token app')).stdout);
    for (const host of [ADDRESS, `[${IPV6_ADDRESS}]`]) {
      expect((await node.fetch(`http://${host}:2381/metrics`)).body).toContain('etcd_server_has_leader 1');
      for (const path of ['v3/kv/range', 'v2/keys', 'debug/pprof/', 'debug/vars', 'config/local/log']) {
        expect((await node.fetch(`http://${host}:2381/${path}`, ...JSON_BODY, '{"key":"Lw=="}')).status).toBe(404);
      }
      for (const port of [10257, 10259]) {
        expect((await node.fetch(`https://${host}:${port}/metrics`, ...login)).status).toBe(200);
        expect((await node.fetch(`https://${host}:${port}/metrics`)).status).toBe(403);
      }
    }
  });
});

describe('an audit policy of your own', () => {
  /** Passes the policy by `cluster.files`, which `validate` doesn't look into. */
  async function startWith(release: string, policy: object, isChecked = false) {
    const node = new ControlPlane(await binOf(release));
    const path = node.write('policy.yaml', JSON.stringify(policy));
    const extraArgs = { 'audit-policy-file': 'policy.yaml', 'audit-log-path': '-' };
    const byFlags = { files: { 'policy.yaml': path }, apiServer: { extraArgs } };
    try {
      await node.render({ release, ...(isChecked ? { audit: { policyFile: path } } : byFlags) });
      for (const name of ['etcd', 'kube-apiserver']) await node.start(name);
      return 'started';
    } catch (error) {
      return error.message;
    } finally {
      await node.stop();
    }
  }

  slow('is accepted by the API server as the stack delivers it', async () => {
    const rules = [...(GOOD_POLICY.rules as object[]), ...(ANY_GROUP.rules as object[])];
    expect(await startWith('1-36-7', { ...GOOD_POLICY, rules }, true)).toBe('started');
  });

  slow('may name every group only from 1.36 on', async () => {
    expect(await startWith('1-34-10', ANY_GROUP)).toContain('loading audit policy file');
  });

  slow.each(BAD_POLICIES)('is refused by the API server too if %s', async (_, policy) => {
    expect(await startWith('1-36-7', policy)).toContain('loading audit policy file');
  });
});
