import type * as pulumi from '@pulumi/pulumi';
import type { KubernetesCluster } from '../../../lib/contracts/cluster';
import { dataGuard } from '../../../lib/data-loss/guard';
import type { Transform } from '../../../lib/pulumi/transform';
import type { OperatorLayout } from './deployment';
import { keepIfClaim } from './losses';
import { DEPLOYMENT, type KubeObject, typeOf } from './objects';
import { annotated, ObjectResource } from './resource';
import type { OperatorSettings } from './settings';

/** What each stage of an operator is declared from. */
export interface Parts {
  readonly name: string;
  readonly parent: pulumi.Resource;
  readonly cluster: KubernetesCluster;
  readonly settings: OperatorSettings;
  readonly plan: OperatorLayout;
  /** What every object but the CRDs is declared with. */
  readonly objectOptions: pulumi.CustomResourceOptions;
  readonly transform?: Transform<KubeObject>;
}

// The plugin would wait for the pods of these, which either come later or have a wait of ours that says more.
const UNAWAITED = [DEPLOYMENT, 'Service', 'Ingress.networking.k8s.io', 'PersistentVolumeClaim'];

export function declareObject(
  { name, cluster, settings, plan, objectOptions, transform }: Parts,
  given: KubeObject,
  own: pulumi.CustomResourceOptions,
  seconds: number = settings.timeout,
): ObjectResource {
  const object = UNAWAITED.includes(typeOf(given)) ? annotated(given, { 'pulumi.com/skipAwait': 'true' }) : given;
  const customTimeouts = { create: `${seconds}s`, update: `${seconds}s`, delete: `${seconds}s` };
  const options = { ...objectOptions, deletedWith: cluster.anchor, customTimeouts, ...own };
  transform?.(object, options, name);
  keepIfClaim(dataGuard(), object);
  return new ObjectResource(name, object, options, plan.kinds.find(({ type }) => type === typeOf(object))?.versions);
}
