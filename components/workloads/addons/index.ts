import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import { z } from 'zod';
import { type KubernetesCluster, workloadKubeconfigOf } from '../../../lib/contracts/cluster';
import { componentType } from '../../../lib/contracts/names';
import { digest } from '../../../lib/digest';
import { chartVersion } from '../../../lib/kubernetes/chart-version';
import type { TypeMeta } from '../../../lib/kubernetes/objects';
import { reserveNames } from '../../../lib/kubernetes/reserve';
import { artifactSource } from '../../../lib/mirrors/download';
import { caFileRule, mirrorsSchema } from '../../../lib/mirrors/settings';
import { CA_HOURS } from '../../../lib/pki';
import { Step } from '../../../lib/pulumi/step';
import type { Transform } from '../../../lib/pulumi/transform';
import { addressRange } from '../../../lib/schema/address-range';
import { applyRules, readSettings } from '../../../lib/schema/read';
import { HelmChart } from '../chart';
import { valueAt } from '../chart/values';
import { gatewayApiCrds } from './gateway-api';
import { addonPreflight, requirementsOf } from './preflight';
import { ADDON_KEYS, chartName, GATEWAY_API, PRESETS, usesLoadBalancer, valuesOf } from './presets';
import { addonRules } from './rules';
import { type AddonKey, addonsSchema, type EnabledAddons, enabledAddons, type LoadBalancerSettings } from './settings';
import { ingressAddress, privateCaReady, webhookAnswers } from './waits';

const PRIVATE_CA = 'private-ca';

const argsSchema = addonsSchema.extend({
  /** The ranges of the cluster's own `cilium.loadBalancer`. With them, `ingressAddress` follows an edit there. */
  clusterRanges: z.array(addressRange).default([]),
  /**
   * Whether a node is left for Traefik's pods while others are drained. If so, Traefik gets two replicas and a
   * PodDisruptionBudget, and if not, one replica. Left out, it gets two replicas and no budget.
   */
  hasSpareNode: z.boolean().optional(),
  mirrors: mirrorsSchema.prefault({}),
});

export interface ClusterAddonsArgs extends z.input<typeof argsSchema> {
  readonly cluster: KubernetesCluster;
  /** Each function is called for the Helm release of that add-on. */
  readonly transform?: Partial<Record<AddonKey, Transform<k8s.helm.v3.ReleaseArgs>>>;
}

interface Context {
  readonly name: string;
  readonly parent: pulumi.Resource;
  readonly args: ClusterAddonsArgs;
  readonly settings: z.output<typeof argsSchema>;
  readonly addons: EnabledAddons;
  readonly kubeconfig: pulumi.Output<string>;
}

/**
 * Installs metrics-server, MetalLB, Traefik and cert-manager from pinned Helm charts. Resources that depend on this
 * component are created once the add-ons work, and deleted while they still do.
 */
export class ClusterAddons extends pulumi.ComponentResource {
  /** The address at which Traefik answers. It is set if `ingress` is on and has a LoadBalancer Service. */
  readonly ingressAddress?: pulumi.Output<string>;
  /** The certificate of the CA behind the ClusterIssuer `private-ca`, as PEM. It is set if `certManager` is on. */
  readonly caCertificate?: pulumi.Output<string>;

  constructor(name: string, args: ClusterAddonsArgs, options?: pulumi.ComponentResourceOptions) {
    const { cluster, transform, ...plain } = args;
    const settings = readSettings(`ClusterAddons "${name}"`, argsSchema, plain, [
      caFileRule,
      (parsed) =>
        applyRules(
          addonRules(() => parsed.clusterRanges),
          parsed,
        ),
    ]);
    super(componentType('ClusterAddons'), name, {}, options);

    const addons = enabledAddons(settings);
    const context = { name, parent: this, args, settings, addons, kubeconfig: workloadKubeconfigOf(cluster) };
    const preflight = ADDON_KEYS.some((key) => addons[key]) ? [declarePreflight(context)] : [];
    const crds = addons.ingress?.gatewayApi ? [declareGatewayApi(context, preflight)] : [];
    if (addons.metrics) declareChart(context, 'metrics', preflight);
    const addresses = addons.loadBalancer ? declareMetalLb(context, addons.loadBalancer, preflight) : [];
    this.caCertificate = addons.certManager && declareCertManager(context, [...preflight, ...crds]);
    this.ingressAddress = addons.ingress && declareTraefik(context, [...preflight, ...crds, ...addresses]);
    this.registerOutputs({ ingressAddress: this.ingressAddress, caCertificate: this.caCertificate });
  }
}

function declarePreflight({ name, parent, args, settings, addons, kubeconfig }: Context): pulumi.Resource {
  const isOwnCluster = args.cluster.anchor !== undefined;
  const requirements = requirementsOf(addons, { isOwnCluster, hasClusterRanges: settings.clusterRanges.length > 0 });
  return new Step(addonPreflight, name, { kubeconfig, isOwnCluster, requirements }, { parent });
}

function declareGatewayApi(
  { name, parent, settings, kubeconfig }: Context,
  dependsOn: pulumi.Resource[],
): pulumi.Resource {
  const inputs = { ...GATEWAY_API, kubeconfig, source: artifactSource(settings.mirrors) };
  return new Step(gatewayApiCrds, name, inputs, { parent, dependsOn });
}

function declareChart(context: Context, key: AddonKey, dependsOn: pulumi.Resource[]): HelmChart {
  const { parent, args, settings, addons } = context;
  const { cluster, mirrors, transform } = args;
  const preset = PRESETS[key];
  const name = chartName(context.name, key);
  return new HelmChart(
    name,
    {
      ...preset,
      cluster,
      mirrors,
      release: preset.chart,
      version: chartVersion(name, addons[key]?.version, preset.version),
      values: valuesOf(key, addons, settings.hasSpareNode),
      // MetalLB's speakers answer ARP requests on the nodes' own interfaces.
      podSecurity: key === 'loadBalancer' ? 'privileged' : undefined,
      transform: { release: transform?.[key] },
    },
    { parent, dependsOn, deletedWith: cluster.anchor },
  );
}

const revisionOf = ({ release }: HelmChart): pulumi.Output<string> => release.status.revision.apply(String);

type CustomObject = TypeMeta & {
  readonly metadata: { readonly name: string; readonly namespace?: string };
  readonly spec: object;
};

/** Creates objects of the chart's own kinds, once its webhook answers for the first of them. */
function declareObjects(
  context: Context,
  key: AddonKey,
  chart: HelmChart,
  objects: readonly [CustomObject, ...CustomObject[]],
): k8s.apiextensions.CustomResource[] {
  const { parent, args, kubeconfig } = context;
  const name = chartName(context.name, key);
  const { metadata, ...sample } = objects[0];
  const inputs = { kubeconfig, sample, revision: revisionOf(chart) };
  const webhook = new Step(webhookAnswers, name, inputs, { parent, dependsOn: chart });
  const options = reserveNames(`${name}-objects`, args.cluster, { parent, dependsOn: webhook });
  return objects.map(
    (object) =>
      new k8s.apiextensions.CustomResource(`${name}-${object.metadata.name}`, object, {
        ...options,
        deletedWith: args.cluster.anchor,
      }),
  );
}

function declareMetalLb(
  context: Context,
  { addresses, nodes }: LoadBalancerSettings,
  dependsOn: pulumi.Resource[],
): pulumi.Resource[] {
  const chart = declareChart(context, 'loadBalancer', dependsOn);
  const apiVersion = 'metallb.io/v1beta1';
  const metadata = { name: 'proxmox-eksd', namespace: PRESETS.loadBalancer.namespace };
  const pool = { addresses: addresses.map(({ start, stop }) => `${start}-${stop}`) };
  const named = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: nodes }] };
  const advertisement = { ipAddressPools: [metadata.name], ...(nodes.length > 0 && { nodeSelectors: [named] }) };
  return declareObjects(context, 'loadBalancer', chart, [
    { apiVersion, kind: 'IPAddressPool', metadata, spec: pool },
    { apiVersion, kind: 'L2Advertisement', metadata, spec: advertisement },
  ]);
}

/**
 * cert-manager makes the CA, and never deletes its Secret. So the key stays out of the state, and an add-on that is
 * removed and added again finds the CA that clients already trust.
 */
function declareCertManager(context: Context, dependsOn: pulumi.Resource[]): pulumi.Output<string> {
  const { name, parent, addons, kubeconfig } = context;
  const chart = declareChart(context, 'certManager', dependsOn);
  const apiVersion = 'cert-manager.io/v1';
  const elsewhere = valueAt(addons.certManager?.values ?? {}, 'clusterResourceNamespace');
  const place = { name: PRIVATE_CA, namespace: (elsewhere as string | undefined) || PRESETS.certManager.namespace };
  const root = `${PRIVATE_CA}-root`;
  const certificate = {
    isCA: true,
    commonName: 'proxmox-eksd private CA',
    secretName: PRIVATE_CA,
    duration: `${CA_HOURS}h0m0s`,
    privateKey: { algorithm: 'ECDSA', size: 256, rotationPolicy: 'Never' },
    issuerRef: { kind: 'Issuer', name: root },
  };
  const objects = declareObjects(context, 'certManager', chart, [
    { apiVersion, kind: 'Issuer', metadata: { ...place, name: root }, spec: { selfSigned: {} } },
    { apiVersion, kind: 'Certificate', metadata: place, spec: certificate },
    { apiVersion, kind: 'ClusterIssuer', metadata: { name: PRIVATE_CA }, spec: { ca: { secretName: PRIVATE_CA } } },
  ]);
  const revision = pulumi.all(objects.map(({ metadata }) => metadata.uid)).apply(digest);
  return new Step(privateCaReady, name, { ...place, kubeconfig, revision }, { parent }).result;
}

function declareTraefik(context: Context, dependsOn: pulumi.Resource[]): pulumi.Output<string> | undefined {
  const { name, parent, settings, addons, kubeconfig } = context;
  const chart = declareChart(context, 'ingress', dependsOn);
  if (!addons.ingress || !usesLoadBalancer(addons.ingress)) return undefined;
  const inputs = {
    kubeconfig,
    namespace: PRESETS.ingress.namespace,
    revision: revisionOf(chart),
    ranges: [...settings.clusterRanges, ...(addons.loadBalancer?.addresses ?? [])],
    wanted: addons.ingress.address,
  };
  return new Step(ingressAddress, name, inputs, { parent, dependsOn: chart }).result;
}
