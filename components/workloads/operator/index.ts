import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import type { z } from 'zod';
import { type KubernetesCluster, workloadKubeconfigOf, workloadProviderOf } from '../../../lib/contracts/cluster';
import { type ConsentArgs, dataGuard } from '../../../lib/data-loss/guard';
import { digest } from '../../../lib/digest';
import { typeOf } from '../../../lib/kubernetes/objects';
import { reserveNames } from '../../../lib/kubernetes/reserve';
import { caFileRule, mirrorsSchema } from '../../../lib/mirrors/settings';
import { toleranceFor } from '../../../lib/kubernetes/saved-kubeconfig';
import { Step } from '../../../lib/pulumi/step';
import type { Transform } from '../../../lib/pulumi/transform';
import { readSettings } from '../../../lib/schema/read';
import { failedDownloads } from './contents';
import { declareResources } from './custom-resources';
import { mayBlockJobs } from './jobs';
import { layOutOperator } from './layout';
import { moveLosses } from './losses';
import { managerReady } from './manager';
import { operatorNamespace } from './namespace';
import { DEPLOYMENT, JOB, type KubeObject } from './objects';
import { DELETED_WITH, operatorPreflight, preflightInputsOf, samplesOf } from './preflight';
import { declareObject, type ObjectResource, type OperatorContext, withAnnotations } from './resource';
import { downloadRule, operatorRules, passwordRule } from './rules';
import { clusterScopedKinds, operatorSchema, providedGroups } from './settings';

const argsSchema = operatorSchema.extend({ providedGroups, clusterScopedKinds, mirrors: mirrorsSchema.prefault({}) });

export interface KubernetesOperatorArgs extends z.input<typeof argsSchema>, ConsentArgs {
  readonly cluster: KubernetesCluster;
  /** The registry password that goes with `login`. */
  readonly password?: pulumi.Input<string>;
  /** `object` is called for every object except the namespaces. */
  readonly transform?: { readonly object?: Transform<KubeObject> };
}

/**
 * Deploys a kubebuilder or Operator SDK project and its custom resources. Resources that depend on this component are
 * deleted while its manager still runs.
 */
export class KubernetesOperator extends pulumi.ComponentResource {
  constructor(name: string, args: KubernetesOperatorArgs, options?: pulumi.ComponentResourceOptions) {
    const { cluster, password, transform, allowDataLoss, ...plain } = args;
    const settings = readSettings(`KubernetesOperator "${name}"`, argsSchema, plain, [
      caFileRule,
      (parsed) => downloadRule(parsed, () => parsed.mirrors),
      failedDownloads,
      ...operatorRules,
      (parsed) => passwordRule(name, parsed, password !== undefined),
    ]);
    super('proxmox-eksd:index:KubernetesOperator', name, {}, options);

    const layout = layOutOperator(settings, pullSecretName(name), settings.clusterScopedKinds);
    dataGuard().allow(`KubernetesOperator "${name}"`, allowDataLoss);
    dataGuard().check((saved) => moveLosses(name, layout, saved));
    const base = { name, parent: this, cluster, settings, layout };
    const preflight = declarePreflight(base, settings.providedGroups);
    const objectOptions = reserveNames(name, cluster, { parent: this, dependsOn: preflight });
    const context = { ...base, objectOptions, transform: transform?.object };
    const prerequisites = [preflight, ...declareNamespaces(context, preflight)];
    const loginSecrets = settings.login
      ? pullSecrets(name, layout.pullSecretNamespaces, settings.login, password ?? '')
      : [];
    const crds = declareCrds(context, prerequisites);
    const manager = declareManager(context, prerequisites, crds, loginSecrets);
    declareResources(context, manager);
    this.registerOutputs({});
  }
}

function declarePreflight(
  { name, parent, cluster, settings, layout }: Omit<OperatorContext, 'objectOptions'>,
  providedGroups: string[],
): pulumi.Resource {
  const kubeconfig = workloadKubeconfigOf(cluster);
  const { timeout: seconds, deleteCrds } = settings;
  const ownCluster = cluster.anchor && workloadProviderOf(cluster).id;
  const inputs = { name, kubeconfig, ownCluster, seconds, deleteCrds, providedGroups };
  return new Step(
    operatorPreflight,
    name,
    { ...inputs, ...preflightInputsOf(layout) },
    { parent, dependsOn: dataGuard().passed() },
  );
}

function declareNamespaces(
  { name, parent, cluster, layout }: OperatorContext,
  dependsOn: pulumi.Resource,
): pulumi.Resource[] {
  const kubeconfig = workloadKubeconfigOf(cluster);
  const deletedWith = cluster.anchor;
  return layout.namespaces.map(({ name: namespace, labels, annotations }) => {
    const metadata = { name: namespace, labels: labels ?? {}, annotations: annotations ?? {} };
    const inputs = { ...metadata, kubeconfig, kinds: layout.kinds };
    return new Step(operatorNamespace, `${name}/${namespace}`, inputs, { parent, dependsOn, deletedWith });
  });
}

function declareCrds(context: OperatorContext, dependsOn: pulumi.Resource[]): ObjectResource[] {
  const { name, parent, cluster, settings, layout } = context;
  // This provider adopts existing CRDs without a name reservation, because an earlier destroy may have kept them. It is
  // replaced whenever the cluster's own provider is.
  const providerArgs = {
    kubeconfig: pulumi.secret(workloadKubeconfigOf(cluster)),
    clusterIdentifier: workloadProviderOf(cluster).id,
    upsertExistingObjects: true,
    skipUpdateUnreachable: cluster.anchor ? undefined : toleranceFor(workloadKubeconfigOf(cluster)),
  };
  const provider = new k8s.Provider(`${name}-crds`, providerArgs, { parent });
  const annotations = { 'pulumi.com/patchForce': 'true', ...(settings.deleteCrds && { [DELETED_WITH]: name }) };
  const options = { provider, dependsOn, transformations: [], retainOnDelete: !settings.deleteCrds };
  return layout.crds.map((crd) => declareObject(context, withAnnotations(crd, annotations), options));
}

function declareManager(
  context: OperatorContext,
  prerequisites: pulumi.Resource[],
  crds: ObjectResource[],
  loginSecrets: KubeObject[],
): pulumi.Resource {
  const { name, parent, cluster, settings, layout } = context;
  const { timeout: seconds, deleteCrds } = settings;
  const before = [...prerequisites, ...crds];
  const declareStage = (objects: readonly KubeObject[], dependsOn = [...before]): ObjectResource[] => {
    const resources = objects.map((object) => declareObject(context, object, { dependsOn }));
    before.push(...resources);
    return resources;
  };
  declareStage([...layout.supportObjects, ...loginSecrets]);
  const support = [...before];
  const jobs = layout.workloads.filter((object) => typeOf(object) === JOB);
  const workloads = declareStage(layout.workloads.filter((object) => typeOf(object) !== JOB));
  const deployments = workloads.filter(({ object }) => typeOf(object) === DEPLOYMENT);
  // The webhooks come before the wait, because some managers turn ready only after injecting their CA into them.
  // A Job may write that CA, and the certificate that a StatefulSet or DaemonSet waits for. So with Jobs, the webhooks
  // follow only the Deployments, which are not awaited yet.
  const webhooks = declareStage(layout.webhooks, jobs.length > 0 ? [...support, ...deployments] : undefined);
  declareStage(jobs, layout.webhooks.some(mayBlockJobs) ? support : [...support, ...webhooks]);

  const inputs = {
    kubeconfig: workloadKubeconfigOf(cluster),
    seconds,
    deleteCrds,
    kinds: layout.kinds,
    managers: pulumi.all(deployments.map((deployment) => deployment.reference())),
    revision: pulumi.all([...deployments, ...crds].map((resource) => resource.revision())).apply(digest),
    samples: samplesOf(layout.resources.map(({ object }) => object)),
  };
  const deletedWith = deleteCrds ? undefined : cluster.anchor;
  return new Step(managerReady, name, inputs, { parent, dependsOn: before, deletedWith });
}

const pullSecretName = (operator: string): string =>
  `pull-${operator.toLowerCase().replace(/[^a-z0-9]+/g, '-')}`.replace(/-$/, '');

function pullSecrets(
  operator: string,
  namespaces: readonly string[],
  { registry, username }: { readonly registry: string; readonly username: string },
  password: pulumi.Input<string>,
): KubeObject[] {
  const config = pulumi
    .secret(password)
    .apply((text) => JSON.stringify({ auths: { [registry]: { username, password: text } } }));
  return namespaces.map((namespace) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: pullSecretName(operator), namespace },
    type: 'kubernetes.io/dockerconfigjson',
    stringData: { '.dockerconfigjson': config },
  }));
}
