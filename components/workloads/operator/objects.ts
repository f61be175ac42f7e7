import { z } from 'zod';
import { groupOf, type TypeMeta, typeOf } from '../../../lib/kubernetes/objects';

const name = z.string().min(1);
const container = z.looseObject({ name, image: name });
const containers = z.array(container);
const pod = z.looseObject({
  containers,
  initContainers: containers.nullish(),
  imagePullSecrets: z.array(z.object({ name })).nullish(),
});
const templated = z.looseObject({ template: z.looseObject({ spec: pod }) });
const texts = z.record(z.string(), z.string()).nullish();

const anyObject = z.looseObject({
  apiVersion: z.string().regex(/^([a-z0-9.-]+\/)?[a-z0-9]+$/),
  kind: z.string().regex(/^[A-Za-z][\w-]*$/),
  metadata: z.looseObject({
    name: z.string().regex(/^[^\s/%?#]+$/),
    namespace: z
      .string()
      .regex(/^[a-z0-9-]*$/)
      .nullish(),
    labels: texts,
    annotations: texts,
  }),
});
const workload = anyObject.extend({ spec: templated });
const cronJob = anyObject.extend({ spec: z.looseObject({ jobTemplate: z.looseObject({ spec: templated }) }) });
const crd = anyObject.extend({
  apiVersion: z.literal('apiextensions.k8s.io/v1'),
  spec: z.looseObject({
    group: name,
    scope: name,
    names: z.looseObject({ kind: name, plural: name }),
    versions: z.array(z.looseObject({ name, served: z.boolean(), storage: z.boolean() })).min(1),
  }),
});

export type KubeObject = z.output<typeof anyObject>;
export type PodSpec = z.output<typeof pod>;
export type Container = z.output<typeof container>;

/** A kind of custom resource, as its CRD defines it. */
export interface CrdKind {
  /** The kind and group, as `typeOf` returns them. */
  readonly type: string;
  readonly group: string;
  readonly plural: string;
  readonly namespaced: boolean;
  readonly versions: readonly string[];
  /** The served versions. The storage version comes first, because reading it needs no conversion webhook. */
  readonly served: readonly string[];
}

export const CRD = 'CustomResourceDefinition.apiextensions.k8s.io';
export const DEPLOYMENT = 'Deployment.apps';
export const JOB = 'Job.batch';
const WORKLOADS = [DEPLOYMENT, 'StatefulSet.apps', 'DaemonSet.apps', JOB];
const CRON_JOB = 'CronJob.batch';
const SCHEMAS = new Map<string, z.ZodType>([
  ...WORKLOADS.map((type) => [type, workload] as const),
  [CRON_JOB, cronJob],
  [CRD, crd],
]);

/** Kubernetes' own API groups have no dot, or end in k8s.io. A few CRDs' groups end so too. */
export const isCustom = (object: TypeMeta): boolean =>
  groupOf(object).includes('.') && !groupOf(object).endsWith('.k8s.io');

/** Returns `namespace/name`, or only the name if the namespace is `default` or is not set. */
export function namespacedName({ metadata: { name, namespace } }: KubeObject): string {
  return namespace && namespace !== 'default' ? `${namespace}/${name}` : name;
}

export const identityOf = (object: KubeObject): string => `${typeOf(object)} ${namespacedName(object)}`;

/**
 * Returns the paths of required fields that are missing or malformed. Their values may be secret, so they are left out.
 */
export function invalidFields(value: unknown): string[] {
  const head = anyObject.safeParse(value);
  const type = head.success ? typeOf(head.data) : '';
  const schema = SCHEMAS.get(type) ?? anyObject;
  return schema.safeParse(value).error?.issues.map(({ path }) => path.join('.') || 'apiVersion') ?? [];
}

export function podOf(object: KubeObject): PodSpec | undefined {
  if (typeOf(object) === CRON_JOB) return (object as z.output<typeof cronJob>).spec.jobTemplate.spec.template.spec;
  return WORKLOADS.includes(typeOf(object)) ? (object as z.output<typeof workload>).spec.template.spec : undefined;
}

export function containersOf(object: KubeObject): Container[] {
  const { containers = [], initContainers } = podOf(object) ?? {};
  return [...containers, ...(initContainers ?? [])];
}

export function kindsOf(objects: readonly KubeObject[]): CrdKind[] {
  return objects
    .filter((object) => typeOf(object) === CRD)
    .map((object) => {
      const { group, scope, names, versions } = (object as z.output<typeof crd>).spec;
      const served = versions.filter(({ served }) => served).sort((a, b) => Number(b.storage) - Number(a.storage));
      return {
        type: `${names.kind}.${group}`,
        group,
        plural: names.plural,
        namespaced: scope === 'Namespaced',
        versions: versions.map(({ name }) => name),
        served: served.map(({ name }) => name),
      };
    });
}
