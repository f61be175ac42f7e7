import type { LiveObject, ObjectStatus, Pod } from '../../../lib/kubernetes/objects';
import { isUnknown, type Lifecycle } from '../../../lib/pulumi/lifecycle';
import { redact } from '../../../lib/redact';
import { PermanentError, waitFor } from '../../../lib/retry';
import { type Grant, revoke } from './access';
import {
  brokerReportProblem,
  parseBrokerReport,
  type Queue,
  REPORT_EXPRESSION,
  queueTypeWarnings,
} from './broker-report';
import { Brokers, whyNotReady, type BrokersRef } from './brokers';
import { DEFINITIONS_FILE, HOME, scriptText } from './conf';

const DISBANDING = `${HOME}/disbanding`;

interface ReadyInputs extends BrokersRef {
  readonly replicas: number;
  readonly seconds: number;
  readonly username: string;
  readonly password: string;
  /** Those of the definitions. */
  readonly queues: readonly Queue[];
  /** Saved with this step, it is the one that every broker has reached. Later runs keep to it. */
  readonly version: string;
  /** What the definitions grant, and what earlier ones granted beyond that. */
  readonly grants: readonly Grant[];
  readonly withdrawn: readonly Grant[];
  /** One line of definitions, with the component's own policies. */
  readonly ownPolicies: string;
  /** True while the brokers' own script doesn't set their disk limit, so that each new pod needs it from here. */
  readonly lacksDiskLimit: boolean;
  /** Changes when brokers have been restarted, or one has got a new volume. */
  readonly disturbed: string;
}

interface StatefulSet extends LiveObject {
  readonly status: ObjectStatus & { readonly updateRevision?: string };
}

/** Ends a run only when the brokers are one cluster that holds every queue, and the admin can log in. */
export const brokersReady: Lifecycle<ReadyInputs> = {
  kind: 'Brokers',
  notStored: ['password', 'queues', 'seconds', 'withdrawn', 'lacksDiskLimit'],
  async needsUpdate(news) {
    if (news.withdrawn.length > 0) return true;
    if (!news.lacksDiskLimit || isUnknown(news.kubeconfig)) return false;
    return (await withoutDiskLimit(await Brokers.at(news), news).catch(() => [])).length > 0;
  },
  create: (news) => settle(news),
  update: (olds, news) => settle(news, olds),

  // All are about to stop, so none should wait for the others to keep a majority. One that is missed only takes longer.
  async delete(olds) {
    const brokers = await Brokers.at(olds);
    await Promise.allSettled(everyBroker(olds).map((ordinal) => brokers.run(ordinal, ['touch', DISBANDING], 10)));
  },
};

const everyBroker = ({ replicas }: ReadyInputs): number[] => [...Array(replicas).keys()];

async function settle(news: ReadyInputs, olds?: ReadyInputs): Promise<object> {
  if (olds?.disturbed !== news.disturbed) await awaitCluster(news);
  const brokers = await Brokers.at(news);
  await waitFor(`the brokers of ${news.name} to take their policies, users and disk limit`, news.seconds, async () => {
    const [ordinal] = await readyBrokers(brokers, news);
    if (ordinal === undefined) throw new Error('none of them is ready');
    // New brokers have the policies from their definitions. `head` ends the input, which the connection never does.
    const importLine = 'head -n 1 >/tmp/policies.json && rabbitmqctl import_definitions /tmp/policies.json';
    if (olds) await brokers.run(ordinal, ['bash', '-c', importLine], 600, `${news.ownPolicies}\n`);
    for (const grant of news.withdrawn) await revoke(brokers, ordinal, grant);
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

async function awaitCluster(news: ReadyInputs): Promise<void> {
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
    const report = parseBrokerReport(await brokers.run(0, ['rabbitmqctl', 'eval', REPORT_EXPRESSION]));
    const fault = brokerReportProblem(report, replicas, queues);
    if (fault) throw new Error(fault);
    await brokers.run(replicas - 1, ['rabbitmqctl', 'authenticate_user', username], 60, `${password}\n`);
    if (replicas > 1) await brokers.run(0, ['rabbitmq-queues', 'rebalance', 'quorum'], 600);
    for (const line of queueTypeWarnings(report, queues)) console.warn(line);
  });
}

async function demandRolled(brokers: Brokers, { namespace, name, replicas }: ReadyInputs): Promise<void> {
  const { metadata, status } = await brokers.api.call<StatefulSet>(
    'GET',
    `/apis/apps/v1/namespaces/${namespace}/statefulsets/${name}`,
  );
  if (status.observedGeneration !== metadata.generation) throw new Error('Kubernetes has not seen the change');
  const faults: string[] = [];
  for (const [ordinal, pod] of (await brokers.pods(replicas)).entries()) {
    const isCurrent = pod?.metadata.labels?.['controller-revision-hash'] === status.updateRevision;
    if (pod && isCurrent) await refuseIfFailing(brokers, ordinal, pod);
    const fault = whyNotReady(pod) ?? (isCurrent ? undefined : 'waits for its turn');
    if (fault) faults.push(`${brokers.podName(ordinal)} ${fault}`);
  }
  if (faults.length > 0) throw new Error(faults.join('; '));
}

async function refuseIfFailing(brokers: Brokers, ordinal: number, pod: Pod): Promise<void> {
  const { restartCount = 0, state } = pod.status.containerStatuses?.[0] ?? {};
  const { reason, message = '' } = state?.waiting ?? {};
  const stopped = 'The rollout has stopped there. Mend the cause or undo the edit';
  if (/^(ErrImagePull|ImagePullBackOff)$/.test(reason ?? '') && message.includes('not found')) {
    throw new PermanentError(`${pod.metadata.name} has no image: ${message}. ${stopped}`);
  }
  if (reason !== 'CrashLoopBackOff' || restartCount < 2) return;
  const log = await brokers.api.text('GET', `${brokers.podPath(ordinal)}/log?tailLines=200`);
  throw new PermanentError(`${pod.metadata.name} keeps failing. ${stopped}:\n${errorLines(log)}`);
}

/** Without what a failed import may quote of the definitions. */
export function errorLines(log: string): string {
  const lines = log.split('\n').filter((line) => /error|fail/i.test(line) && !/password|secret\b(?!\/)/i.test(line));
  return lines
    .slice(0, 8)
    .map((line) => redact(line).slice(0, 300))
    .join('\n');
}
