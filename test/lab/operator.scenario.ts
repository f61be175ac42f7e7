import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import execa from 'execa';
import { parseAllDocuments, stringify } from 'yaml';
import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { publishGuestbook } from './support/guestbook';
import { note, slow, Stack } from './support/stack';

const site = new Stack('operator-site', 'dev');
const stack = new Stack('operator', 'site-rabbitmq');
const cluster = new Cluster(site.name, '192.168.30.150');

const CRD = 'crd/guestbooks.webapp.example.com';
const MANAGER = 'deployment guestbook-controller-manager --namespace guestbook-system';
const SECRET = 'planted-in-a-secret';

let published: Awaited<ReturnType<typeof publishGuestbook>>;

const edit = (change: (entry: any) => unknown) => stack.edit(({ operators }) => void change(operators.guestbook));
const names = async (what: string) => (await cluster.read(`get ${what} --output name`)).split('\n').filter(Boolean);
const ours = async () =>
  (await names('crds,namespaces,clusterroles,clusterrolebindings,validatingwebhookconfigurations')).filter((name) =>
    /guestbook|cert-manager/.test(name),
  );
const book = (name: string, namespace: string, spec = {}, version = 'v1') => ({
  apiVersion: `webapp.example.com/${version}`,
  kind: 'Guestbook',
  metadata: { name, namespace },
  spec,
});

function save(name: string, objects: object[]) {
  const file = join(lab.paths.stateDir, `operator-${name}.yaml`);
  writeFileSync(file, objects.map((object) => stringify(object)).join('---\n'));
  return file;
}

/** A copy of install.yaml. `change` gets its objects, and the CRD among them. */
function variant(name: string, change: (objects: any[], crd: any) => unknown) {
  const objects = parseAllDocuments(readFileSync(published.operators.guestbook.manifest, 'utf8')).map((d) => d.toJS());
  change(
    objects,
    objects.find(({ kind }) => kind === 'CustomResourceDefinition'),
  );
  return save(name, objects);
}

/** The Guestbooks whose finalizer has run since the last call. */
async function finalized() {
  const archives = await names('configmaps --selector archive=guestbook');
  await cluster.kubectl('delete configmaps --selector archive=guestbook');
  return archives.map((name) => name.replace('configmap/archived-', ''));
}

async function within<T>(seconds: number, what: string, work: () => Promise<T>) {
  const started = Date.now();
  const result = await work();
  note(`${what} took ${Math.round((Date.now() - started) / 1000)} s`);
  expect(Date.now() - started).toBeLessThan(seconds * 1000);
  return result;
}

const destroy = () => within(90, 'destroy', () => stack.destroy());

afterAll(async () => {
  const destroyed = (one: Stack) => (existsSync(lab.paths.stackFile(one.name)) ? one.destroy() : Promise.resolve(''));
  await destroyed(stack).finally(() => destroyed(site));
});

describe('a stack that makes its cluster', () => {
  slow('tells in its first preview that cert-manager would be missing', async () => {
    await site.reset();
    site.edit((config) => {
      config.template.vmId = 9050;
      Object.assign(config.pools.cp, { firstAddress: '192.168.30.151', firstVmId: 650 });
      Object.assign(config.pools.worker, { firstAddress: '192.168.30.155', firstVmId: 655 });
      Object.assign(config.cluster, { name: 'operator', vip: cluster.vip });
    });
    const { operators, secrets } = await publishGuestbook('hooked', 'hooked');
    await site.setSecret('operatorPasswords', secrets.operatorPasswords);
    expect(await site.refusal((config) => (config.operators = operators))).toContain('operator needs cert-manager');
  });

  slow("a new admin certificate touches none of the operator's objects", async () => {
    const { operators } = await publishGuestbook();
    site.edit((config) => (config.operators = { guestbook: { ...operators.guestbook, deleteCrds: true } }));
    await site.must('up', '--yes');
    site.edit((config) => (config.cluster.rotateAdmin = 1));
    const steps = (await site.plan()).filter((step) => step.includes(' guestbook'));
    expect(steps).toContain('update kubernetes guestbook-crds');
    // While a provider's kubeconfig is unknown, Pulumi lists all of its resources as updates.
    expect(steps.filter((step) => !step.startsWith('update '))).toEqual([]);
    const objects = [CRD, MANAGER, 'guestbook guestbook-sample'];
    const versions = () =>
      Promise.all(objects.map(async (object) => (await cluster.get(object)).metadata.resourceVersion));
    const before = await versions();
    await site.up();
    expect(await versions()).toEqual(before);
  });

  slow('removing the entry runs the finalizers and leaves nothing', async () => {
    site.edit((config) => delete config.operators);
    await site.must('up', '--yes', '--skip-preview');
    expect(await finalized()).toEqual(['guestbook-sample']);
    expect(await ours()).toEqual([]);
  });
});

describe("kubebuilder's Guestbook, from a registry with a password", () => {
  slow('a wrong password is told at once', async () => {
    // A new tag, as a node that has the image asks for no password.
    published = await publishGuestbook(`v${Date.now()}`);
    await stack.reset();
    stack.edit((config) => {
      config.clusterStack = `organization/proxmox-eksd/${cluster.stack}`;
      config.operators = published.operators;
    });
    await stack.setSecret('operatorPasswords', '{"guestbook": "wrong"}');
    const plan = await stack.plan();
    expect(plan).toContain('create Deployment guestbook/guestbook-system/guestbook-controller-manager');
    expect(plan).toContain('create Guestbook guestbook/guestbook-sample');

    const output = await within(120, 'the failure', () => stack.failedUp());
    expect(output).toMatch(
      /Container manager of pod \S+ can't pull its image: .*401 Unauthorized.*login and its password/,
    );
    expect(await names('guestbooks --all-namespaces')).toEqual([]);
  });

  slow('with the right one, a Guestbook is reconciled', async () => {
    await stack.setSecret('operatorPasswords', published.secrets.operatorPasswords);
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'key', namespace: 'guestbook-system' } };
    edit((entry) => (entry.manifest = variant('secret', (all) => all.push({ ...secret, stringData: { SECRET } }))));
    await stack.up('--diff');

    const { metadata, status } = await cluster.get('guestbook guestbook-sample');
    expect(metadata.finalizers).toEqual(['webapp.example.com/archive']);
    expect(status.conditions).toMatchObject([{ type: 'Ready', status: 'True', message: 'Helloworld.' }]);
    expect((await cluster.get(MANAGER)).status.readyReplicas).toBe(1);
    const seen = stack.transcript + (await stack.export());
    for (const text of [SECRET, btoa(SECRET), lab.readSecrets().registryPassword, 'eyJhdXRocy', 'client-key-data']) {
      expect(seen.includes(text)).toBe(false);
    }
  });

  slow('the kustomize folder gives the same objects, and a refresh finds no drift', async () => {
    edit((entry) => (entry.manifest = published.kustomization));
    expect((await stack.plan('--refresh')).filter((step) => !step.includes('OperatorTerms'))).toEqual([
      'delete Secret guestbook/guestbook-system/key',
    ]);
    await stack.up();
  });

  slow('a condition that does not come is told with its reason, and not taken from before the edit', async () => {
    const resource = (foo: string) => ({ object: book('guestbook-sample', 'default', { foo }), waitFor: 'ready' });
    edit((entry) => (entry.resources = [{ ...resource('closed'), timeout: '5s' }]));
    expect(await stack.failedUp()).toMatch(/5 s for Guestbook guestbook-sample .*False: Closed: nobody may sign/);
    edit((entry) => (entry.resources = [resource('open'), { object: book('second', 'guestbook-users') }]));
    await stack.up();
    expect(await finalized()).toEqual([]);
  });

  slow('a missing image and a manager that crashes are told, and the old manager runs on', async () => {
    const missing = (config) => (config.operators.guestbook.images.manager = `${lab.REGISTRY}/webapp/guestbook:none`);
    expect(await stack.trying(missing, () => stack.failedUp())).toMatch(
      /can't pull its image: .*not found.*Push the image/,
    );
    const crashing = variant('crashing', (all) =>
      all.find(({ kind }) => kind === 'Deployment').spec.template.spec.containers[0].args.push('--kubeconfig=/nowhere'),
    );
    const output = await stack.trying(
      (config) => (config.operators.guestbook.manifest = crashing),
      () => stack.failedUp(),
    );
    expect(output).toMatch(/keeps failing[^]*\/nowhere: no such file/);
    expect((await cluster.get(MANAGER)).status.availableReplicas).toBe(1);
    await stack.up();
  });

  slow('the preview refuses a rename, a dropped CRD that is in use, and a missing cert-manager', async () => {
    const renamed = await stack.refusal((config) => {
      config.operators = { renamed: { ...config.operators.guestbook, login: undefined } };
    });
    expect(renamed).toContain('Deployment guestbook-system/guestbook-controller-manager exists already');

    const issuer = {
      apiVersion: 'cert-manager.io/v1',
      kind: 'Issuer',
      metadata: { name: 'self', namespace: 'default' },
    };
    const manifest = variant('newer', (all, crd) => all.splice(all.indexOf(crd), 1, issuer));
    const output = await stack.refusal(({ operators }) =>
      Object.assign(operators.guestbook, { manifest, resources: [] }),
    );
    expect(output).toContain('operator needs cert-manager (cert-manager.io/v1), and the cluster has none');
    expect(output).toContain('no longer has the CRD of Guestbook.webapp.example.com default/guestbook-sample');
  });

  slow('one edit gives the CRD a field and a version, and the Guestbooks both, in place', async () => {
    const before = (await cluster.get('guestbook guestbook-sample')).metadata.uid;
    edit((entry) => {
      entry.manifest = variant('wider', (_all, { spec: { versions } }) => {
        versions[0].schema.openAPIV3Schema.properties.spec.properties.pages = { type: 'integer' };
        versions.push({ ...structuredClone(versions[0]), name: 'v2', storage: false });
      });
      entry.resources[0].object.apiVersion = 'webapp.example.com/v2';
      entry.resources[1].object.spec.pages = 3;
    });
    expect((await stack.plan()).filter((step) => !step.startsWith('update '))).toEqual([]);
    await stack.up();
    expect((await cluster.get('guestbook guestbook-sample')).metadata.uid).toBe(before);
    expect((await cluster.get('guestbook second --namespace guestbook-users')).spec.pages).toBe(3);
  });

  slow("destroy runs the finalizers, and keeps the CRD and another's Guestbook with its namespace", async () => {
    await cluster.apply(book('by-hand', 'guestbook-system'));
    await cluster.kubectl('wait guestbook/by-hand --namespace guestbook-system --for condition=Ready');
    expect(await destroy()).toMatch(/Namespace guestbook-system was not deleted, because it still holds .*by-hand/);
    expect(await finalized()).toEqual(['guestbook-sample', 'second']);
    expect(await ours()).toEqual([expect.stringContaining('/guestbooks.webapp'), 'namespace/guestbook-system']);
    expect(await names('deployments,secrets --namespace guestbook-system')).toEqual([]);
  });

  slow('a second up takes over the kept CRD, after an entry that gives it a kind it needs', async () => {
    const before = (await cluster.get(CRD)).metadata.uid;
    // No cert-manager, only one of its CRDs.
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const versions = [{ name: 'v1', served: true, storage: true, schema }];
    const issuers = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'issuers.cert-manager.io' },
      spec: { group: 'cert-manager.io', scope: 'Namespaced', names: { kind: 'Issuer', plural: 'issuers' }, versions },
    };
    const issuer = {
      apiVersion: 'cert-manager.io/v1',
      kind: 'Issuer',
      metadata: { name: 'self', namespace: 'guestbook-system' },
    };
    stack.edit((config) => {
      const manifest = variant('issuer', (all) => all.push(issuer));
      config.operators.guestbook = { ...published.operators.guestbook, manifest, deleteCrds: true };
      config.operators['cert-manager'] = { manifest: save('issuers', [issuers]), deleteCrds: true };
    });
    await stack.must('up', '--yes');
    await stack.must('preview', '--expect-no-changes', '--diff');
    const { metadata, spec } = await cluster.get(CRD);
    expect([metadata.uid, spec.versions.length]).toEqual([before, 1]);
    expect(await names('issuers --all-namespaces')).toEqual(['issuer.cert-manager.io/self']);
  });

  slow("an entry can't take a CRD that another's delete would remove", async () => {
    const output = await stack.refusal(({ operators }) => {
      operators.renamed = operators['cert-manager'];
      delete operators['cert-manager'];
    });
    expect(output).toContain('CRD issuers.cert-manager.io would be deleted with operator "cert-manager"');
  });

  slow('with deleteCrds, destroy finalizes every Guestbook and leaves nothing', async () => {
    await destroy();
    expect(await finalized()).toEqual(['by-hand', 'guestbook-sample']);
    expect(await ours()).toEqual([]);
  });
});

describe('the same with a validating webhook', () => {
  slow('is refused without cert-manager, before anything is applied', async () => {
    published = await publishGuestbook('hooked', 'hooked');
    stack.edit((config) => (config.operators = published.operators));
    expect(await stack.failedUp()).toContain(
      'operator needs cert-manager (cert-manager.io/v1), and the cluster has none',
    );
    expect(await ours()).toEqual([]);
  });

  slow('with a certificate of its own, admits the first Guestbook and goes without a hang', async () => {
    const host = 'guestbook-webhook-service.guestbook-system.svc';
    const request = `req -x509 -newkey rsa:2048 -nodes -keyout - -subj /CN=hook -addext subjectAltName=DNS:${host}`;
    const [key, cert] = (await execa('openssl', request.split(' '))).stdout.split(/(?=-----BEGIN CERT)/).map(btoa);
    const metadata = { name: 'webhook-server-cert', namespace: 'guestbook-system' };
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata, data: { 'tls.crt': cert, 'tls.key': key } };
    const manifest = variant('certified', (all) => {
      all.splice(0, Infinity, secret, ...all.filter(({ apiVersion }) => apiVersion !== 'cert-manager.io/v1'));
      all.find(({ webhooks }) => webhooks).webhooks[0].clientConfig.caBundle = cert;
    });
    edit((entry) => Object.assign(entry, { manifest, deleteCrds: true }));
    await stack.up();
    const log = await cluster.kubectl(`logs ${MANAGER.replace(' ', '/')}`);
    expect(log).toMatch(/Validation for Guestbook upon creation.*guestbook-sample/);

    await destroy();
    expect(await finalized()).toEqual(['guestbook-sample']);
    expect(await ours()).toEqual([]);
  });
});
