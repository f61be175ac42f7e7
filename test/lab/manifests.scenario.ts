// A manifest in the shape of ingress-nginx's, as a plain folder whose objects name no namespace.
import { copyFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import execa from 'execa';
import { stringify } from 'yaml';
import * as lab from '../../lab';
import { folderOf } from '../../lab/cache/recipe';
import { images, pushImage } from '../../lab/mirror/images';
import { repackaged } from '../../lab/mirror/recipes';
import { Cluster } from './support/cluster';
import { slow, Stack } from './support/stack';

const stack = new Stack('manifests', 'dev');
const cluster = new Cluster(stack.name, '192.168.30.160');
const folder = join(lab.paths.stateDir, 'gate');
const RBAC = 'rbac.authorization.k8s.io';

async function publishKubectl() {
  const root = join(lab.paths.stateDir, 'kubectl-image');
  mkdirSync(join(root, 'usr/local/bin'), { recursive: true });
  copyFileSync((await lab.exec(['which', 'kubectl'])).stdout, join(root, 'usr/local/bin/kubectl'));
  await execa('tar', ['--create', '--zstd', '--file', `${root}.tar.zst`, '--directory', root, 'usr']);
  const layers = [...images.busybox().layers, join(folderOf(repackaged), 'loader.tar.zst'), `${root}.tar.zst`];
  await pushImage('library/kubectl:v1', { layers });
}

const object = (apiVersion: string, kind: string, name: string, more = {}) => ({
  ...{ apiVersion, kind, metadata: { name } },
  ...more,
});

function job(name: string, script: string, version: string) {
  const main = { name: 'main', image: 'kubectl:v1', command: ['sh', '-ec', script] };
  const pod = { restartPolicy: 'Never', serviceAccountName: 'gate', containers: [main] };
  const template = { metadata: { labels: { version } }, spec: pod };
  // With no retries, a Job that starts too early fails the run.
  return object('batch/v1', 'Job', name, { spec: { ttlSecondsAfterFinished: 0, backoffLimit: 0, template } });
}

function publish(version: string, hooks: string[]) {
  const namespace = 'gate';
  const volumeMounts = [{ name: 'tls', mountPath: '/tls' }];
  const pod = {
    terminationGracePeriodSeconds: 1,
    containers: [{ name: 'main', image: 'busybox:stable', command: ['sleep', 'inf'], volumeMounts }],
    volumes: [{ name: 'tls', secret: { secretName: 'tls' } }],
  };
  const specOf = (app: string) => ({
    selector: { matchLabels: { app } },
    template: { metadata: { labels: { app } }, spec: pod },
  });
  const webhooks = hooks.map((name) => ({
    name,
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { service: { name: 'gate', namespace }, caBundle: 'Cg==' },
    rules: [
      { apiGroups: ['networking.k8s.io'], apiVersions: ['v1'], operations: ['CREATE'], resources: ['ingresses'] },
    ],
  }));
  const create = 'kubectl get secret tls || kubectl create secret generic tls --from-literal ca=$HOSTNAME';
  const patch = `
    until ca=$(kubectl get secret tls -o jsonpath={.data.ca}); do sleep 1; done
    for name in $(kubectl get validatingwebhookconfiguration gate -o 'jsonpath={.webhooks[*].name}'); do
      kubectl patch validatingwebhookconfiguration gate -p "webhooks: [{name: $name, clientConfig: {caBundle: $ca}}]"
    done`;
  const files = {
    '10-access.yaml': [
      object('v1', 'ServiceAccount', 'gate'),
      object(`${RBAC}/v1`, 'ClusterRoleBinding', 'gate', {
        roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'cluster-admin' },
        subjects: [{ kind: 'ServiceAccount', name: 'gate', namespace }],
      }),
    ],
    '20-gate.yaml': [
      object('v1', 'Service', 'gate', { spec: { selector: { app: 'gate' }, ports: [{ port: 443 }] } }),
      object('apps/v1', 'Deployment', 'gate', { spec: specOf('gate') }),
      object('apps/v1', 'DaemonSet', 'agent', { spec: specOf('agent') }),
      job('create', create, version),
      job('patch', patch, version),
      object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'gate', { webhooks }),
    ],
  };
  mkdirSync(folder, { recursive: true });
  for (const [name, objects] of Object.entries(files)) {
    writeFileSync(join(folder, name), objects.map((one) => stringify(one)).join('---\n'));
  }
}

async function expectCaIn(hooks: number) {
  const { ca } = (await cluster.get('secret tls --namespace gate')).data;
  const { webhooks } = await cluster.get('validatingwebhookconfiguration gate');
  expect(webhooks.map(({ clientConfig }) => clientConfig.caBundle)).toEqual(Array(hooks).fill(ca));
}

const jobIds = () => cluster.read('get jobs --namespace gate --output jsonpath={.items[*].metadata.uid}');
const replaced = async () => (await stack.plan()).filter((step) => step.startsWith('replace ')).sort();
const JOBS = ['replace Job gate/gate/create', 'replace Job gate/gate/patch'];

afterAll(async () => existsSync(lab.paths.stackFile(stack.name)) && (await stack.destroy()));

slow('Jobs make the Secret that the pods mount and patch the webhook, and then nothing is left to do', async () => {
  await publishKubectl();
  publish('v1', ['one.example.com']);
  await stack.reset();
  stack.edit((config) => {
    config.template.vmId = 9060;
    Object.assign(config.pools.cp, { firstAddress: '192.168.30.161', firstVmId: 660 });
    Object.assign(config.pools.worker, { firstAddress: '192.168.30.165', firstVmId: 665, count: 1 });
    Object.assign(config.cluster, { name: 'manifests', vip: cluster.vip });
    config.operators = { gate: { manifest: folder, namespace: 'gate', timeout: '3m' } };
  });
  await stack.must('up', '--yes');
  await expectCaIn(1);

  const before = await jobIds();
  expect(before.split(' ')).toHaveLength(2);
  await stack.must('up', '--yes', '--refresh', '--skip-preview', '--expect-no-changes');
  expect(await jobIds()).toBe(before);
  await expectCaIn(1);
});

slow("an upgrade that changes the Jobs' templates and adds a webhook runs them again", async () => {
  publish('v2', ['one.example.com', 'two.example.com']);
  expect(await replaced()).toEqual(JOBS);
  await stack.up();
  await expectCaIn(2);
});
