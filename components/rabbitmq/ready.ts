import type { Lifecycle } from '../core/lifecycle';
import { Hopeless, waitFor } from '../core/wait';
import { Brokers, faultOf, type Place, type Pod } from './brokers';
import { DEFINITIONS_FILE, HOME } from './conf';
import { parseSurvey, type Queue, retyped, SURVEY, surveyFault } from './survey';

const DISBANDING = `${HOME}/disbanding`;

interface ReadyInputs extends Place {
  readonly replicas: number;
  readonly seconds: number;
  readonly username: string;
  readonly password: string;
  /** Those of the definitions. */
  readonly queues: readonly Queue[];
  /** Changes when brokers have been restarted, or one has got a new volume. */
  readonly disturbed: string;
}

interface StatefulSet {
  readonly metadata: { readonly generation: number };
  readonly status: { readonly observedGeneration?: number; readonly updateRevision?: string };
}

/** Ends a run only when the brokers are one cluster that holds every queue, and the admin can log in. */
export const brokersReady: Lifecycle<ReadyInputs> = {
  kind: 'Brokers',
  transient: ['password', 'queues', 'seconds'],
  create: awaitCluster,
  update: (olds, news) => (olds.disturbed === news.disturbed ? Promise.resolve({}) : awaitCluster(news)),

  // All are about to stop, so none should wait for the others to keep a majority. One that is missed only takes longer.
  async delete(olds) {
    const brokers = await Brokers.at(olds);
    await Promise.allSettled(everyBroker(olds).map((ordinal) => brokers.run(ordinal, ['touch', DISBANDING], 10)));
  },
};

const everyBroker = ({ replicas }: ReadyInputs): number[] => [...Array(replicas).keys()];

async function awaitCluster(news: ReadyInputs): Promise<object> {
  const { name, replicas, seconds, username, password, queues } = news;
  const brokers = await Brokers.at(news);
  await waitFor(`the brokers of ${name} to run this version of their settings`, seconds, () =>
    demandRolled(brokers, news),
  );
  await waitFor(`the brokers of ${name} to take their definitions`, seconds, async () => {
    await Promise.all(everyBroker(news).map((ordinal) => brokers.run(ordinal, ['rm', '-f', DISBANDING])));
    await brokers.enableFeatureFlags();
    // A broker skips the queues if another is down as it boots.
    await brokers.run(0, ['rabbitmqctl', 'import_definitions', DEFINITIONS_FILE], 600);
  });
  await waitFor(`the brokers of ${name} to be one cluster`, seconds, async () => {
    const survey = parseSurvey(await brokers.run(0, ['rabbitmqctl', 'eval', SURVEY]));
    const fault = surveyFault(survey, replicas, queues);
    if (fault) throw new Error(fault);
    await brokers.run(replicas - 1, ['rabbitmqctl', 'authenticate_user', username], 60, `${password}\n`);
    if (replicas > 1) await brokers.run(0, ['rabbitmq-queues', 'rebalance', 'quorum'], 600);
    for (const line of retyped(survey, queues)) console.warn(line);
  });
  return {};
}

async function demandRolled(brokers: Brokers, { namespace, name, replicas }: ReadyInputs): Promise<void> {
  const { metadata, status } = await brokers.api.call<StatefulSet>(
    'GET',
    `/apis/apps/v1/namespaces/${namespace}/statefulsets/${name}`,
  );
  if (status.observedGeneration !== metadata.generation) throw new Error('Kubernetes has not seen the change');
  const faults: string[] = [];
  for (const [ordinal, pod] of (await brokers.pods(replicas)).entries()) {
    const isCurrent = pod?.metadata.labels['controller-revision-hash'] === status.updateRevision;
    if (pod && isCurrent) await refuseIfFailing(brokers, ordinal, pod);
    const fault = faultOf(pod) ?? (isCurrent ? undefined : 'waits for its turn');
    if (fault) faults.push(`${brokers.podName(ordinal)} ${fault}`);
  }
  if (faults.length > 0) throw new Error(faults.join('; '));
}

async function refuseIfFailing(brokers: Brokers, ordinal: number, pod: Pod): Promise<void> {
  const { restartCount = 0, state } = pod.status.containerStatuses?.[0] ?? {};
  const { reason, message = '' } = state?.waiting ?? {};
  const stopped = 'The rollout has stopped there. Mend the cause or undo the edit';
  if (/^(ErrImagePull|ImagePullBackOff)$/.test(reason ?? '') && message.includes('not found')) {
    throw new Hopeless(`${pod.metadata.name} has no image: ${message}. ${stopped}`);
  }
  if (reason !== 'CrashLoopBackOff' || restartCount < 2) return;
  const log = await brokers.api.text('GET', `${brokers.podPath(ordinal)}/log?tailLines=200`);
  throw new Hopeless(`${pod.metadata.name} keeps failing. ${stopped}:\n${errorLines(log)}`);
}

/** Without what a failed import may quote of the definitions. */
export function errorLines(log: string): string {
  const lines = log.split('\n').filter((line) => /error|fail/i.test(line) && !/password|secret\b(?!\/)/i.test(line));
  return lines
    .slice(0, 8)
    .map((line) => line.replace(/:\/\/[^/@\s]+@/g, '://[secret]@').slice(0, 300))
    .join('\n');
}
