import { clusterArtifacts, inProject, type StackConfig, workloadArtifacts } from '../../config/tooling';
import type { RequiredArtifacts, RequiredChart } from '../../lib/contracts/artifacts';
import type { FileArtifact, ImageArtifact, PluginArtifact } from '../../lib/mirrors/locate';
import { locateFile, locateImage, pluginOf } from '../../lib/mirrors/locate';
import { imagesOfChart, type PlainRelease } from '../../lib/mirrors/render';
import type { Mirrors } from '../../lib/mirrors/settings';
import type { SavedStack } from '../../lib/pulumi/saved-stack';
import type { StackClient } from '../client';
import { savedOrEmpty } from './state';

export interface ArtifactsOptions {
  /** Reads manifests, checksum lists and charts from their original sites, for a mirror that is still empty. */
  readonly upstream?: boolean;
}

export interface ChartArtifact {
  readonly chart: string;
  readonly version: string;
  /** This is absent if `chart` is an OCI reference. */
  readonly repository?: string;
  /** The Helm repository in which this stack looks for it instead. */
  readonly mirror?: string;
}

export interface Artifacts {
  /** This is false if one of `problems` kept something off the lists. */
  readonly complete: boolean;
  readonly files: readonly FileArtifact[];
  readonly images: readonly ImageArtifact[];
  readonly charts: readonly ChartArtifact[];
  /** Their dependencies are not listed, since those vary with the cloud image. */
  readonly aptPackages: readonly string[];
  readonly plugins: readonly PluginArtifact[];
  /** These describe further downloads, whose names don't follow from the stack file. */
  readonly notes: readonly string[];
  readonly problems: readonly string[];
}

/** Lists everything that a site without internet must mirror for the current stack file. */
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
  const { mirrors } = settings.parsed;
  const original = { ...mirrors, artifacts: undefined, charts: undefined };
  const readFrom = upstream ? original : mirrors;
  const ofCluster = await inProject(dir, () => clusterArtifacts(settings, readFrom, saved));
  const parts = [...ofCluster, ...inProject(dir, () => workloadArtifacts(settings, saved, readFrom))];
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

function locateChart(releaseFor: RequiredChart, original: Mirrors, mirrors: Mirrors): ChartArtifact {
  const { chart, version, repositoryOpts } = releaseFor(original) as PlainRelease;
  const [repository, mirror] = [repositoryOpts?.repo, (releaseFor(mirrors) as PlainRelease).repositoryOpts?.repo];
  return { chart, version, repository, mirror: mirror === repository ? undefined : mirror };
}
