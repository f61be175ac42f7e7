import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import execa from 'execa';
import { decode } from 'whatwg-encoding';
import { type Document, LineCounter, parseAllDocuments, type ScalarTag } from 'yaml';
import { invalidFields, type KubeObject } from './objects';

const MAX_MIB = 16;
const MAX_OBJECTS = 1000;
// This is etcd's default request limit.
const MAX_OBJECT_KIB = 1536;
const KUSTOMIZE_SECONDS = 60;
const KUSTOMIZATIONS = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export interface LoadResult {
  readonly objects: KubeObject[];
  /** These messages never quote the source, which may hold Secrets. */
  readonly errors: string[];
}

const failure = (error: string): LoadResult => ({ objects: [], errors: [error] });
const TOO_LARGE = `is over ${MAX_MIB} MiB; split it between several operators`;
const TOO_MANY = `has over ${MAX_OBJECTS} objects; split it between several operators`;

/** Loads the objects of a YAML file or a kustomize folder. */
export function loadSource(path: string): LoadResult {
  const stats = statSync(path);
  if (stats.isDirectory()) return kustomize(path);
  if (!stats.isFile()) return failure('is neither a file nor a folder; name one');
  if (stats.size > MAX_MIB * 1024 ** 2) return failure(TOO_LARGE);
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    return failure(`can't be read (${(error as NodeJS.ErrnoException).code}); check its permissions`);
  }
  return parseObjects(decode(bytes, 'UTF-8'));
}

function kustomize(folder: string): LoadResult {
  if (!KUSTOMIZATIONS.some((name) => existsSync(join(folder, name)))) {
    return failure("is a folder without a kustomization.yaml; name the project's config/default, or a file");
  }
  const options = { reject: false, timeout: KUSTOMIZE_SECONDS * 1000, maxBuffer: MAX_MIB * 1024 ** 2 };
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

const scalar = (type: string, test: RegExp, resolve: (text: string) => unknown): ScalarTag => ({
  tag: `tag:yaml.org,2002:${type}`,
  default: true,
  test,
  resolve,
});

// Kubernetes reads octals and booleans as YAML 1.1 does, but not that version's dates and times.
const YAML_1_1_SCALARS = [
  scalar('int', /^0[0-7]+$/, (text) => parseInt(text, 8)),
  scalar('bool', /^([yY]|[yY]es|YES|[oO]n|ON)$/, () => true),
  scalar('bool', /^([nN]|[nN]o|NO|[oO]ff|OFF)$/, () => false),
];

export function parseObjects(text: string): LoadResult {
  if (/[\0\uFFFD]/.test(text)) return failure('is not UTF-8 text; save the file as UTF-8');
  // Counting `kind:` lines rejects most oversized files without the cost of parsing them.
  if ((text.match(/^kind:/gm)?.length ?? 0) > MAX_OBJECTS) return failure(TOO_MANY);
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(text, {
    customTags: (tags) => [...YAML_1_1_SCALARS, ...tags],
    merge: true,
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: 'silent',
    lineCounter,
  });
  const lineOf = (offset: number): string => `line ${lineCounter.linePos(offset).line}`;
  const parts = documents.map((document) => readDocument(document, lineOf));
  const loaded = combine(parts);
  if (loaded.objects.length > MAX_OBJECTS) return failure(TOO_MANY);
  return loaded.objects.length + loaded.errors.length > 0
    ? loaded
    : failure('holds no object; generate the file again');
}

function readDocument(document: Document.Parsed, lineOf: (offset: number) => string): LoadResult {
  const [error] = document.errors;
  if (error) {
    const reason = error.code.toLowerCase().replaceAll('_', ' ');
    return failure(`is not YAML at ${lineOf(error.pos[0])} (${reason}); check the indentation and quotes there`);
  }
  const where = ` at ${lineOf(document.contents?.range[0] ?? 0)}`;
  try {
    return objectsIn(JSON.parse(JSON.stringify(document.toJS())), where);
  } catch {
    return failure(`has aliases${where} that are undefined, circular or too many; write the values out`);
  }
}

/** Returns the object itself, the items of a List, or nothing for an empty document. */
export function objectsIn(value: unknown, where = ''): LoadResult {
  if (value === null) return { objects: [], errors: [] };
  const { kind, items } = value as { kind?: unknown; items?: unknown };
  if (typeof kind === 'string' && kind.endsWith('List') && Array.isArray(items)) {
    return combine(items.map((item) => objectsIn(item, where)));
  }
  if (kind === 'Kustomization') return failure('is a kustomization; name its folder instead');
  const fields = invalidFields(value).slice(0, 5);
  if (fields.length > 0) return failure(`has an object${where} without a valid ${fields.join(', ')}; correct it`);
  if (Buffer.byteLength(JSON.stringify(value)) > MAX_OBJECT_KIB * 1024) {
    return failure(
      `has an object${where} of over ${MAX_OBJECT_KIB} KiB, which Kubernetes can't store; make it smaller`,
    );
  }
  // `kubectl get` and generators leave these fields in, and the API server rejects or ignores them.
  const { status, metadata, ...object } = value as KubeObject;
  const { uid, resourceVersion, creationTimestamp, generation, managedFields, ...given } = metadata;
  return { objects: [{ ...object, metadata: given }], errors: [] };
}

const combine = (parts: readonly LoadResult[]): LoadResult => ({
  objects: parts.flatMap(({ objects }) => objects),
  errors: parts.flatMap(({ errors }) => errors).slice(0, 20),
});
