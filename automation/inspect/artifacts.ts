import { clusterSchema, microK8sArtifacts, nodeArtifacts, releaseArtifacts } from '../../components/clusters/inspect';
import { readSite, templateArtifacts } from '../../components/machines/inspect';
import {
  AWS_SDK,
  brokerImage,
  brokerVersion,
  ebsArtifacts,
  localStorageArtifacts,
  operatorArtifacts,
  proxmoxCsiArtifacts,
  rabbitMqSchema,
} from '../../components/workloads/inspect';
import type { StackConfig } from '../../config/tooling';
import type { RequiredArtifacts, RequiredChart } from '../../lib/contracts/artifacts';
import { savedChartVersion } from '../../lib/kubernetes/chart-version';
import { artifactSource } from '../../lib/mirrors/download';
import type { FileArtifact, ImageArtifact, PluginArtifact } from '../../lib/mirrors/locate';
import { locateFile, locateImage, pluginOf } from '../../lib/mirrors/locate';
import type { PlainRelease } from '../../lib/mirrors/render';
import { imagesOfChart } from '../../lib/mirrors/render';
import type { Mirrors } from '../../lib/mirrors/settings';
import { mirrorsSchema } from '../../lib/mirrors/settings';
import type { SavedStack } from '../../lib/pulumi/saved-stack';
import { inProject } from '../../lib/schema/project';
import { readSettings } from '../../lib/schema/read';
import type { StackClient } from '../client';
import { savedOrEmpty } from './state';

export interface ArtifactsOptions {
  /** Reads manifests, checksum lists and charts from their original sites, for a mirror that is still empty. */
  readonly upstream?: boolean;
}

export interface ChartArtifact {
  readonly chart: string;
  readonly version: string;
  /** Undefined if `chart` is an OCI reference. */
  readonly repository?: string;
  /** The Helm repository in which this stack looks for it instead. */
  readonly mirror?: string;
}

export interface Artifacts {
  /** False if `problems` kept something off the lists. */
  readonly complete: boolean;
  readonly files: readonly FileArtifact[];
  readonly images: readonly ImageArtifact[];
  readonly charts: readonly ChartArtifact[];
  /** Without what they depend on, which varies with the cloud image. */
  readonly aptPackages: readonly string[];
  readonly plugins: readonly PluginArtifact[];
  /** What else is needed, but can't be named from the stack. */
  readonly notes: readonly string[];
  readonly problems: readonly string[];
}

/** All that a site without internet must mirror for the stack file as it is now. */
export async function artifacts(client: StackClient, options: ArtifactsOptions = {}): Promise<Artifacts> {
  const settings = await client.settings();
  return artifactsOf(settings, await savedOrEmpty(client), client, options);
}

export async function artifactsOf(
  settings: StackConfig,
  saved: SavedStack,
  { dir, env }: Pick<StackClient, 'dir' | 'env'>,
  { upstream }: ArtifactsOptions = {},
): Promise<Artifacts> {
  const mirrors = inProject(dir, () => readSettings('mirrors', mirrorsSchema, settings.mirrors));
  const original = { ...mirrors, artifacts: undefined, charts: undefined };
  const readFrom = upstream ? original : mirrors;
  const pending = inProject(dir, () => [
    ...clusterArtifacts(settings, readFrom, saved),
    ...workloadArtifacts(settings, saved),
  ]);
  const parts = await Promise.all(pending.map((part) => Promise.resolve(part)));
  const all = <Key extends keyof RequiredArtifacts>(key: Key): NonNullable<RequiredArtifacts[Key]>[number][] =>
    parts.flatMap<NonNullable<RequiredArtifacts[Key]>[number]>((part) => part[key] ?? []);

  const rendered = await Promise.allSettled(
    all('charts').map((chart) => imagesOfChart(chart(readFrom) as PlainRelease, { cwd: dir, env })),
  );
  const plugins = await Promise.allSettled([...new Set(all('sdks'))].map(pluginOf));
  const failures = [...rendered, ...plugins].flatMap((one) =>
    one.status === 'rejected' ? (one.reason as Error).message : [],
  );
  const problems = [...all('problems'), ...failures];
  return {
    complete: problems.length === 0,
    files: unique(all('files').map((file) => locateFile(file, mirrors))),
    images: unique([...all('images'), ...valuesOf(rendered).flat()].map((image) => locateImage(image, mirrors))),
    charts: all('charts').map((chart) => locateChart(chart, original, mirrors)),
    aptPackages: all('aptPackages'),
    plugins: valuesOf(plugins),
    notes: all('notes'),
    problems,
  };
}

const unique = <T>(items: T[]): T[] => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
const valuesOf = <T>(results: PromiseSettledResult<T>[]): T[] =>
  results.flatMap((one) => (one.status === 'fulfilled' ? [one.value] : []));

function locateChart(wanted: RequiredChart, original: Mirrors, mirrors: Mirrors): ChartArtifact {
  const { chart, version, repositoryOpts } = wanted(original) as PlainRelease;
  const [repository, mirror] = [repositoryOpts?.repo, (wanted(mirrors) as PlainRelease).repositoryOpts?.repo];
  return { chart, version, repository, mirror: mirror === repository ? undefined : mirror };
}

function* clusterArtifacts(
  { clusterStage }: StackConfig,
  mirrors: Mirrors,
  saved: SavedStack,
): Iterable<RequiredArtifacts | Promise<RequiredArtifacts>> {
  if (!clusterStage) return;
  const { template, pools } = readSite(clusterStage);
  const source = artifactSource(mirrors);
  yield { sdks: ['@muhlba91/pulumi-proxmoxve', ...(clusterStage.awsIssuer ? [AWS_SDK] : [])] };
  yield templateArtifacts(template, source, saved);
  if (clusterStage.distribution === 'microk8s') {
    yield microK8sArtifacts(clusterStage.cluster);
    return;
  }
  const cluster = readSettings('cluster', clusterSchema, clusterStage.cluster);
  yield releaseArtifacts(cluster, source, saved);
  yield nodeArtifacts(
    cluster,
    pools.flatMap(({ plans }) => plans),
    saved,
  );
}

function* workloadArtifacts(
  { storage, rabbitmq, rancher, operators }: StackConfig,
  saved: SavedStack,
): Iterable<RequiredArtifacts> {
  const sdks = ['@pulumi/kubernetes'];
  if (rancher)
    yield { sdks, notes: ["Rancher chooses its agents' images; its release has them in rancher-images.txt."] };
  if (storage && storage.type !== 'existing') {
    const { className, ...options } = storage.options;
    yield { sdks };
    yield STORAGE_WANTS[storage.type](options, savedChartVersion(saved, 'storage'));
  }
  if (rabbitmq) {
    const brokers = readSettings('rabbitmq', rabbitMqSchema, rabbitmq);
    const image = brokerImage(brokers, brokerVersion(brokers, saved, 'rabbitmq'));
    yield { sdks: [...sdks, '@pulumi/tls'], images: [image] };
  }
  for (const { name, settings } of operators) yield { sdks, ...operatorArtifacts(name, settings) };
}

const STORAGE_WANTS: Record<
  'local' | 'proxmox-csi' | 'aws-ebs',
  (options: object, chartVersion?: string) => RequiredArtifacts
> = {
  local: localStorageArtifacts,
  'proxmox-csi': proxmoxCsiArtifacts,
  'aws-ebs': ebsArtifacts,
};
