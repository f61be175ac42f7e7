// Relates the add-ons to `operators` and `charts`: what those may use of them, and what they would repeat.
import { groupOf } from '../../../lib/kubernetes/objects';
import { type ChartSettings, releaseOf } from '../chart/settings';
import { manifestObjects, objectsOf } from '../operator/contents';
import type { OperatorSettings } from '../operator/settings';
import { ADDON_KEYS, PRESETS } from './presets';
import type { AddonKey, EnabledAddons } from './settings';

type Part = AddonKey | 'gatewayApi';

interface Traits {
  /** The name of a CRD or an APIService that every installation of it has. */
  readonly mark?: string;
  readonly groups?: readonly string[];
  readonly clusterScoped?: readonly string[];
}

// Traefik has no mark, since a cluster may well run a second one.
const PARTS: Record<Part, Traits> = {
  metrics: { mark: 'v1beta1.metrics.k8s.io' },
  loadBalancer: { mark: 'ipaddresspools.metallb.io', groups: ['metallb.io'] },
  ingress: { groups: ['traefik.io'] },
  gatewayApi: {
    mark: 'gateways.gateway.networking.k8s.io',
    groups: ['gateway.networking.k8s.io'],
    clusterScoped: ['GatewayClass.gateway.networking.k8s.io'],
  },
  certManager: {
    mark: 'certificates.cert-manager.io',
    groups: ['cert-manager.io'],
    clusterScoped: ['ClusterIssuer.cert-manager.io'],
  },
};

const PART_KEYS = Object.keys(PARTS) as Part[];

/** Returns the API groups that the add-ons install, and the cluster-scoped kinds in them. */
export function providedKinds(addons: EnabledAddons): { groups: string[]; clusterScoped: string[] } {
  const parts = PART_KEYS.filter((part) => (part === 'gatewayApi' ? addons.ingress?.gatewayApi : addons[part]));
  return {
    groups: parts.flatMap((part) => PARTS[part].groups ?? []),
    clusterScoped: parts.flatMap((part) => PARTS[part].clusterScoped ?? []),
  };
}

export function usesProvidedKinds(operator: OperatorSettings, addons: EnabledAddons): boolean {
  const { groups } = providedKinds(addons);
  return objectsOf(operator).some((object) => groups.includes(groupOf(object)));
}

/** Returns the add-ons that an operator's manifest installs. */
export function addonsInManifest(operator: OperatorSettings): Part[] {
  const definitions = manifestObjects(operator).filter(({ kind }) =>
    /^(CustomResourceDefinition|APIService)$/.test(kind),
  );
  return PART_KEYS.filter((part) => definitions.some(({ metadata }) => metadata.name === PARTS[part].mark));
}

/** Returns the add-on that an entry of `charts` installs. A second Traefik needs only a release name of its own. */
export function addonOfChart(entry: string, settings: ChartSettings): AddonKey | undefined {
  const chart = /([^/:@]+)(?:[:@][^/]*)?\/*$/.exec(settings.chart ?? '')?.[1];
  const key = ADDON_KEYS.find((candidate) => PRESETS[candidate].chart === chart);
  return key === 'ingress' && releaseOf(entry, settings).name !== chart ? undefined : key;
}
