import { makePlan } from '../../automation/plan';
import { PRESETS } from '../../components/workloads/addons/presets';
import { eventsOf, preview, settled } from './plan-engine';

const RANGE = '192.168.30.240-192.168.30.245';
const BARE = { rabbitmq: null, 'pools.worker': null, 'cluster.addons': null };
const stackWith = (addons: object | null) =>
  settled('microk8s', { ...BARE, addons }, /worker-|RabbitMqHa|LocalStorage|providers:kubernetes/);

async function linesOf(before: object | null, after: object | null) {
  const events = eventsOf(await preview(await stackWith(before), { addons: after }));
  return makePlan({ stack: 'test', events }).other.filter((line) => line.startsWith('Add-ons'));
}

test('the plan names the add-ons of a new section, and their addresses', async () => {
  expect(await linesOf(null, { loadBalancer: [RANGE], ingress: true })).toEqual([
    `Add-ons: installs metallb ${PRESETS.loadBalancer.version}; installs traefik ${PRESETS.ingress.version}; ` +
      `LoadBalancer addresses none → ${RANGE}; adds the Gateway API's CRDs`,
  ]);
});

test('the plan says what goes with an add-on, and what stays', async () => {
  const before = { loadBalancer: [RANGE], ingress: true, certManager: true };
  expect(await linesOf(before, { loadBalancer: ['192.168.30.250'] })).toEqual([
    'Add-ons: uninstalls cert-manager, so certificates are no longer renewed, though they and the private CA stay; ' +
      'uninstalls traefik, so its Ingresses and Gateways stop answering; ' +
      `LoadBalancer addresses ${RANGE} → 192.168.30.250-192.168.30.250`,
  ]);
});
