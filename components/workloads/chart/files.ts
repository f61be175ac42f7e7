// Reads a chart's files, from a folder or an archive.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import ignore from 'ignore';
import { FAILSAFE_SCHEMA, load } from 'js-yaml';
import { Parser } from 'tar';
import { digest } from '../../../lib/digest';
import { projectPath } from '../../../lib/schema/project';

// This is Helm's own limit for a chart.
const MAX_BYTES = 100 * 1024 ** 2;
const TOO_LARGE = 'has over 100 MiB, which Helm refuses; list what the chart does not need in its .helmignore';

/** Each file's content, by its path in the chart. */
export type ChartFiles = ReadonlyMap<string, Buffer>;

export interface Dependency {
  readonly name: string;
  readonly alias?: string;
  readonly condition?: string;
  readonly tags?: readonly string[];
}

export interface ChartMetadata {
  readonly name: string;
  readonly version: string;
  readonly type?: string;
  readonly dependencies?: readonly Dependency[] | null;
}

/** The errors of this file's functions continue a sentence whose subject is the chart. */
export function readChart(path: string): ChartFiles {
  const full = projectPath(path);
  return statSync(full).isDirectory() ? readFolder(full) : readArchive(readFileSync(full));
}

function readFolder(root: string): ChartFiles {
  if (!existsSync(join(root, 'Chart.yaml'))) return new Map();
  const rules = join(root, '.helmignore');
  const ignored = ignore({ ignorecase: false }).add(['.git', 'templates/.?*']);
  if (existsSync(rules)) ignored.add(readFileSync(rules, 'utf8'));
  const files = new Map<string, Buffer>();
  let bytes = 0;
  function walk(folder: string): void {
    for (const path of readdirSync(join(root, folder)).map((name) => folder + name)) {
      if (ignored.ignores(path)) continue;
      const stats = statSync(join(root, path));
      if (stats.isDirectory() && !ignored.ignores(`${path}/`)) walk(`${path}/`);
      if (!stats.isFile()) continue;
      if ((bytes += stats.size) > MAX_BYTES) throw new Error(TOO_LARGE);
      files.set(path, readFileSync(join(root, path)));
    }
  }
  walk('');
  return files;
}

export function readArchive(archive: Buffer): ChartFiles {
  const files = new Map<string, Buffer>();
  const parser = new Parser({
    onReadEntry(entry): void {
      const chunks: Buffer[] = [];
      entry.on('end', () => files.set(entry.path.replace(/^(\.\/)?[^/]*\//, ''), Buffer.concat(chunks)));
      entry.on('data', (chunk) => chunks.push(chunk));
    },
    filter: (path): boolean => !path.endsWith('/'),
  });
  try {
    parser.end(gunzipSync(archive, { maxOutputLength: MAX_BYTES }));
  } catch (error) {
    const message = error instanceof RangeError ? TOO_LARGE : 'is not a .tgz archive as `helm package` makes it';
    throw new Error(message, { cause: error });
  }
  return files;
}

export function metadataOf(files: ChartFiles): ChartMetadata {
  const text = files.get('Chart.yaml')?.toString();
  if (text === undefined) throw new Error('has no Chart.yaml; name the folder that holds that file');
  try {
    const metadata = load(text, { schema: FAILSAFE_SCHEMA, json: true }) as ChartMetadata;
    if (metadata.name && metadata.version) return metadata;
  } catch {
    // The message below covers it.
  }
  throw new Error('has a Chart.yaml that is not YAML with a name and a version; run `helm lint` on the chart');
}

/** The charts in the chart's `charts/` folder. */
export function subchartsOf(files: ChartFiles): ChartFiles[] {
  return [...files].flatMap(([path, content]) => {
    if (/^charts\/[^_./][^/]*\.tgz$/.test(path)) return [readArchive(content)];
    const folder = /^(charts\/[^_./][^/]*\/)Chart\.yaml$/.exec(path)?.[1];
    if (!folder) return [];
    const inside = [...files].filter(([other]) => other.startsWith(folder));
    return [new Map(inside.map(([other, bytes]) => [other.slice(folder.length), bytes]))];
  });
}

/** This doesn't depend on where the chart is, or on its files' times and modes. */
export const digestOf = (files: ChartFiles): string =>
  digest(
    Object.fromEntries([...files].map(([path, bytes]) => [path, createHash('sha256').update(bytes).digest('hex')])),
  );
