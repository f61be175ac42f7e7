import { componentType, stepType } from '../../lib/contracts/names';
import type { Explain } from './explanation';
import { latest, type Resource } from './resources';
import { shift } from './words';

/** What users lose with each add-on, by the name of its Helm release. */
const CONSEQUENCES: Partial<Record<string, string>> = {
  'metrics-server': 'kubectl top and HorizontalPodAutoscalers stop working',
  metallb: 'LoadBalancer Services stop answering at their addresses',
  traefik: 'its Ingresses and Gateways stop answering',
  'cert-manager': 'certificates are no longer renewed, though they and the private CA stay',
};

const addressesOf = (inputs: Resource['before']): string | undefined =>
  (inputs?.spec as { addresses?: string[] } | undefined)?.addresses?.join(', ');

function installation(release: Resource): string {
  const { name, version } = latest(release) as { name: string; version: string };
  return release.after ? `installs ${name} ${version}` : `uninstalls ${name}, so ${CONSEQUENCES[name]}`;
}

export const explainAddons: Explain = (owner, parts) => {
  if (owner.type !== componentType('ClusterAddons')) return { sentences: [] };
  const releases = parts.filter(({ kind, operation }) => kind === 'Release' && /create|delete/.test(operation));
  const pools = parts.filter(({ kind }) => kind === 'IPAddressPool');
  return {
    sentences: [
      ...releases.map(installation).sort(),
      ...pools.flatMap(({ before, after }) =>
        after ? shift('LoadBalancer addresses', addressesOf(before), addressesOf(after)) : [],
      ),
    ],
    covers: (part) =>
      part === owner ||
      pools.includes(part) ||
      releases.some(({ name }) => part.name.startsWith(name)) ||
      // The CRDs stay in the cluster.
      (part.type === stepType('GatewayApi') && part.operation === 'delete'),
  };
};
