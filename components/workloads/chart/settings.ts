import { z } from 'zod';
import {
  dnsLabel,
  durationSeconds,
  existingFile,
  freeForm,
  lowerCase,
  oneLine,
  parsed,
} from '../../../lib/schema/fields';

export const EXACT_VERSION = /^v?\d+\.\d+\.\d+(-[\da-z.-]+)?(\+[\da-z.-]+)?$/i;

export const chartVersion = parsed(
  (text) => EXACT_VERSION.exec(text)?.[0].replace(/^V/, 'v'),
  'one exact version of the chart, such as 1.2.3; with a range, `up` could install another than the preview showed',
);

export const releaseName = lowerCase(
  /^[a-z0-9]([a-z0-9-]{0,51}[a-z0-9])?$/,
  'at most 53 letters, digits and inner hyphens',
);

function repositoryIn(text: string): string | undefined {
  const url = URL.parse(text);
  if (!url?.host || url.username || url.password || url.search) return undefined;
  if (!/^(https?|oci):$/.test(url.protocol)) return undefined;
  return `${url.protocol}//${url.host.toLowerCase()}${url.pathname.replace(/(\/index\.yaml)?\/*$/, '')}`;
}

export const chartSchema = z.object({
  /**
   * The URL of the Helm repository, as `helm repo add` takes it, or `oci://` and the path of a registry. Leave it out
   * for a chart in the project. Downloads go through `mirrors.charts`, or `mirrors.registries` for OCI.
   */
  repository: parsed(
    repositoryIn,
    'a URL that starts with https://, http:// or oci:// and holds no password',
    false,
  ).optional(),
  /**
   * The chart's name in `repository`, a whole `oci://` reference, or the path of a folder or a `.tgz` file in the
   * project.
   */
  chart: oneLine.optional(),
  /** The exact version of the chart. A chart in the project needs none, nor does an `oci://` reference with a tag. */
  version: chartVersion.optional(),
  /**
   * The name of the Helm release. A change uninstalls the release and installs another, so it needs your consent if the
   * release holds data. @default the entry's name
   */
  release: releaseName.optional(),
  /**
   * The release's namespace, which is created if it doesn't exist. A change uninstalls the release and installs
   * another, so it needs your consent if the release holds data. @default the release's name
   */
  namespace: dnsLabel.optional(),
  /** The Pod Security level with which to label the namespace. @default no label */
  podSecurity: z.enum(['privileged', 'baseline', 'restricted']).optional(),
  /** Values files in the project, like Helm's `--values`. A later file overrides an earlier one. */
  valuesFiles: z.array(existingFile).default([]),
  /** The chart's values, which override those of `valuesFiles`. Any of them may be [a secret](charts.md#secrets). */
  values: freeForm,
  /** The login for a private repository or registry. */
  login: z
    .object({
      /** The user name to log in with. Put the password in the secret `chartPasswords`. */
      username: oneLine,
    })
    .optional(),
  /** Whether to leave out the chart's `crds/` folder, whose CRDs are otherwise installed and upgraded. */
  skipCrds: z.boolean().default(false),
  /** The time limit for each hook, and for the release to be ready or to be uninstalled. */
  timeout: durationSeconds.prefault('10m'),
});

export type ChartSettings = z.output<typeof chartSchema>;

/** The release's name and namespace, with their defaults. */
export function releaseOf(
  entry: string,
  settings: Pick<ChartSettings, 'release' | 'namespace'>,
): { name: string; namespace: string } {
  const name = settings.release ?? entry;
  return { name, namespace: settings.namespace ?? name };
}
