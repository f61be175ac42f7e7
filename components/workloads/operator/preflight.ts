import { KubernetesApi } from '../../../lib/kubernetes/api';
import { assertWebhooksAnswer, collectionOf } from '../../../lib/kubernetes/discovery';
import type { LiveObject, TypeMeta } from '../../../lib/kubernetes/objects';
import { isUnknown, type Lifecycle } from '../../../lib/pulumi/lifecycle';
import { messageOf, PermanentError, waitFor } from '../../../lib/retry';
import type { OperatorLayout } from './layout';
import { instancesOf, listed } from './live';
import { DEPLOYMENT, groupOf, type Kind, type KubeObject, typeOf } from './objects';

const CERT_MANAGER = 'cert-manager.io';
/** On a CRD, the operator that has `deleteCrds` for it. */
export const DELETED_WITH = 'proxmox-eksd/deleted-with';

export interface PreflightInputs {
  readonly name: string;
  readonly kubeconfig: string;
  /** Set if this stack makes the cluster, and unknown until it has. */
  readonly ownCluster?: string;
  readonly seconds: number;
  readonly kinds: readonly Kind[];
  readonly deleteCrds: boolean;
  /** The types of its custom resources. */
  readonly used: readonly string[];
  /** The kinds that the objects have and the manifest does not define. */
  readonly needs: readonly TypeMeta[];
  readonly providedGroups: readonly string[];
  /** Custom resources of other operators. */
  readonly samples: readonly TypeMeta[];
  /** The Deployments, as `namespace/name`. */
  readonly managers: readonly string[];
}

/** Refuses, before anything of the operator is applied, what the cluster can't take or what would cost objects. */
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
  create: (news) => demand(undefined, news),
  update: demand,
};

const isNew = ({ apiVersion, kind }: TypeMeta, olds?: PreflightInputs): boolean =>
  !olds?.needs.some((old) => old.apiVersion === apiVersion && old.kind === kind);

async function demand(olds: PreflightInputs | undefined, news: PreflightInputs): Promise<object> {
  const api = await KubernetesApi.from(news.kubeconfig);
  await waitFor('the cluster to take the operator', news.seconds, async () => {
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
    ...(await (olds ? orphans(api, olds, news) : foreignObjects(api, news))),
    ...(await removedCrds(api, olds, news)),
  ];
}

function missingPrerequisites(needs: readonly TypeMeta[]): string[] {
  const remedy = 'install it first, or add its manifest as another operator';
  const reasons = needs.map((need) =>
    groupOf(need) === CERT_MANAGER
      ? `it needs cert-manager (${need.apiVersion}), and the cluster has none; ${remedy}`
      : `the cluster has no ${need.kind} in ${need.apiVersion}; correct the object or, if a CRD is missing, ${remedy}`,
  );
  return [...new Set(reasons)];
}

/** After a rename, the old entry's delete would take away what the new one had taken over. */
async function foreignObjects(api: KubernetesApi, { managers }: PreflightInputs): Promise<string[]> {
  const paths = managers.map((place) => `/apis/apps/v1/namespaces/${place.replace('/', '/deployments/')}`);
  const live = await Promise.all(paths.map((path) => api.find(path)));
  const remedy = 'if you renamed the operator, set its name back; otherwise remove the other installation first';
  return managers.filter((_, index) => live[index]).map((place) => `Deployment ${place} exists already; ${remedy}`);
}

/** Nor may a CRD move here from an entry whose delete would take it, and all its objects. */
async function removedCrds(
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

/** Pulumi deletes last, when the manager that knew the kind, and could clear its finalizers, has been replaced. */
async function orphans(api: KubernetesApi, olds: PreflightInputs, news: PreflightInputs): Promise<string[]> {
  const dropped = olds.kinds
    .filter(({ type }) => !news.kinds.some((kind) => kind.type === type))
    .filter(({ type }) => olds.deleteCrds || (olds.used.includes(type) && !news.used.includes(type)));
  const left = (await instancesOf(api, dropped)).map(({ label }) => label);
  const remedy = 'remove those with the old manifest first';
  return left.length > 0 ? [`the manifest no longer has the CRD of ${listed(left)}; ${remedy}`] : [];
}

const oneOfEachKind = (objects: readonly KubeObject[]): KubeObject[] => [
  ...new Map(objects.map((object) => [`${object.apiVersion} ${object.kind}`, object])).values(),
];

/** One custom resource of each kind, to try the webhooks with. Kubernetes' own kinds have none to wait for. */
export function samplesOf(objects: readonly KubeObject[]): TypeMeta[] {
  const custom = objects.filter((object) => groupOf(object).includes('.') && !groupOf(object).endsWith('.k8s.io'));
  return oneOfEachKind(custom).map(({ metadata, ...sample }) => sample);
}

/** What the operator asks of the cluster. */
export function preflightInputsOf(
  plan: OperatorLayout,
): Pick<PreflightInputs, 'kinds' | 'used' | 'needs' | 'samples' | 'managers'> {
  const { kinds, supports, workloads, hooks } = plan;
  const resources = plan.resources.map(({ object }) => object);
  const types = kinds.map(({ type }) => type);
  const foreign = [...supports, ...workloads, ...hooks, ...resources].filter(
    (object) => !types.includes(typeOf(object)),
  );
  return {
    kinds,
    used: [...new Set(resources.map(typeOf))].sort(),
    needs: oneOfEachKind(foreign).map(({ apiVersion, kind }) => ({ apiVersion, kind })),
    samples: samplesOf(foreign),
    managers: workloads
      .filter((object) => typeOf(object) === DEPLOYMENT)
      .map(({ metadata }) => `${metadata.namespace || 'default'}/${metadata.name}`),
  };
}
