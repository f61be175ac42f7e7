import { clusterArtifacts, inProject, secretsInVault, type StackConfig, workloadArtifacts } from '../../config/tooling';
import type { RequiredArtifacts, RequiredChart, RequiredHelmChart } from '../../lib/contracts/artifacts';
import { chartRoute, mirroredRepository } from '../../lib/mirrors/chart-download';
import type { FileArtifact, ImageArtifact, PluginArtifact } from '../../lib/mirrors/locate';
import { locateFile, locateImage, pluginOf } from '../../lib/mirrors/locate';
import { imagesOfChart, type PlainRelease } from '../../lib/mirrors/render';
import type { Mirrors } from '../../lib/mirrors/settings';
import type { SavedStack } from '../../lib/pulumi/saved-stack';
import type { StackClient } from '../client';
import { imagesOfHelmChart } from './charts';
import { ifAbsent, savedOrEmpty } from './state';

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

const STARTED_LATER = "The images that a chart's pods start by themselves are not listed.";

/** Lists everything that a site without internet must mirror for the current stack file. */
export async function artifacts(client: StackClient, options: ArtifactsOptions = {}): Promise<Artifacts> {
  const settings = await client.settings();
  return artifactsOf(settings, await savedOrEmpty(client), client, options, await chartSecrets(client, settings));
}

/** Other stacks need neither their passphrase nor Vault for this command. */
async function chartSecrets(client: StackClient, settings: StackConfig): Promise<Record<string, string>> {
  const { charts, chartPasswords, chartValues, registryPasswords } = settings.parsed;
  const usesRegistry = Object.values(charts).some(({ repository, chart }) => /^oci:/i.test(repository ?? chart ?? ''));
  if (!chartPasswords && !chartValues && !(registryPasswords && usesRegistry)) return {};
  const secrets = await client.secrets().catch(ifAbsent({}));
  return { ...secrets, ...(await inProject(client.dir, () => secretsInVault(settings, secrets, client.env))) };
}

export async function artifactsOf(
  settings: StackConfig,
  saved: SavedStack,
  { dir, env }: Pick<StackClient, 'dir' | 'env'>,
  { upstream }: ArtifactsOptions = {},
  secrets: Readonly<Record<string, string>> = {},
): Promise<Artifacts> {
  const { mirrors } = settings.parsed;
  const original = { ...mirrors, artifacts: undefined, charts: undefined, registries: {} };
  const readFrom = upstream ? original : mirrors;
  const ofCluster = await inProject(dir, () => clusterArtifacts(settings, readFrom, saved));
  const parts = [...ofCluster, ...inProject(dir, () => workloadArtifacts(settings, saved, readFrom))];
  const all = <Key extends keyof RequiredArtifacts>(key: Key): NonNullable<RequiredArtifacts[Key]>[number][] =>
    parts.flatMap<NonNullable<RequiredArtifacts[Key]>[number]>((part) => part[key] ?? []);

  const rendered = await Promise.allSettled([
    ...all('charts').map((chart) => imagesOfChart(chart(readFrom) as PlainRelease, { cwd: dir, env })),
    ...all('helmCharts').map((chart) => imagesOfHelmChart(chart, { dir, env, secrets, mirrors: readFrom })),
  ]);
  const plugins = await Promise.allSettled([...new Set(all('sdks'))].map(pluginOf));
  const failures = [...rendered, ...plugins].flatMap((one) =>
    one.status === 'rejected' ? (one.reason as Error).message : [],
  );
  const problems = [...all('problems'), ...failures];
  return {
    complete: problems.length === 0,
    files: unique(all('files').map((file) => locateFile(file, mirrors))),
    images: unique([...all('images'), ...valuesOf(rendered).flat()].map((image) => locateImage(image, mirrors))),
    charts: unique([
      ...all('charts').map((chart) => locateChart(chart, original, mirrors)),
      ...all('helmCharts').flatMap((chart) => inProject(dir, () => locateHelmChart(chart, mirrors))),
    ]),
    aptPackages: [...new Set(all('aptPackages'))],
    plugins: valuesOf(plugins),
    notes: [...all('notes'), ...(all('helmCharts').length > 0 ? [STARTED_LATER] : [])],
    problems,
  };
}

const unique = <T>(items: T[]): T[] => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
const valuesOf = <T>(results: PromiseSettledResult<T>[]): T[] =>
  results.flatMap((one) => (one.status === 'fulfilled' ? [one.value] : []));

function locateChart(releaseFor: RequiredChart, original: Mirrors, mirrors: Mirrors): ChartArtifact {
  const { chart, version = '', repositoryOpts } = releaseFor(original) as PlainRelease;
  const [repository, mirror] = [repositoryOpts?.repo, (releaseFor(mirrors) as PlainRelease).repositoryOpts?.repo];
  return { chart, version, repository, mirror: mirror === repository ? undefined : mirror };
}

function locateHelmChart({ source }: RequiredHelmChart, mirrors: Mirrors): ChartArtifact[] {
  if (typeof source === 'string') return [];
  const { chart, version, repository } = source;
  const mirror = mirroredRepository(source, chartRoute(source, mirrors));
  return [{ chart, version, repository, mirror: mirror === repository ? undefined : mirror }];
}
