import { BROKER_VOLUME } from '../../../lib/contracts/names';
import { KubernetesApi } from '../../../lib/kubernetes/api';
import type { Pod, StatusCondition } from '../../../lib/kubernetes/objects';

export const CONTAINER = 'rabbitmq';
export const VERSION_LABEL = 'app.kubernetes.io/version';

export const selectorOf = (name: string): Record<string, string> => ({
  'app.kubernetes.io/name': 'rabbitmq',
  'app.kubernetes.io/instance': name,
});

/** The StatefulSet expects a broker's PersistentVolumeClaim to have this name. */
export const claimName = (name: string, ordinal: number): string => `${BROKER_VOLUME}-${name}-${ordinal}`;

/** The cluster, namespace and name of the brokers' StatefulSet. */
export interface BrokersRef {
  readonly kubeconfig: string;
  readonly namespace: string;
  readonly name: string;
}

/** Runs a command in a broker's container, with this standard input, and returns its output. */
export type Exec = (command: string[], input: string) => Promise<string>;

/** The live brokers of one RabbitMqHa. */
export class Brokers {
  readonly path: string;

  private constructor(
    readonly api: KubernetesApi,
    private readonly ref: BrokersRef,
  ) {
    this.path = `/api/v1/namespaces/${ref.namespace}`;
  }

  static async at(ref: BrokersRef): Promise<Brokers> {
    return new Brokers(await KubernetesApi.from(ref.kubeconfig), ref);
  }

  podName = (ordinal: number): string => `${this.ref.name}-${ordinal}`;
  podPath = (ordinal: number): string => `${this.path}/pods/${this.podName(ordinal)}`;
  claimPath = (ordinal: number): string => `${this.path}/persistentvolumeclaims/${claimName(this.ref.name, ordinal)}`;

  /** Returns the pods by ordinal, with undefined for a missing one. */
  pods(replicas: number): Promise<(Pod | undefined)[]> {
    return Promise.all(Array.from({ length: replicas }, (_, ordinal) => this.api.find<Pod>(this.podPath(ordinal))));
  }

  run(ordinal: number, command: string[], seconds = 120, input = ''): Promise<string> {
    const container = { namespace: this.ref.namespace, pod: this.podName(ordinal), name: CONTAINER };
    return this.api.exec(container, command, seconds, input);
  }

  /** Returns a function that runs commands in the first of these pods that is ready. */
  execInReady(pods: readonly (Pod | undefined)[], seconds: number): Exec {
    const ordinal = pods.findIndex((pod) => !whyNotReady(pod));
    if (ordinal < 0) throw new Error('no broker is ready');
    return (command, input) => this.run(ordinal, command, seconds, input);
  }

  /** The next minor version may refuse to start unless all feature flags of the current one are enabled. */
  async enableFeatureFlags(): Promise<void> {
    await this.run(0, ['rabbitmqctl', 'enable_feature_flag', 'all'], 600);
  }
}

/** Returns why the broker is not serving, or undefined if it is. */
export function whyNotReady(pod: Pod | undefined): string | undefined {
  if (!pod) return 'has no pod';
  if (pod.metadata.deletionTimestamp) return 'is stopping';
  const condition = (type: string): StatusCondition | undefined =>
    pod.status.conditions?.find((entry) => entry.type === type);
  if (condition('Ready')?.status === 'True') return undefined;
  const waiting = pod.status.containerStatuses?.[0]?.state.waiting;
  return `is not ready (${condition('PodScheduled')?.message ?? waiting?.message ?? waiting?.reason ?? 'see its log and events'})`;
}
