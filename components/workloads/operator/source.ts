import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import execa from 'execa';
import { combine, failure, type LoadResult, parseObjects } from './parse';

export const MAX_BYTES = 16 * 1024 ** 2;
export const TOO_LARGE = 'is over 16 MiB; split it between several operators';
const KUSTOMIZE_SECONDS = 60;
const KUSTOMIZATIONS = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export const notEmpty = (loaded: LoadResult): LoadResult =>
  loaded.objects.length + loaded.errors.length > 0 ? loaded : failure('holds no object; generate it again');

/** Loads the objects of a file, a plain folder or a kustomize folder. */
export function loadSource(path: string): LoadResult {
  return notEmpty(
    reading(() => {
      if (!statSync(path).isDirectory()) return loadFile(path);
      return KUSTOMIZATIONS.some((name) => existsSync(join(path, name))) ? kustomize(path) : loadFolder(path);
    }),
  );
}

function reading(load: () => LoadResult): LoadResult {
  try {
    return load();
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (!syscall) throw error;
    return failure(`can't be read (${code}); check that it exists, and its permissions`);
  }
}

function loadFile(path: string): LoadResult {
  const stats = statSync(path);
  if (!stats.isFile()) return failure('is neither a file nor a folder; name one');
  return stats.size > MAX_BYTES ? failure(TOO_LARGE) : parseObjects(readFileSync(path));
}

/** Like `kubectl apply -f FOLDER`, this takes the files with these extensions in the order of their names. */
function loadFolder(folder: string): LoadResult {
  const names = readdirSync(folder, { withFileTypes: true })
    .flatMap((entry) => (/\.(yaml|yml|json)$/.test(entry.name) && !entry.isDirectory() ? entry.name : []))
    .sort();
  if (names.length === 0) {
    const remedy = "name the folder that has the files, or the project's config/default";
    return failure(`is a folder with no .yaml, .yml or .json file, and its subfolders are not read; ${remedy}`);
  }
  const sizes = names.map((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0);
  if (sizes.reduce((sum, size) => sum + size) > MAX_BYTES) return failure(TOO_LARGE);
  return combine(
    names.map((name) => {
      const { objects, errors } = reading(() => loadFile(join(folder, name)));
      return { objects, errors: errors.map((error) => `has the file ${name}, which ${error}`) };
    }),
  );
}

function kustomize(folder: string): LoadResult {
  const options = { reject: false, timeout: KUSTOMIZE_SECONDS * 1000, maxBuffer: MAX_BYTES };
  const result = execa.sync('kubectl', ['kustomize', resolve(folder)], options);
  if (!result.failed) return parseObjects(result.stdout);
  const { code } = result as { code?: string };
  if (code === 'ENOENT')
    return failure('is a kustomize folder, which needs kubectl on PATH; install it, or name a file');
  if (code === 'ENOBUFS') return failure(TOO_LARGE);
  if (result.timedOut) return failure(`took \`kubectl kustomize\` over ${KUSTOMIZE_SECONDS} s; check its remote bases`);
  // The message is cut at the first brace, after which kubectl prints whole objects that may be Secrets.
  const reason = /^error: ([^{\n]*)/im.exec(result.stderr)?.[1] ?? `exit code ${result.exitCode}`;
  return failure(`fails in \`kubectl kustomize\`: ${reason.slice(0, 500)}`);
}
