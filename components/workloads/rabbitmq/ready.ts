import type { LiveObject, ObjectStatus, Pod } from '../../../lib/kubernetes/objects';
import { type Lifecycle } from '../../../lib/pulumi/lifecycle';
import { isUnknown } from '../../../lib/pulumi/unofficial/sdk';
import { redact } from '../../../lib/redact';
import { PermanentError, waitFor } from '../../../lib/retry';
import {
  brokerReportProblem,
  parseBrokerReport,
  type Queue,
  REPORT_EXPRESSION,
  queueTypeWarnings,
} from './broker-report';
import { Brokers, whyNotReady } from './brokers';
import { HOME, scriptText } from './conf';
import { EDIT_KEYS, type EditInputs, finishEdit, replaceBootFiles } from './definitions-steps';
import { importAll } from './live-definitions';

const SHUTDOWN_MARKER = `${HOME}/disbanding`;

interface ReadyInputs extends EditInputs {
  readonly username: string;
  readonly password: string;
  /** The queues that the definitions declare. */
  readonly queues: readonly Queue[];
  /** The version that every broker has reached. Later runs stay on it unless the user sets another. */
  readonly version: string;
  /** The result of the `Definitions` step. */
  readonly appliedTo: string;
  /** True if the brokers' start script doesn't set the disk limit, so that this step must set it in each new pod. */
  readonly lacksDiskLimit: boolean;
  /** Changes when brokers were restarted, or when one was given a new volume. */
  readonly disturbed: string;
}

interface StatefulSet extends LiveObject {
  readonly status: ObjectStatus & { readonly updateRevision?: string };
}

/** Waits until the brokers form one cluster that has the current definitions, and the admin can log in. */
export const brokersReady: Lifecycle<ReadyInputs> = {
  kind: 'Brokers',
  notStored: [...EDIT_KEYS, 'appliedTo', 'password', 'queues', 'lacksDiskLimit'],
  async needsUpdate(news) {
    if (!news.lacksDiskLimit || isUnknown(news.kubeconfig)) return false;
    return (await withoutDiskLimit(await Brokers.at(news), news).catch(() => [])).length > 0;
  },
  create: (news) => reconcile(news),
  update: (olds, news) => reconcile(news, olds),

  // All brokers are about to stop, so this file tells them not to wait for a quorum. A broker that misses it only takes
  // longer to stop.
  async delete(olds) {
    const brokers = await Brokers.at(olds);
    await Promise.allSettled(ordinalsOf(olds).map((ordinal) => brokers.run(ordinal, ['touch', SHUTDOWN_MARKER], 10)));
  },
};

const ordinalsOf = ({ replicas }: ReadyInputs): number[] => [...Array(replicas).keys()];

async function reconcile(news: ReadyInputs, olds?: ReadyInputs): Promise<object> {
  const { name, seconds } = news;
  const brokers = await Brokers.at(news);
  const isEdited = olds?.ledger !== news.ledger && news.changes.length > 0;
  const isDisturbed = olds?.disturbed !== news.disturbed;
  if (isEdited) await replaceBootFiles(brokers, news);
  if (isDisturbed) {
    await waitFor(`the brokers of ${name} to restart with their current settings`, seconds, () =>
      assertRolledOut(brokers, news),
    );
  }
  if (isEdited) await finishEdit(brokers, news, news.appliedTo);
  if (isDisturbed) await awaitCluster(brokers, news);
  await waitFor(`the brokers of ${name} to set their disk limit`, seconds, async () => {
    for (const lacking of news.lacksDiskLimit ? await withoutDiskLimit(brokers, news) : []) {
      await brokers.run(lacking, ['bash', '-c', scriptText('disk-limit.sh'), 'disk-limit.sh', 'running']);
    }
  });
  return {};
}

async function readyBrokers(brokers: Brokers, { replicas }: ReadyInputs): Promise<number[]> {
  return (await brokers.pods(replicas)).flatMap((pod, ordinal) => (whyNotReady(pod) ? [] : ordinal));
}

async function withoutDiskLimit(brokers: Brokers, news: ReadyInputs): Promise<number[]> {
  const lists = (await readyBrokers(brokers, news)).map(async (ordinal) =>
    (await brokers.run(ordinal, ['ls', `${HOME}/conf.d`], 10)).includes('disk-limit.conf') ? [] : [ordinal],
  );
  return (await Promise.all(lists)).flat();
}

async function awaitCluster(brokers: Brokers, news: ReadyInputs): Promise<void> {
  const { name, replicas, seconds, username, password, queues } = news;
  await waitFor(`the brokers of ${name} to import their definitions`, seconds, async () => {
    await Promise.all(ordinalsOf(news).map((ordinal) => brokers.run(ordinal, ['rm', '-f', SHUTDOWN_MARKER])));
    await brokers.enableFeatureFlags();
    // The import is repeated, because a broker skips the queues if another broker is down while it boots.
    await importAll((command, input) => brokers.run(0, command, 600, input), news.definitions);
  });
  await waitFor(`the brokers of ${name} to form one cluster`, seconds, async () => {
    const report = parseBrokerReport(await brokers.run(0, ['rabbitmqctl', 'eval', REPORT_EXPRESSION]));
    const problem = brokerReportProblem(report, replicas, queues);
    if (problem) throw new Error(problem);
    await brokers.run(replicas - 1, ['rabbitmqctl', 'authenticate_user', username], 60, `${password}\n`);
    if (replicas > 1) await brokers.run(0, ['rabbitmq-queues', 'rebalance', 'quorum'], 600);
    for (const line of queueTypeWarnings(report, queues)) console.warn(line);
  });
}

async function assertRolledOut(brokers: Brokers, { namespace, name, replicas }: ReadyInputs): Promise<void> {
  const { metadata, status } = await brokers.api.call<StatefulSet>(
    'GET',
    `/apis/apps/v1/namespaces/${namespace}/statefulsets/${name}`,
  );
  if (status.observedGeneration !== metadata.generation) throw new Error('Kubernetes has not seen the change');
  const problems: string[] = [];
  for (const [ordinal, pod] of (await brokers.pods(replicas)).entries()) {
    const isCurrent = pod?.metadata.labels?.['controller-revision-hash'] === status.updateRevision;
    if (pod && isCurrent) await throwIfFailing(brokers, ordinal, pod);
    const problem = whyNotReady(pod) ?? (isCurrent ? undefined : 'has not been restarted yet');
    if (problem) problems.push(`${brokers.podName(ordinal)} ${problem}`);
  }
  if (problems.length > 0) throw new Error(problems.join('; '));
}

async function throwIfFailing(brokers: Brokers, ordinal: number, pod: Pod): Promise<void> {
  const { restartCount = 0, state } = pod.status.containerStatuses?.[0] ?? {};
  const { reason, message = '' } = state?.waiting ?? {};
  const remedy = 'The rollout has stopped at this broker. Fix the cause or undo the edit';
  if (/^(ErrImagePull|ImagePullBackOff)$/.test(reason ?? '') && message.includes('not found')) {
    throw new PermanentError(`${pod.metadata.name} can't pull its image: ${message}. ${remedy}`);
  }
  if (reason !== 'CrashLoopBackOff' || restartCount < 2) return;
  const log = await brokers.api.text('GET', `${brokers.podPath(ordinal)}/log?tailLines=200`);
  throw new PermanentError(`${pod.metadata.name} keeps failing. ${remedy}:\n${errorLines(log)}`);
}

/** Returns the log's errors, without lines in which a failed import may quote secrets from the definitions. */
export function errorLines(log: string): string {
  const lines = log.split('\n').filter((line) => /error|fail/i.test(line) && !/password|secret\b(?!\/)/i.test(line));
  return lines
    .slice(0, 8)
    .map((line) => redact(line).slice(0, 300))
    .join('\n');
}
