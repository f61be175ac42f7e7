import { Kubernetes } from '../../../components/rollout/kubernetes';
import { takeOut } from '../../../components/rollout/take-out';

const pod = (name: string, ownerReferences: object[]) => ({
  metadata: { name, namespace: 'ns', ownerReferences },
  status: { phase: 'Running' },
});

let node;
let pods: ReturnType<typeof pod>[];
let evicted: string[];
let onList: () => void;

beforeEach(() => {
  node = { metadata: { name: 'w' }, spec: {}, status: { conditions: [{ type: 'Ready', status: 'True' }] } };
  // Rancher's pod has an owner that is no controller, and the helper of local-path-provisioner has none.
  pods = [
    pod('web', [{ kind: 'ReplicaSet', controller: true }]),
    pod('helm-operation', [{ kind: 'ClusterRole' }]),
    pod('helper-pod', []),
  ];
  evicted = [];
  onList = () => undefined;
  jest.spyOn(Kubernetes.prototype, 'call').mockImplementation(async (method, path, body: any): Promise<any> => {
    if (method === 'PATCH') return Object.assign(node, { ...body, metadata: { ...node.metadata, ...body.metadata } });
    if (path.startsWith('/api/v1/nodes')) return path.endsWith('/w') ? node : { items: [node] };
    if (method === 'GET') return (onList(), { items: pods });
    evicted.push(body.metadata.name);
    pods = pods.filter(({ metadata }) => metadata.name !== body.metadata.name);
  });
});
afterEach(() => jest.restoreAllMocks());

function drain(more: object) {
  const context: any = { controlPlanes: [], api: {}, etcd: {}, maxUnavailable: 1, healthSeconds: 0, ...more };
  return takeOut(context, { name: 'w', address: '', controlPlane: false }, false);
}

test('a drain waits on a cordoned node for pods without a controller to end, and evicts only the others', async () => {
  const cordoned: boolean[] = [];
  onList = () => {
    if (cordoned.push(node.spec.unschedulable) === 3) pods[1].status.phase = pods[2].status.phase = 'Succeeded';
  };
  await drain({ drainSeconds: 20 });
  expect(evicted).toEqual(['web']);
  expect(new Set(cordoned)).toEqual(new Set([true]));
});

test('pods without a controller that stay are named, nothing is evicted, and the node is uncordoned', async () => {
  await expect(drain({ drainSeconds: 0.2 })).rejects.toThrow(
    'waited 0.2 s for its pods to go: no controller would bring back pod ns/helm-operation, ns/helper-pod',
  );
  expect([evicted, node.spec.unschedulable]).toEqual([[], null]);
});

test('force evicts them without waiting', async () => {
  await drain({ drainSeconds: 20, force: true });
  expect(evicted).toEqual(['web', 'helm-operation', 'helper-pod']);
});
