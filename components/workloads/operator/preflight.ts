import { KubernetesApi } from '../../../lib/kubernetes/api';
import { assertWebhooksAnswer, collectionOf } from '../../../lib/kubernetes/discovery';
import { groupOf, type LiveObject, type TypeMeta, typeOf } from '../../../lib/kubernetes/objects';
import { type Lifecycle } from '../../../lib/pulumi/lifecycle';
import { isUnknown } from '../../../lib/pulumi/unofficial/sdk';
import { messageOf, PermanentError, waitFor } from '../../../lib/retry';
import type { OperatorLayout } from './layout';
import { listCustomObjects, shortList } from './live';
import { DEPLOYMENT, isCustom, type CrdKind, type KubeObject } from './objects';

const CERT_MANAGER = 'cert-manager.io';
/** This annotation on a CRD names the operator whose `deleteCrds` would delete the CRD. */
export const DELETED_WITH = 'proxmox-eksd/deleted-with';

export interface PreflightInputs {
  readonly name: string;
  readonly kubeconfig: string;
  /** Set if this stack creates the cluster. It is unknown in a preview until the cluster exists. */
  readonly ownCluster?: string;
  readonly seconds: number;
  readonly kinds: readonly CrdKind[];
  readonly deleteCrds: boolean;
  /** The types of the operator's custom resources, as `typeOf` returns them. */
  readonly used: readonly string[];
  /** The kinds that the cluster must already serve, because the manifest uses them without defining them. */
  readonly needs: readonly TypeMeta[];
  readonly providedGroups: readonly string[];
  /** One custom resource of each kind that belongs to another operator, for a dry run against its webhooks. */
  readonly samples: readonly TypeMeta[];
  /** The operator's Deployments, as `namespace/name`. */
  readonly managers: readonly string[];
}

/**
 * Fails before anything is applied if the cluster lacks a prerequisite, or if the change would delete or orphan
 * objects.
 */
export const operatorPreflight: Lifecycle<PreflightInputs> = {
  kind: 'OperatorTerms',
  notStored: ['kubeconfig', 'ownCluster', 'seconds', 'samples', 'providedGroups'],

  async check(news, olds) {
    const needs = news.needs.filter((need) => !news.providedGroups.includes(groupOf(need)) && isNew(need, olds));
    if (isUnknown(news.kubeconfig)) {
      return isUnknown(news.ownCluster)
        ? missingPrerequisites(needs.filter((need) => groupOf(need) === CERT_MANAGER))
        : [];
    }
    return violations(olds, { ...news, needs }).catch((error: unknown) => {
      console.warn(`Skipped the live check of an operator: ${messageOf(error)}`);
      return [];
    });
  },
  create: (news) => runPreflight(undefined, news),
  update: runPreflight,
};

const isNew = ({ apiVersion, kind }: TypeMeta, olds?: PreflightInputs): boolean =>
  !olds?.needs.some((old) => old.apiVersion === apiVersion && old.kind === kind);

async function runPreflight(olds: PreflightInputs | undefined, news: PreflightInputs): Promise<object> {
  const api = await KubernetesApi.from(news.kubeconfig);
  await waitFor("the operator's prerequisites", news.seconds, async () => {
    const reasons = await violations(olds, news);
    if (reasons.length > 0) throw new PermanentError(reasons.join('\n'));
    await assertWebhooksAnswer(api, news.samples);
  });
  return {};
}

async function violations(olds: PreflightInputs | undefined, news: PreflightInputs): Promise<string[]> {
  const api = await KubernetesApi.from(news.kubeconfig);
  const served = await Promise.all(news.needs.map((need) => collectionOf(api, { ...need, namespace: 'default' })));
  return [
    ...missingPrerequisites(news.needs.filter((_, index) => !served[index])),
    ...(await (olds ? orphanedObjects(api, olds, news) : existingDeployments(api, news))),
    ...(await crdsOwnedElsewhere(api, olds, news)),
  ];
}

function missingPrerequisites(needs: readonly TypeMeta[]): string[] {
  const remedy = 'install it first, or add its manifest as another operator';
  const reasons = needs.map((need) =>
    groupOf(need) === CERT_MANAGER
      ? `the operator needs cert-manager (${need.apiVersion}), and the cluster has none; ${remedy}`
      : `the cluster has no ${need.kind} in ${need.apiVersion}; correct the object or, if a CRD is missing, ${remedy}`,
  );
  return [...new Set(reasons)];
}

/** If a renamed operator adopted its Deployments, deleting the operator of the old name would remove them. */
async function existingDeployments(api: KubernetesApi, { managers }: PreflightInputs): Promise<string[]> {
  const paths = managers.map((manager) => `/apis/apps/v1/namespaces/${manager.replace('/', '/deployments/')}`);
  const live = await Promise.all(paths.map((path) => api.find(path)));
  const remedy = 'if you renamed the operator, set its name back; otherwise remove the other installation first';
  return managers.filter((_, index) => live[index]).map((manager) => `Deployment ${manager} exists already; ${remedy}`);
}

/** A CRD can't move here from an operator with `deleteCrds`, whose removal would delete it and all its objects. */
async function crdsOwnedElsewhere(
  api: KubernetesApi,
  olds: PreflightInputs | undefined,
  news: PreflightInputs,
): Promise<string[]> {
  const added = news.kinds.filter(({ type }) => !olds?.kinds.some((kind) => kind.type === type));
  const reasons = added.map(async ({ plural, group }) => {
    const crd = await api.find<LiveObject>(
      `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${plural}.${group}`,
    );
    const owner = crd?.metadata.annotations?.[DELETED_WITH] ?? news.name;
    const remedy = 'turn its deleteCrds off and run `up` first';
    return owner === news.name ? [] : `CRD ${plural}.${group} would be deleted with operator "${owner}"; ${remedy}`;
  });
  return (await Promise.all(reasons)).flat();
}

/**
 * Finds objects whose CRD has left the manifest. Pulumi deletes last, so by then the manager that could clear their
 * finalizers would have been replaced.
 */
async function orphanedObjects(api: KubernetesApi, olds: PreflightInputs, news: PreflightInputs): Promise<string[]> {
  const dropped = olds.kinds
    .filter(({ type }) => !news.kinds.some((kind) => kind.type === type))
    .filter(({ type }) => olds.deleteCrds || (olds.used.includes(type) && !news.used.includes(type)));
  const orphans = (await listCustomObjects(api, dropped)).map(({ label }) => label);
  const remedy = 'remove those with the old manifest first';
  return orphans.length > 0 ? [`the manifest no longer has the CRD of ${shortList(orphans)}; ${remedy}`] : [];
}

const oneOfEachKind = (objects: readonly KubeObject[]): KubeObject[] => [
  ...new Map(objects.map((object) => [`${object.apiVersion} ${object.kind}`, object])).values(),
];

/** Returns one custom resource of each kind, for a dry run against the webhooks. Built-in kinds need none. */
export function samplesOf(objects: readonly KubeObject[]): TypeMeta[] {
  const custom = objects.filter(isCustom);
  return oneOfEachKind(custom).map(({ metadata, ...sample }) => sample);
}

export function preflightInputsOf(
  layout: OperatorLayout,
): Pick<PreflightInputs, 'kinds' | 'used' | 'needs' | 'samples' | 'managers'> {
  const { kinds, supportObjects, workloads, webhooks } = layout;
  const resources = layout.resources.map(({ object }) => object);
  const types = kinds.map(({ type }) => type);
  const external = [...supportObjects, ...workloads, ...webhooks, ...resources].filter(
    (object) => !types.includes(typeOf(object)),
  );
  return {
    kinds,
    used: [...new Set(resources.map(typeOf))].sort(),
    needs: oneOfEachKind(external).map(({ apiVersion, kind }) => ({ apiVersion, kind })),
    samples: samplesOf(external),
    managers: workloads
      .filter((object) => typeOf(object) === DEPLOYMENT)
      .map(({ metadata }) => `${metadata.namespace || 'default'}/${metadata.name}`),
  };
}
