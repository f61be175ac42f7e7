// The charts behind the add-ons, and the values that the stack gives them.
import { TOLERATE_EVERY_TAINT } from '../../../lib/kubernetes/objects';
import { mergeHelmValues, valueAt, type Values } from '../chart/values';
import type { AddonKey, EnabledAddons, IngressSettings, LoadBalancerSettings } from './settings';

export interface Preset {
  readonly repository: string;
  /** The chart's name, which is also that of its release. */
  readonly chart: string;
  /** The version for a new stack. An existing stack keeps its own, so a change here upgrades no cluster. */
  readonly version: string;
  readonly namespace: string;
}

export const PRESETS: Readonly<Record<AddonKey, Preset>> = {
  metrics: {
    repository: 'https://kubernetes-sigs.github.io/metrics-server',
    chart: 'metrics-server',
    version: '3.13.1',
    namespace: 'kube-system',
  },
  loadBalancer: {
    repository: 'https://metallb.github.io/metallb',
    chart: 'metallb',
    version: '0.16.1',
    namespace: 'metallb-system',
  },
  ingress: {
    repository: 'https://traefik.github.io/charts',
    chart: 'traefik',
    version: '41.3.0',
    namespace: 'traefik',
  },
  certManager: {
    repository: 'https://charts.jetstack.io',
    chart: 'cert-manager',
    version: 'v1.21.1',
    namespace: 'cert-manager',
  },
};

export const ADDON_KEYS = Object.keys(PRESETS) as AddonKey[];

/** Traefik's chart leaves these CRDs to its users. This is the version that its pinned release is built for. */
export const GATEWAY_API = {
  version: '1.5.1',
  url: 'https://github.com/kubernetes-sigs/gateway-api/releases/download/v1.5.1/standard-install.yaml',
  sha256: '751002b3b91a87f7ae3bd2517c79a47a8d7ed6702901808a1cf9bd97d284f9b8',
};

/** The name of an add-on's HelmChart. */
export const chartName = (component: string, key: AddonKey): string => `${component}-${PRESETS[key].chart}`;

/** The type of Traefik's Service, if the user's values state one. It is `None` if they turn the Service off. */
export const statedServiceType = ({ values }: IngressSettings): unknown =>
  valueAt(values, 'service.enabled') === false ? 'None' : valueAt(values, 'service.spec.type');

export const usesLoadBalancer = (ingress: IngressSettings): boolean =>
  (statedServiceType(ingress) ?? 'LoadBalancer') === 'LoadBalancer';

/** `hasSpareNode` is the component's argument of that name. */
export function valuesOf(key: AddonKey, addons: EnabledAddons, hasSpareNode?: boolean): Values {
  const { loadBalancer, ingress } = addons;
  const ours = {
    metrics: {},
    loadBalancer: loadBalancer && metalLbValues(loadBalancer),
    ingress: ingress && traefikValues(ingress, hasSpareNode),
    certManager: certManagerValues(ingress?.gatewayApi ?? false),
  };
  return mergeHelmValues(ours[key] ?? {}, addons[key]?.values ?? {});
}

function metalLbValues({ nodes }: LoadBalancerSettings): Values {
  return {
    // FRR is only for BGP.
    frrk8s: { enabled: false },
    speaker: {
      frr: { enabled: false },
      tolerations: [TOLERATE_EVERY_TAINT],
      // A node that is named may be a control plane, whose label would keep it from announcing.
      ignoreExcludeLB: nodes.length > 0,
    },
  };
}

function certManagerValues(hasGatewayApi: boolean): Values {
  return {
    // Deleting the CRDs would delete every Certificate and Issuer.
    crds: { enabled: true, keep: true },
    // The component waits for the webhook itself, also after an upgrade.
    startupapicheck: { enabled: false },
    ...(hasGatewayApi && { extraArgs: ['--enable-gateway-api'] }),
  };
}

const TRAEFIK_PODS = { matchLabels: { 'app.kubernetes.io/name': 'traefik' } };

// The chart's own budget can't say that a broken pod may always be evicted, and so could block every drain.
const TRAEFIK_BUDGET = {
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { name: 'traefik', namespace: PRESETS.ingress.namespace },
  spec: { selector: TRAEFIK_PODS, maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' },
};

function traefikValues({ address, gatewayApi, values }: IngressSettings, hasSpareNode?: boolean): Values {
  // The first two may leave the pods no spare node, and a pod with two budgets can't be evicted at all.
  const isOverridden = ['nodeSelector', 'affinity', 'podDisruptionBudget'].some((key) => key in values);
  return {
    global: { checkNewVersion: false },
    deployment: { replicas: hasSpareNode === false ? 1 : 2 },
    topologySpreadConstraints: ['topology.kubernetes.io/zone', 'kubernetes.io/hostname'].map((topologyKey) => ({
      topologyKey,
      maxSkew: 1,
      whenUnsatisfiable: 'ScheduleAnyway',
      labelSelector: TRAEFIK_PODS,
      matchLabelKeys: ['pod-template-hash'],
    })),
    ...(hasSpareNode && !isOverridden && { extraObjects: [TRAEFIK_BUDGET] }),
    providers: { kubernetesGateway: { enabled: gatewayApi } },
    // By default, the chart's Gateway admits only the routes of its own namespace.
    gateway: { listeners: { web: { namespacePolicy: { from: 'All' } } } },
    ...(address && {
      service: { annotations: { 'metallb.io/loadBalancerIPs': address, 'lbipam.cilium.io/ips': address } },
    }),
  };
}
