import { z } from 'zod';
import { addressRange } from '../../../lib/schema/address-range';
import { address, dnsName, freeForm } from '../../../lib/schema/fields';
import { chartVersion } from '../chart/settings';

const chartSchema = z.object({
  /**
   * The version of the add-on's Helm chart.
   * @default the version first installed; a new stack gets [the pinned one](addons.md#versions-and-values)
   */
  version: chartVersion.optional(),
  /** Extra Helm values for the chart. They override the values that the stack sets, and a list replaces a list. */
  values: freeForm,
});

const ranges = z.array(addressRange);

const loadBalancerSchema = z.object({
  /** The addresses for LoadBalancer Services, each as one address, `FIRST-LAST` or a CIDR block. */
  addresses: ranges.min(1, 'is empty; list a range of free addresses'),
  /**
   * The names of the nodes that may announce the addresses, which must be on the addresses' subnet.
   * @default the workers; in a stack with several subnets, those on the subnet of the addresses
   */
  nodes: z.array(dnsName).default([]),
  ...chartSchema.shape,
});

const ingressSchema = z.object({
  /** The address that Traefik's Service gets. @default the first free LoadBalancer address */
  address: address.optional(),
  /** Whether to install the Gateway API's CRDs, and have Traefik serve Gateways as well as Ingresses. */
  gatewayApi: z.boolean().default(true),
  ...chartSchema.shape,
});

export const addonsSchema = z.object({
  /**
   * Installs metrics-server, for `kubectl top` and HorizontalPodAutoscalers. In a stack that creates the cluster, it
   * also turns on `cluster.kubeletServingCertificates`, which restarts the kubelets once.
   */
  metrics: z.union([z.boolean(), chartSchema]).default(false),
  /**
   * Free addresses of the nodes' subnet for LoadBalancer Services. With `cni: cilium`, Cilium announces them.
   * Otherwise the stack installs MetalLB, which the mapping's further keys configure.
   */
  loadBalancer: z.union([ranges, loadBalancerSchema]).default([]),
  /** Installs Traefik as the default IngressClass and for the Gateway API. It needs LoadBalancer addresses. */
  ingress: z.union([z.boolean(), ingressSchema]).default(false),
  /** Installs cert-manager, and the ClusterIssuer `private-ca` with a CA of its own. */
  certManager: z.union([z.boolean(), chartSchema]).default(false),
});

export type AddonsSettings = z.output<typeof addonsSchema>;
export type AddonKey = keyof AddonsSettings;
export type ChartOverrides = z.output<typeof chartSchema>;
export type LoadBalancerSettings = z.output<typeof loadBalancerSchema>;
export type IngressSettings = z.output<typeof ingressSchema>;

/** Each add-on in its long form, or undefined if it is off. */
export interface EnabledAddons {
  readonly metrics?: ChartOverrides;
  readonly loadBalancer?: LoadBalancerSettings;
  readonly ingress?: IngressSettings;
  readonly certManager?: ChartOverrides;
}

const longForm = <S extends z.ZodObject>(schema: S, given: boolean | z.output<S>): z.output<S> | undefined =>
  given === true ? schema.parse({}) : given || undefined;

/** Each add-on is read only when it is asked for, so that a bad field in one doesn't end the rules of the others. */
export const enabledAddons = (settings: AddonsSettings): EnabledAddons => ({
  get metrics() {
    return longForm(chartSchema, settings.metrics);
  },
  get loadBalancer() {
    const given = settings.loadBalancer;
    if (!Array.isArray(given)) return given;
    return given.length > 0 ? { addresses: given, nodes: [], values: {} } : undefined;
  },
  get ingress() {
    return longForm(ingressSchema, settings.ingress);
  },
  get certManager() {
    return longForm(chartSchema, settings.certManager);
  },
});

/** Where the ranges are within the section, which depends on the form that was written. */
export const addressesPath = ({ loadBalancer }: AddonsSettings): string =>
  Array.isArray(loadBalancer) ? 'loadBalancer' : 'loadBalancer.addresses';
