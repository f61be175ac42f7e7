import { openEtcd } from '../../../../components/clusters/eks-distro/etcd';
import {
  nodeAddresses,
  servingCertificates,
  servingSwitch,
} from '../../../../components/clusters/eks-distro/kubelet-steps';
import { clusterMember } from '../../../../components/clusters/shared/steps/member';
import * as session from '../../../../lib/ssh/session';
import { useFakeCluster } from '../../../support/fake-cluster';

const fake = useFakeCluster();
const NODES = ['worker-2', 'worker-1', 'cp-1'];
const CONFIG_MAP = '/api/v1/namespaces/kube-system/configmaps/proxmox-eksd-node-addresses';
const incarnations = Object.fromEntries(NODES.map((name) => [name, 'first']));

afterEach(() => jest.mocked(session.runScript).mockRestore());

/** Starts a run in which the kubelets in `on` already ask for a certificate. A restart makes a node's pod unready. */
function run(on: string[]) {
  const cluster = fake.current;
  const context = cluster.context({ healthSeconds: 5 });
  const events: string[] = [];
  let heartbeat = 0;
  const pods = new Map(NODES.map((name) => [name, cluster.addPod(`shop/web-${name}`, name)]));
  for (const name of NODES) {
    void clusterMember(openEtcd).check({ context, node: cluster.subject(name), login: {} } as any, undefined);
    const spec = { toJSON: () => ({ renewTime: `${heartbeat++}` }) };
    cluster.objects.set(`/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${name}`, { spec });
  }
  jest.spyOn(session, 'runScript').mockImplementation(async (name, _login, _script, { ACTION }) => {
    if (ACTION === 'await') return on.includes(name) ? (events.push(`await ${name}`), '') : 'off';
    if (ACTION === 'off' && !on.includes(name)) return '';
    events.push(`${ACTION} ${name}`);
    const [ready] = pods.get(name).status.conditions;
    ready.status = 'False';
    setTimeout(() => events.push(`ready ${name}`) && (ready.status = 'True'), 300);
    return 'restarted';
  });
  return { context, events };
}

test('kubelets restart one at a time, each once the pods of the last are ready again', async () => {
  const { context, events } = run(['worker-1']);
  await servingCertificates.create({ context, incarnations });
  expect(events).toEqual(['await worker-1', 'on cp-1', 'ready cp-1', 'on worker-2', 'ready worker-2']);
});

test('a later run waits only for rebuilt nodes, or for all after a restore', async () => {
  const { context, events } = run(NODES);
  const olds = { context, incarnations };
  await servingCertificates.update(olds, { context, incarnations: { ...incarnations, 'worker-2': 'second' } }, 'id');
  expect(events.splice(0)).toEqual(['await worker-2']);
  await servingCertificates.update(olds, { ...olds, restore: 'monday' }, 'id');
  expect(events).toHaveLength(3);
  const withMore = { context, incarnations: { ...incarnations, 'worker-3': 'first' } };
  await expect(servingCertificates.update(olds, withMore, 'id')).rejects.toThrow(/without --target/);
});

test('turning them off also undoes a run that got only halfway', async () => {
  const { context, events } = run(['cp-1']);
  await nodeAddresses.create({ context, addresses: { 'cp-1': ['192.0.2.1', '2001:db8::1'] } });
  expect(fake.current.objects.get(CONFIG_MAP).data).toEqual({ 'cp-1': '192.0.2.1 2001:db8:0:0:0:0:0:1' });
  await servingSwitch.delete({ context }, 'id');
  expect(events).toEqual(['off cp-1', 'ready cp-1']);
  expect(fake.current.objects.has(CONFIG_MAP)).toBe(false);
});
