import { isDeepStrictEqual } from 'node:util';
import { lt, major, minor, satisfies } from 'semver';
import type { PersistentVolumeClaim } from '../../../lib/kubernetes/objects';
import { type Lifecycle } from '../../../lib/pulumi/lifecycle';
import { isUnknown } from '../../../lib/pulumi/unofficial/sdk';
import { messageOf, waitFor } from '../../../lib/retry';
import { Brokers, type BrokersRef, VERSION_LABEL } from './brokers';
import { type Placement, type ZonedNode, zoneShortage } from './zones';

export interface PreflightInputs extends BrokersRef, Placement {
  readonly className: string;
  readonly version: string;
  readonly cookieDigest: string;
  /** False if this run may still add nodes. */
  readonly nodesAreFinal: boolean;
}

/** The brokers' actual replicas and versions. After a failed rollout, they differ from the saved inputs. */
export interface ActualState {
  readonly replicas: number;
  readonly versions: readonly string[];
}

/** Saves the brokers' settings, and fails the preview of a change that would break the brokers. */
export const rabbitMqPreflight: Lifecycle<PreflightInputs> = {
  kind: 'Terms',
  notStored: ['kubeconfig', 'nodesAreFinal'],

  async check(news, olds) {
    const zones = news.nodesAreFinal && placementChanged(olds, news) ? await previewZones(news) : [];
    return [...zones, ...(olds ? violations(olds, news, await actualState(olds, news)) : [])];
  },
  create: assertEnoughZones,
  update: (olds, news) => (placementChanged(olds, news) ? assertEnoughZones(news) : Promise.resolve({})),
};

function placementChanged(olds: Placement | undefined, news: Placement): boolean {
  return (['replicas', 'nodeSelector', 'tolerations'] as const).some(
    (key) => !isDeepStrictEqual(olds?.[key], news[key]),
  );
}

export function* violations(olds: PreflightInputs, news: PreflightInputs, actual: ActualState): Iterable<string> {
  const remedy = 'set it back, or move the messages to a second RabbitMqHa';
  for (const key of ['name', 'namespace', 'className'] as const) {
    if (olds[key] !== news[key] && !isUnknown(news[key])) {
      yield `${key} can't change from ${olds[key]} to ${news[key]}, as the brokers would lose their data; ${remedy}`;
    }
  }
  if (olds.cookieDigest !== news.cookieDigest && !isUnknown(news.cookieDigest)) {
    yield `the cookie can't change, as a restarted broker could not talk to the others; ${remedy}`;
  }
  if (news.replicas < actual.replicas) {
    yield `replicas can't go down from ${actual.replicas} to ${news.replicas}, as queues could lose their majority; ${remedy}`;
  }
  for (const from of new Set(actual.versions)) {
    if (lt(news.version, from))
      yield `version ${from} to ${news.version} is a downgrade, which RabbitMQ can't do; set it back`;
    else if (major(news.version) === major(from) && minor(news.version) > minor(from) + 1) {
      yield `version ${from} to ${news.version} is too far; upgrade to ${major(from)}.${minor(from) + 1} first`;
    } else if (major(news.version) > major(from) && !satisfies(news.version, `${major(from) + 1}.0.x`)) {
      yield `version ${from} to ${news.version} is too far; upgrade to the last minor version of ${major(from)}, and then to ${major(from) + 1}.0`;
    }
  }
}

async function actualState(olds: PreflightInputs, news: PreflightInputs): Promise<ActualState> {
  const saved = { replicas: olds.replicas, versions: [olds.version] };
  const isRoutine = olds.version === news.version && olds.replicas <= news.replicas;
  if (isRoutine || isUnknown(news.kubeconfig)) return saved;
  return readActualState({ ...olds, kubeconfig: news.kubeconfig }).catch(() => saved);
}

async function readActualState(olds: PreflightInputs): Promise<ActualState> {
  const brokers = await Brokers.at(olds);
  const pods = await brokers.pods(olds.replicas);
  const claims = await Promise.all(
    pods.map((_, ordinal) => brokers.api.find<PersistentVolumeClaim>(brokers.claimPath(ordinal))),
  );
  // A pod that never pulled its image has not touched the data, so its version doesn't count.
  const versions = pods.flatMap((pod) =>
    pod?.status.containerStatuses?.[0]?.imageID ? (pod.metadata.labels?.[VERSION_LABEL] ?? []) : [],
  );
  return { replicas: claims.findLastIndex((claim) => claim?.spec.volumeName) + 1, versions };
}

async function liveZoneShortage(news: PreflightInputs): Promise<string | undefined> {
  const { api } = await Brokers.at(news);
  return zoneShortage(news, await api.list<ZonedNode>('/api/v1/nodes'));
}

async function previewZones(news: PreflightInputs): Promise<string[]> {
  if (isUnknown(news.kubeconfig)) return [];
  const shortage = await liveZoneShortage(news).catch((error: unknown) => {
    console.warn(`Skipped the live check of RabbitMQ's zones: ${messageOf(error)}`);
  });
  return shortage ? [shortage] : [];
}

async function assertEnoughZones(news: PreflightInputs): Promise<object> {
  const shortage = await waitFor('the Kubernetes API', 60, () => liveZoneShortage(news));
  if (shortage) throw new Error(shortage);
  return {};
}
