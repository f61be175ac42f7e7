import execa from 'execa';
import { parseAllDocuments, visit } from 'yaml';
import { within } from '../retry';

const HELM_SECONDS = 60;

/** The arguments of a Helm Release as plain values, with no Outputs. */
export interface PlainRelease {
  readonly chart: string;
  readonly version?: string;
  readonly name?: string;
  readonly namespace?: string;
  readonly repositoryOpts?: { readonly repo: string; readonly caFile?: string };
  readonly values?: object;
}

/** Lists a chart's images by running `helm template`, since they depend on the values. */
export async function imagesOfChart(
  release: PlainRelease,
  options: Pick<execa.Options, 'cwd' | 'env'>,
): Promise<string[]> {
  const { chart, name = chart, namespace, version, repositoryOpts, values = {} } = release;
  const { repo, caFile } = repositoryOpts ?? {};
  const flags = Object.entries({ version, namespace, repo, 'ca-file': caFile, values: '-' });
  const args = [
    'template',
    '--skip-tests',
    ...flags.flatMap(([flag, value]) => (value ? `--${flag}=${value}` : [])),
    ...(release.name ? [name] : []),
    chart,
  ];
  const input = JSON.stringify(values);
  const helm = execa('helm', args, { ...options, input, reject: false });
  // execa's own timeout is not used: if helm is missing, its timer keeps this process alive until it expires.
  const result = await within(`Helm to render the chart ${name}`, HELM_SECONDS, helm).finally(() => helm.kill());
  if (!result.failed) return imagesIn(result.stdout);
  const { code } = result as { code?: string };
  const reason = code === 'ENOENT' ? 'helm is not on PATH; install it' : withoutValues(result.stderr.trim(), values);
  throw new Error(`The images of the chart ${name} are not listed: ${reason}`);
}

/** Helm's error may quote a value, and any value may be a secret. A short one would also match Helm's own words. */
function withoutValues(message: string, value: unknown): string {
  if (typeof value === 'string') return value.length < 8 ? message : message.replaceAll(value, '[value]');
  return typeof value === 'object'
    ? Object.values<unknown>({ ...value }).reduce<string>(withoutValues, message)
    : message;
}

function imagesIn(manifest: string): string[] {
  const images: string[] = [];
  for (const document of parseAllDocuments(manifest)) {
    visit(document, {
      Map(_key, map) {
        const image: unknown = map.get('image');
        if (typeof image === 'string' && map.has('name')) images.push(image);
      },
    });
  }
  return images;
}
