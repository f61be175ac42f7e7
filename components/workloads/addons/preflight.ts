import { KubernetesApi } from '../../../lib/kubernetes/api';
import { collectionOf } from '../../../lib/kubernetes/discovery';
import { permanentIfRefused } from '../../../lib/kubernetes/http-status';
import type { LiveObject } from '../../../lib/kubernetes/objects';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { isUnknown } from '../../../lib/pulumi/unofficial/sdk';
import { PermanentError, waitFor } from '../../../lib/retry';
import { valueAt } from '../chart/values';
import { whyUnmet } from '../operator/condition';
import { PRESETS, statedServiceType } from './presets';
import { NO_ADDRESS_REMEDY } from './rules';
import type { EnabledAddons } from './settings';

// With `cni: none`, an operator may be installing the pod network meanwhile.
const SECONDS = 600;
const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';
const CILIUM_POOL = { apiVersion: 'cilium.io/v2', kind: 'CiliumLoadBalancerIPPool', namespace: 'default' };

// A kubelet that is given no certificate makes one here.
const SELF_SIGNED = '/var/lib/kubelet/pki/kubelet.crt';

interface KubeletConfigz {
  readonly kubeletconfig: { readonly tlsCertFile?: string };
}

interface LiveNode extends LiveObject {
  readonly spec: { readonly providerID?: string };
}

export interface LiveService extends LiveObject {
  readonly status?: LiveObject['status'] & {
    readonly loadBalancer?: { readonly ingress?: readonly { readonly ip?: string; readonly hostname?: string }[] };
  };
}

const nodesOf = (api: KubernetesApi): Promise<LiveNode[]> => api.list('/api/v1/nodes');

const isReady = (node: LiveNode): boolean => !whyUnmet(node, { type: 'Ready', status: 'True' });

/** What an add-on may need of the cluster. Each function returns why the cluster doesn't offer that, if it doesn't. */
const REQUIREMENTS = {
  // metrics-server would never be ready, and while its API is down, no namespace can be deleted.
  async signedKubelets(api) {
    const name = (await nodesOf(api)).find(isReady)?.metadata.name;
    const config = await api.find<KubeletConfigz>(`/api/v1/nodes/${name}/proxy/configz`).catch(() => undefined);
    if (config?.kubeletconfig.tlsCertFile !== SELF_SIGNED) return undefined;
    return (
      `addons.metrics can't verify the kubelet of ${name}, which has signed its own certificate; set ` +
      "cluster.kubeletServingCertificates in the cluster's stack, or name its CA with " +
      '--kubelet-certificate-authority in addons.metrics.values.args'
    );
  },

  async noCilium(api) {
    if (!(await collectionOf(api, CILIUM_POOL))) return undefined;
    return (
      'addons.loadBalancer would install MetalLB, but this cluster runs Cilium, which gives out addresses itself; ' +
      'set the ranges in the stack that creates the cluster (cilium.loadBalancer in code), ' +
      'or in a CiliumLoadBalancerIPPool'
    );
  },

  async announcer(api) {
    if ((await nodesOf(api)).some(({ metadata }) => metadata.labels?.[EXCLUDED] === undefined)) return undefined;
    const remedy = 'name some in addons.loadBalancer.nodes';
    return `every node has the label ${EXCLUDED}, so none would announce an address; ${remedy}`;
  },

  async loadBalancer(api) {
    if (await hasLoadBalancer(api)) return undefined;
    return `addons.ingress needs an address, and nothing in this cluster seems to give out any; ${NO_ADDRESS_REMEDY}`;
  },

  async noDefaultClass(api) {
    const classes = await api.list<LiveObject>('/apis/networking.k8s.io/v1/ingressclasses');
    const other = classes.find(
      ({ metadata: { annotations = {} } }) =>
        annotations['ingressclass.kubernetes.io/is-default-class'] === 'true' &&
        annotations['meta.helm.sh/release-namespace'] !== PRESETS.ingress.namespace,
    );
    return (
      other &&
      `IngressClass ${other.metadata.name} is the default one already, and Traefik would take its new Ingresses; ` +
        'set addons.ingress.values.ingressClass.isDefaultClass to false, or remove the annotation from that class'
    );
  },
} satisfies Record<string, (api: KubernetesApi) => Promise<string | undefined>>;

type Requirement = keyof typeof REQUIREMENTS;

export function requirementsOf(
  { metrics, loadBalancer, ingress }: EnabledAddons,
  { isOwnCluster, hasClusterRanges }: { isOwnCluster: boolean; hasClusterRanges: boolean },
): Requirement[] {
  const choosesTrust = /kubelet-(insecure-tls|certificate-authority)/.test(JSON.stringify(metrics?.values ?? {}));
  const isOff = (path: string): boolean => !ingress || valueAt(ingress.values, path) === false;
  const needed: Record<Requirement, unknown> = {
    // The kubelets of this stack's own cluster may be getting their certificates in this very run.
    signedKubelets: metrics && !isOwnCluster && !choosesTrust,
    noCilium: loadBalancer,
    announcer: loadBalancer?.nodes.length === 0,
    loadBalancer: ingress && !loadBalancer && !hasClusterRanges && statedServiceType(ingress) === undefined,
    noDefaultClass: !isOff('ingressClass.enabled') && !isOff('ingressClass.isDefaultClass'),
  };
  return (Object.keys(needed) as Requirement[]).filter((requirement) => needed[requirement]);
}

/** Looks for an address pool, a cloud's nodes, or a Service that has got an address. */
async function hasLoadBalancer(api: KubernetesApi): Promise<boolean> {
  for (const pools of ['cilium.io/v2/ciliumloadbalancerippools', 'metallb.io/v1beta1/ipaddresspools']) {
    if ((await api.find<{ items: object[] }>(`/apis/${pools}`))?.items.length) return true;
  }
  if ((await nodesOf(api)).some(({ spec }) => /^(?!proxmox:)\w+:/.test(spec.providerID ?? ''))) return true;
  const services = await api.list<LiveService>('/api/v1/services');
  return services.some(({ status }) => status?.loadBalancer?.ingress?.length);
}

interface PreflightInputs {
  readonly kubeconfig: string;
  /** A cluster of this stack may change before the add-ons are installed, so a preview doesn't judge it. */
  readonly isOwnCluster: boolean;
  readonly requirements: readonly Requirement[];
}

/** Fails before an add-on is installed that could never become ready, or that would disturb what the cluster runs. */
export const addonPreflight: Lifecycle<PreflightInputs> = {
  kind: 'AddonPreflight',
  notStored: ['kubeconfig', 'isOwnCluster'],

  // A preview ignores a cluster that doesn't answer, because the create or update checks again.
  async check(news, olds) {
    if (news.isOwnCluster || isUnknown(news.kubeconfig) || newIn(news, olds).length === 0) return [];
    return unmet(await KubernetesApi.from(news.kubeconfig), newIn(news, olds)).catch(() => []);
  },
  create: (news) => runPreflight(undefined, news),
  update: runPreflight,
};

const newIn = (news: PreflightInputs, olds?: PreflightInputs): Requirement[] =>
  news.requirements.filter((requirement) => !olds?.requirements.includes(requirement));

async function unmet(api: KubernetesApi, requirements: readonly Requirement[]): Promise<string[]> {
  const reasons = await Promise.all(requirements.map((requirement) => REQUIREMENTS[requirement](api)));
  return reasons.filter((reason) => reason !== undefined);
}

async function runPreflight(olds: PreflightInputs | undefined, news: PreflightInputs): Promise<object> {
  const api = await KubernetesApi.from(news.kubeconfig);
  await waitFor('a node that can run the add-ons', SECONDS, async () => {
    const nodes = await nodesOf(api).catch(permanentIfRefused);
    if (!nodes.some(isReady)) {
      throw new Error('no node is Ready; with cni none, install a pod network, or give its chart first: true');
    }
    const reasons = await unmet(api, newIn(news, olds)).catch(permanentIfRefused);
    if (reasons.length > 0) throw new PermanentError(reasons.join('\n'));
  });
  return {};
}
