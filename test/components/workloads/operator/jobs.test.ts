import { KubernetesOperator } from '../../../../components';
import { ancestors, declare } from '../../../support/program';
import { testCluster } from '../storage/fixture';
import { deployment, object, save } from './fixture';

const { spec } = deployment('any', { main: 'example.net/gate:v1' });
const job = (name: string, more = {}) => object('batch/v1', 'Job', name, { spec: { ...spec, ...more } });
const [JOB, HOOK, AGENT] = ['Job gate/patch', 'ValidatingWebhookConfiguration gate/gate', 'DaemonSet gate/agent'];

const BOUND = job('bound', { template: { spec: { ...spec.template.spec, serviceAccountName: 'patcher' } } });

function graph(webhook: object, jobs = [job('patch', { ttlSecondsAfterFinished: 0 }), job('migrate'), BOUND]) {
  const manifest = save([
    ...jobs,
    object('rbac.authorization.k8s.io/v1', 'ClusterRoleBinding', 'patcher', {
      subjects: [{ kind: 'ServiceAccount', name: 'patcher', namespace: 'default' }],
    }),
    object('apps/v1', 'Deployment', 'gate', { spec }),
    object('apps/v1', 'DaemonSet', 'agent', { spec }),
    object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'gate', { webhooks: [webhook] }),
  ]);
  return declare(() => new KubernetesOperator('gate', { manifest, cluster: testCluster() }));
}

const guarding = (resource: string, more = {}) => ({ name: 'gate', rules: [{ resources: [resource] }], ...more });

test.each([guarding('ingresses'), guarding('pods', { failurePolicy: 'Ignore' })])(
  'a Job follows the webhook that it may patch, and waits for no pod that may need its Secret',
  async (webhook) => {
    const declared = await graph(webhook);
    expect(ancestors(declared, JOB)).toContain(HOOK);
    expect(ancestors(declared, JOB)).not.toContain(AGENT);
    expect(declared.get('Deployment gate/gate').inputs.metadata.annotations['pulumi.com/skipAwait']).toBe('true');
    expect([...ancestors(declared, 'Manager gate')]).toEqual(expect.arrayContaining([JOB, HOOK, AGENT]));
  },
);

test.each(['pods', 'jobs', '*'])('a Job and a webhook for %s do not wait for each other', async (resource) => {
  const declared = await graph(guarding(resource));
  expect(ancestors(declared, JOB)).not.toContain(HOOK);
  expect(ancestors(declared, HOOK)).not.toContain(JOB);
});

test('without Jobs, a webhook follows every workload', async () => {
  expect(ancestors(await graph(guarding('pods'), []), HOOK)).toContain(AGENT);
});

test('a Job does not delete itself, and runs again for a new webhook only if it may patch that', async () => {
  const [before, after] = [await graph(guarding('ingresses')), await graph(guarding('services'))];
  expect(before.get(JOB).inputs.spec).toEqual(spec);
  for (const label of [JOB, 'Job gate/bound']) {
    expect(after.get(label).request.replacementTrigger).not.toEqual(before.get(label).request.replacementTrigger);
  }
  expect(after.get('Job gate/migrate').request).toEqual(before.get('Job gate/migrate').request);
});

test.each([
  ['', undefined],
  ['Cg==', undefined],
  ['Q0E=', 'Q0E='],
])('the caBundle %j is declared as %j', async (caBundle, declared) => {
  const { inputs } = (await graph({ clientConfig: { caBundle } })).get(HOOK);
  expect(inputs.webhooks[0].clientConfig.caBundle).toBe(declared);
});
