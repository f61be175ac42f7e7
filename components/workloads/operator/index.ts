import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import type { z } from 'zod';
import { type KubernetesCluster, workloadProviderOf } from '../../../lib/contracts/cluster';
import { digest } from '../../../lib/digest';
import { reserveNames } from '../../../lib/kubernetes/reserve';
import { Step } from '../../../lib/pulumi/step';
import type { Transform } from '../../../lib/pulumi/transform';
import { readSettings } from '../../../lib/schema/read';
import { declareResources } from './custom-resources';
import { layOutOperator } from './layout';
import { managerReady } from './manager';
import { operatorNamespace } from './namespace';
import { DEPLOYMENT, type KubeObject, typeOf } from './objects';
import { DELETED_WITH, operatorPreflight, preflightInputsOf, samplesOf } from './preflight';
import { annotated, declareObject, type ObjectResource, type Parts } from './resource';
import { operatorRules } from './rules';
import { operatorSchema, providedGroups } from './settings';

const argsSchema = operatorSchema.extend({ providedGroups });

export interface KubernetesOperatorArgs extends z.input<typeof argsSchema> {
  readonly cluster: KubernetesCluster;
  /** For `login`. */
  readonly password?: pulumi.Input<string>;
  /** `object` is called for each one but the namespaces. */
  readonly transform?: { readonly object?: Transform<KubeObject> };
}

/** A kubebuilder or Operator SDK project, and its custom resources. What depends on it goes while the manager runs. */
export class KubernetesOperator extends pulumi.ComponentResource {
  constructor(name: string, args: KubernetesOperatorArgs, options?: pulumi.ComponentResourceOptions) {
    const { cluster, password, transform, ...plain } = args;
    const noPassword = { path: 'password', message: 'is missing; add it for login' };
    const settings = readSettings(`KubernetesOperator "${name}"`, argsSchema, plain, [
      ...operatorRules,
      ({ login }) => (login && password === undefined ? [noPassword] : []),
    ]);
    super('proxmox-eksd:index:KubernetesOperator', name, {}, options);

    const plan = layOutOperator(settings, pullSecretName(name));
    const basics = { name, parent: this, cluster, settings, plan };
    const terms = declarePreflight(basics, settings.providedGroups);
    const objectOptions = reserveNames(name, cluster, { parent: this, dependsOn: terms });
    const parts = { ...basics, objectOptions, transform: transform?.object };
    const places = [terms, ...declareNamespaces(parts, terms)];
    const logins = settings.login ? pullSecrets(name, plan.pullers, settings.login, password ?? '') : [];
    declareResources(parts, declareManager(parts, places, declareCrds(parts, places), logins));
    this.registerOutputs({});
  }
}

function declarePreflight(
  { name, parent, cluster, settings, plan }: Omit<Parts, 'objectOptions'>,
  providedGroups: string[],
): pulumi.Resource {
  const { kubeconfig, anchor } = cluster;
  const { timeout: seconds, deleteCrds } = settings;
  const ownCluster = anchor && workloadProviderOf(cluster).id;
  const inputs = { name, kubeconfig, ownCluster, seconds, deleteCrds, providedGroups };
  return new Step(operatorPreflight, name, { ...inputs, ...preflightInputsOf(plan) }, { parent });
}

function declareNamespaces({ name, parent, cluster, plan }: Parts, dependsOn: pulumi.Resource): pulumi.Resource[] {
  const { kubeconfig, anchor: deletedWith } = cluster;
  return plan.namespaces.map(({ name: namespace, labels, annotations }) => {
    const metadata = { name: namespace, labels: labels ?? {}, annotations: annotations ?? {} };
    const inputs = { ...metadata, kubeconfig, kinds: plan.kinds };
    return new Step(operatorNamespace, `${name}/${namespace}`, inputs, { parent, dependsOn, deletedWith });
  });
}

function declareCrds(parts: Parts, dependsOn: pulumi.Resource[]): ObjectResource[] {
  const { name, parent, cluster, settings, plan } = parts;
  // CRDs are taken over without a reservation, as an earlier destroy may have kept them. This provider is replaced
  // when the cluster's own is.
  const upserting = {
    kubeconfig: pulumi.secret(cluster.kubeconfig),
    clusterIdentifier: workloadProviderOf(cluster).id,
    upsertExistingObjects: true,
  };
  const provider = new k8s.Provider(`${name}-crds`, upserting, { parent });
  const annotations = { 'pulumi.com/patchForce': 'true', ...(settings.deleteCrds && { [DELETED_WITH]: name }) };
  const options = { provider, dependsOn, transformations: [], retainOnDelete: !settings.deleteCrds };
  return plan.crds.map((crd) => declareObject(parts, annotated(crd, annotations), options));
}

function declareManager(
  parts: Parts,
  places: pulumi.Resource[],
  crds: ObjectResource[],
  logins: KubeObject[],
): pulumi.Resource {
  const { name, parent, cluster, settings, plan } = parts;
  const { timeout: seconds, deleteCrds } = settings;
  const before = [...places, ...crds];
  const stage = (objects: readonly KubeObject[]): ObjectResource[] => {
    const dependsOn = [...before];
    const resources = objects.map((object) => declareObject(parts, object, { dependsOn }));
    before.push(...resources);
    return resources;
  };
  stage([...plan.supports, ...logins]);
  const deployments = stage(plan.workloads).filter(({ object }) => typeOf(object) === DEPLOYMENT);
  // Before the wait, since some managers turn ready only when they have put their CA into these.
  stage(plan.hooks);

  const inputs = {
    ...{ kubeconfig: cluster.kubeconfig, seconds, deleteCrds, kinds: plan.kinds },
    managers: pulumi.all(deployments.map((deployment) => deployment.reference())),
    revision: pulumi.all([...deployments, ...crds].map((resource) => resource.revision())).apply(digest),
    samples: samplesOf(plan.resources.map(({ object }) => object)),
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
