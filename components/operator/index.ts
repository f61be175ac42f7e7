import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import type { z } from 'zod';
import { digest } from '../core/digest';
import { Step } from '../core/step';
import type { Transform } from '../core/transform';
import type { KubernetesCluster } from '../kubernetes/cluster';
import { readSettings } from '../settings/read';
import { conditionMet } from './condition';
import { managerReady } from './manager';
import { operatorNamespace } from './namespace';
import { DEPLOYMENT, type KubeObject, placeOf, typeOf } from './objects';
import { type Plan, planOperator } from './plan';
import { pullSecretName, pullSecrets } from './pull-secret';
import { annotated, ObjectResource } from './resource';
import { operatorRules } from './rules';
import { samplesOf, termsOf } from './samples';
import { operatorSchema, providedGroups } from './settings';
import { operatorTerms } from './terms';

const argsSchema = operatorSchema.extend({ providedGroups });

export interface KubernetesOperatorArgs extends z.input<typeof argsSchema> {
  readonly cluster: KubernetesCluster;
  /** For `login`. */
  readonly password?: pulumi.Input<string>;
  /** `object` is called for each one but the namespaces. */
  readonly transform?: { readonly object?: Transform<KubeObject> };
}

interface Parts {
  readonly name: string;
  readonly args: KubernetesOperatorArgs;
  readonly settings: z.output<typeof argsSchema>;
  readonly plan: Plan;
}

// The plugin would wait for the pods of these, which either come later or have a wait of ours that says more.
const UNAWAITED = [DEPLOYMENT, 'Service', 'Ingress.networking.k8s.io', 'PersistentVolumeClaim'];

/** A kubebuilder or Operator SDK project, and its custom resources. What depends on it goes while the manager runs. */
export class KubernetesOperator extends pulumi.ComponentResource {
  constructor(name: string, args: KubernetesOperatorArgs, options?: pulumi.ComponentResourceOptions) {
    const { cluster, password, transform, ...plain } = args;
    const settings = readSettings(`KubernetesOperator "${name}"`, argsSchema, plain, [
      ...operatorRules,
      ({ login }) =>
        login && password === undefined ? [{ path: 'password', message: 'is missing; add it for login' }] : [],
    ]);
    super('proxmox-eksd:index:KubernetesOperator', name, {}, options);

    const parts = { name, args, settings, plan: planOperator(settings, pullSecretName(name)) };
    const namespaces = this.declareNamespaces(parts);
    const crds = this.declareCrds(parts, namespaces);
    const manager = this.declareManager(parts, namespaces, crds);
    this.declareResources(parts, manager);
    this.registerOutputs({});
  }

  private declareNamespaces({ name, args: { cluster }, settings, plan }: Parts): pulumi.Resource[] {
    const { kubeconfig, anchor, provider } = cluster;
    const { timeout: seconds, providedGroups, deleteCrds } = settings;
    const terms = {
      kubeconfig,
      ownCluster: anchor && provider.id,
      seconds,
      providedGroups,
      ...termsOf(plan, deleteCrds),
    };
    const agreed = new Step(operatorTerms, name, terms, { parent: this });
    const namespaces = plan.namespaces.map(({ name: namespace, labels, annotations }) => {
      const inputs = {
        kubeconfig,
        name: namespace,
        labels: labels ?? {},
        annotations: annotations ?? {},
        kinds: plan.kinds,
      };
      return new Step(operatorNamespace, `${name}/${namespace}`, inputs, {
        parent: this,
        dependsOn: agreed,
        deletedWith: anchor,
      });
    });
    return [agreed, ...namespaces];
  }

  private declareCrds(parts: Parts, dependsOn: pulumi.Resource[]): ObjectResource[] {
    const { name, args, settings, plan } = parts;
    const { kubeconfig, provider: usual } = args.cluster;
    // Only CRDs, which an earlier destroy may have kept, are taken over. It is replaced when the cluster's own is.
    const upserting = {
      kubeconfig: pulumi.secret(kubeconfig),
      clusterIdentifier: usual.id,
      upsertExistingObjects: true,
    };
    const provider = new k8s.Provider(`${name}-crds`, upserting, { parent: this });
    const options = { provider, dependsOn, retainOnDelete: !settings.deleteCrds };
    return plan.crds.map((crd) => this.declare(parts, annotated(crd, 'patchForce', 'true'), options));
  }

  private declareManager(parts: Parts, namespaces: pulumi.Resource[], crds: ObjectResource[]): pulumi.Resource {
    const { name, args, settings, plan } = parts;
    const { timeout: seconds, deleteCrds, login } = settings;
    const before = [...namespaces, ...crds];
    const stage = (objects: readonly KubeObject[]): ObjectResource[] => {
      const dependsOn = [...before];
      const resources = objects.map((object) => this.declare(parts, object, { dependsOn }));
      before.push(...resources);
      return resources;
    };
    stage([...plan.supports, ...(login ? pullSecrets(name, plan.pullers, login, args.password ?? '') : [])]);
    const deployments = stage(plan.workloads).filter(({ object }) => typeOf(object) === DEPLOYMENT);
    // Before the wait, since some managers turn ready only when they have put their CA into these.
    stage(plan.hooks);

    const inputs = {
      ...{ kubeconfig: args.cluster.kubeconfig, seconds, deleteCrds, kinds: plan.kinds },
      managers: pulumi.all(deployments.map((deployment) => deployment.reference())),
      revision: pulumi.all([...deployments, ...crds].map((resource) => resource.revision())).apply(digest),
      samples: samplesOf(plan.resources.map(({ object }) => object)),
    };
    const deletedWith = deleteCrds ? undefined : args.cluster.anchor;
    return new Step(managerReady, name, inputs, { parent: this, dependsOn: before, deletedWith });
  }

  private declareResources(parts: Parts, manager: pulumi.Resource): void {
    for (const { object, waitFor: condition, seconds } of parts.plan.resources) {
      // As kubectl deletes. In the foreground, a manager makes again what Kubernetes removes.
      const given = annotated(object, 'deletionPropagationPolicy', 'background');
      // Deleted even if the whole cluster goes: a finalizer may clear up outside it.
      const resource = this.declare(parts, given, { dependsOn: manager, deletedWith: undefined }, seconds);
      if (!condition) continue;
      const { kubeconfig } = parts.args.cluster;
      const inputs = { kubeconfig, seconds, condition, object: resource.reference(), revision: resource.revision() };
      new Step(conditionMet, `${parts.name}/${typeOf(object)}/${placeOf(object)}`, inputs, { parent: this });
    }
  }

  private declare(
    { name, args, settings, plan }: Parts,
    given: KubeObject,
    own: pulumi.CustomResourceOptions,
    seconds = settings.timeout,
  ): ObjectResource {
    const object = UNAWAITED.includes(typeOf(given)) ? annotated(given, 'skipAwait', 'true') : given;
    const { provider, anchor } = args.cluster;
    const customTimeouts = { create: `${seconds}s`, update: `${seconds}s`, delete: `${seconds}s` };
    const options = { parent: this, provider, deletedWith: anchor, customTimeouts, ...own };
    args.transform?.object?.(object, options, name);
    return new ObjectResource(name, object, options, plan.kinds.find(({ type }) => type === typeOf(object))?.versions);
  }
}
