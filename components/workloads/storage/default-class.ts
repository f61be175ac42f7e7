import type { StepInputs } from '../../../lib/contracts/steps';
import { KubernetesApi } from '../../../lib/kubernetes/api';
import { permanentIfRefused, tolerate } from '../../../lib/kubernetes/http-status';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { waitFor } from '../../../lib/retry';

const SECONDS = 60;
const CLASSES = '/apis/storage.k8s.io/v1/storageclasses';
const IS_DEFAULT = 'storageclass.kubernetes.io/is-default-class';
// Kubernetes still honours this older annotation.
const IS_DEFAULT_BETA = 'storageclass.beta.kubernetes.io/is-default-class';

type DefaultClassInputs = StepInputs['DefaultClass'] & {
  readonly kubeconfig: string;
  /** A class that has been replaced has lost its annotation. */
  readonly classUid: string;
  /** The program always passes true, so a refresh that finds no default class causes an update. */
  readonly clusterHasDefault: boolean;
};

/**
 * Makes a StorageClass the default one, unless the cluster has one. Among several defaults Kubernetes takes the newest,
 * so an annotation on the class itself would take the claims from the cluster's own.
 */
export const defaultClass: Lifecycle<DefaultClassInputs> = {
  kind: 'DefaultClass',
  create: markUnlessTaken,
  update: (_olds, news) => markUnlessTaken(news),
  async read({ kubeconfig }) {
    // A refresh must still work while the cluster is down, since the run that follows may mend it.
    return { clusterHasDefault: await hasDefault(await KubernetesApi.from(kubeconfig)).catch(() => true) };
  },
  async delete({ kubeconfig, className }) {
    const api = await KubernetesApi.from(kubeconfig);
    await waitFor(`StorageClass ${className} to stop being the default`, SECONDS, () =>
      mark(api, className, null).catch(tolerate(404)).catch(permanentIfRefused),
    );
  },
};

async function markUnlessTaken({ kubeconfig, className }: DefaultClassInputs): Promise<object> {
  const api = await KubernetesApi.from(kubeconfig);
  await waitFor(`StorageClass ${className} to become the default`, SECONDS, async () => {
    if (!(await hasDefault(api).catch(permanentIfRefused)))
      await mark(api, className, 'true').catch(permanentIfRefused);
  });
  return {};
}

async function hasDefault(api: KubernetesApi): Promise<boolean> {
  const classes = await api.list<{ metadata: { annotations?: Record<string, string> } }>(CLASSES);
  return classes.some(({ metadata }) =>
    [IS_DEFAULT, IS_DEFAULT_BETA].some((key) => metadata.annotations?.[key] === 'true'),
  );
}

const mark = (api: KubernetesApi, className: string, value: 'true' | null): Promise<object> =>
  api.call('PATCH', `${CLASSES}/${className}`, { metadata: { annotations: { [IS_DEFAULT]: value } } });
