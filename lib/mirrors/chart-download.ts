// Downloads a Helm chart's archive. The kubernetes plugin can't be left to do that: it takes no CA or mirror for an OCI
// registry, follows an index's links past the mirror, and never shows the chart's CRDs.
import { createHash } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { FAILSAFE_SCHEMA, load } from 'js-yaml';
import { exchange } from '../http';
import { messageOf } from '../retry';
import { mirrored, withDispatcher } from './download';
import { registryMirror } from './registry-url';
import { type Mirror, type Mirrors, trustedCa } from './settings';

const SECONDS = 120;
const OCI_MANIFEST = 'application/vnd.oci.image.manifest.v1+json';
const CHART_LAYER = /^application\/(vnd\.cncf\.helm\.chart\.content\.v1\.tar\+gzip|tar\+gzip)$/;

export interface RemoteChart {
  /** A Helm repository's URL, or `oci://` and the registry's path that holds the chart. */
  readonly repository: string;
  readonly chart: string;
  readonly version: string;
  /** The digest that the chart's manifest in an OCI registry must have. */
  readonly digest?: string;
}

export interface Login {
  readonly username: string;
  readonly password: string;
}

/** The part of `mirrors` that a download needs, as plain data. */
export interface ChartRoute {
  readonly charts?: Mirror;
  /** The URL of the OCI registry's mirror. */
  readonly registry?: string;
  readonly ca: string;
}

export const isOci = (repository: string): boolean => repository.startsWith('oci://');
const registryOfChart = ({ repository }: RemoteChart): string | undefined =>
  isOci(repository) ? repository.split('/')[2] : undefined;

export function chartRoute(source: RemoteChart, mirrors: Mirrors): ChartRoute {
  const registry = mirrors.registries[registryOfChart(source) ?? '']?.url;
  return { charts: mirrors.charts, registry, ca: trustedCa(mirrors) };
}

/** The repository in which the route looks for the chart. */
export function mirroredRepository({ repository }: RemoteChart, { charts, registry }: ChartRoute): string {
  if (!isOci(repository)) return mirrored(repository, charts);
  return registry
    ? repository.replace(/^oci:\/\/[^/]+/, () => `oci://${registryMirror(registry).imagePrefix}`)
    : repository;
}

/** A registry's mirror has its own login, if any. Otherwise the chart's own login comes before its registry's. */
export function chartLogin(
  source: RemoteChart,
  { registries }: Mirrors,
  own: Login | undefined,
  registryPasswords: Readonly<Record<string, string>>,
): Login | undefined {
  const registry = registryOfChart(source) ?? '';
  const { url, username } = registries[registry] ?? {};
  if (own && !url) return own;
  return username ? { username, password: registryPasswords[registry] ?? '' } : undefined;
}

export async function downloadChart(source: RemoteChart, route: ChartRoute, login?: Login): Promise<Buffer> {
  return (isOci(source.repository) ? fromRegistry : fromRepository)(source, route, login).catch((error: unknown) => {
    const subject = `the chart ${source.chart} ${source.version}`;
    throw new Error(`${subject} can't be downloaded: ${messageOf(error)}`, { cause: error });
  });
}

interface Answer {
  readonly url: string;
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly bytes: Buffer;
}

function get(url: string, { ca }: ChartRoute, authorization?: string, accept = '*/*'): Promise<Answer> {
  const headers = { accept, 'user-agent': 'proxmox-eksd', ...(authorization && { authorization }) };
  return withDispatcher(url, ca, (dispatcher) =>
    exchange(url, { dispatcher, headers, seconds: SECONDS }, async (response) => {
      const bytes = Buffer.from(await response.body.arrayBuffer());
      return { url, status: response.statusCode, headers: response.headers, bytes };
    }),
  );
}

function bodyOf({ url, status, bytes }: Answer, ifMissing: string): Buffer {
  if (status === 200) return bytes;
  const remedy = { 401: '; check the login', 403: "; check the chart's name and the login", 404: `; ${ifMissing}` }[
    status
  ];
  throw new Error(`${url.replace(/\?.*/, '')} answered HTTP ${status}${remedy ?? ''}`);
}

const basic = (login?: Login): string | undefined =>
  login && `Basic ${Buffer.from(`${login.username}:${login.password}`).toString('base64')}`;

function verified(bytes: Buffer, digest: string | undefined, what: string): Buffer {
  const found = createHash('sha256').update(bytes).digest('hex');
  if (!digest || digest.replace('sha256:', '') === found) return bytes;
  throw new Error(`${what} has the digest sha256:${found} instead of ${digest}`);
}

export const withoutV = (version: string): string => version.replace(/^v/, '');

type Index = Record<string, readonly { version?: string; urls?: string[] }[] | undefined>;

function entriesIn(bytes: Buffer, url: string): Index {
  try {
    // An index may have tens of megabytes, for which the `yaml` package would need most of a minute.
    const { entries } = load(bytes.toString(), { schema: FAILSAFE_SCHEMA, json: true }) as { entries: Index };
    return Object.fromEntries(Object.entries(entries));
  } catch {
    throw new Error(`${url} is not the index of a Helm repository; use the URL that \`helm repo add\` takes`);
  }
}

async function fromRepository(source: RemoteChart, route: ChartRoute, login?: Login): Promise<Buffer> {
  const { chart, version } = source;
  const repository = mirroredRepository(source, route);
  const index = await get(`${repository}/index.yaml`, route, basic(login));
  const entries = entriesIn(bodyOf(index, 'use the URL that `helm repo add` takes'), index.url);
  const versions = Object.hasOwn(entries, chart) ? entries[chart] : undefined;
  if (!versions)
    throw new Error(`${repository} has no chart ${chart}; it has ${Object.keys(entries).slice(0, 20).join(', ')}`);
  const [link] = versions.find((entry) => withoutV(entry.version ?? '') === withoutV(version))?.urls ?? [];
  if (!link) {
    const newest = versions.slice(0, 5).map((entry) => entry.version);
    throw new Error(`${repository} has no version ${version} of ${chart}; its newest are ${newest.join(', ')}`);
  }
  if (isOci(link))
    throw new Error(`${repository} has moved ${chart} to a registry; remove repository, and set chart to ${link}`);

  const { href, origin } = new URL(link, `${repository}/`);
  const home = new URL(repository).origin;
  const url = origin === home ? href : mirrored(href, route.charts);
  // As in Helm, the login goes to the repository's own host alone.
  const authorization = new URL(url).origin === home ? basic(login) : undefined;
  return bodyOf(await get(url, route, authorization), "the repository's index names a file that it lacks");
}

/** Answers a registry's challenge: with the login itself, or with a token from the service that the registry names. */
async function authorize(
  { headers }: Answer,
  route: ChartRoute,
  name: string,
  login?: Login,
): Promise<string | undefined> {
  const challenge = String(headers['www-authenticate']);
  const field = (key: string): string | undefined => new RegExp(`${key}="([^"]*)"`, 'i').exec(challenge)?.[1];
  const url = /^bearer/i.test(challenge) && URL.parse(field('realm') ?? '');
  if (!url) return basic(login);
  url.searchParams.set('service', field('service') ?? '');
  url.searchParams.set('scope', field('scope') ?? `repository:${name}:pull`);
  const reply = jsonOf<{ token?: string; access_token?: string }>(
    await get(url.href, route, basic(login)),
    'check the registry',
  );
  return `Bearer ${reply.token ?? reply.access_token}`;
}

function jsonOf<T>(answer: Answer, ifMissing: string): T {
  const text = bodyOf(answer, ifMissing).toString();
  try {
    return JSON.parse(text) as T;
  } catch {
    throw new Error(`${new URL(answer.url).origin} does not answer as an OCI registry does`);
  }
}

async function fromRegistry(source: RemoteChart, route: ChartRoute, login?: Login): Promise<Buffer> {
  const [host = '', ...folders] = source.repository.slice('oci://'.length).split('/');
  const name = [...folders, source.chart].join('/');
  const upstream = `https://${host === 'docker.io' ? 'registry-1.docker.io' : host}`;
  const root = `${registryMirror(route.registry ?? upstream).api}/${name}`;
  let authorization: string | undefined;
  async function pull(path: string, accept?: string): Promise<Answer> {
    const answer = await get(`${root}/${path}`, route, authorization, accept);
    if (answer.status !== 401 || authorization) return answer;
    authorization = await authorize(answer, route, name, login);
    return get(`${root}/${path}`, route, authorization, accept);
  }

  // A tag can't hold a plus sign. Some projects start their tags with a v, and Helm finds a version either way.
  const tag = source.version.replace('+', '_');
  const otherTag = tag.startsWith('v') ? withoutV(tag) : `v${tag}`;
  const first = await pull(`manifests/${source.digest ?? tag}`, OCI_MANIFEST);
  const second = first.status === 404 && !source.digest ? await pull(`manifests/${otherTag}`, OCI_MANIFEST) : first;
  const manifest = second.status === 200 ? second : first;
  const { layers } = jsonOf<{ layers?: { mediaType: string; digest: string }[] }>(
    manifest,
    "check the chart's name and version",
  );
  verified(manifest.bytes, source.digest, manifest.url);
  const layer = layers?.find(({ mediaType }) => CHART_LAYER.test(mediaType));
  if (!layer) throw new Error(`${manifest.url} is not a Helm chart; it may be a container image`);
  const blob = await pull(`blobs/${layer.digest}`);
  return verified(bodyOf(blob, 'push the chart again'), layer.digest, blob.url);
}
