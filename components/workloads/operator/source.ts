import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import execa from 'execa';
import { decode } from 'whatwg-encoding';
import { type Document, LineCounter, parseAllDocuments, type ScalarTag } from 'yaml';
import { faultyFields, type KubeObject } from './objects';

const MAX_MIB = 16;
const MAX_OBJECTS = 1000;
// What etcd takes.
const MAX_OBJECT_KIB = 1536;
const KUSTOMIZE_SECONDS = 60;
const KUSTOMIZATIONS = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export interface Loaded {
  readonly objects: KubeObject[];
  /** They quote none of the text, which may hold Secrets. */
  readonly faults: string[];
}

const refused = (fault: string): Loaded => ({ objects: [], faults: [fault] });
const TOO_LARGE = `is over ${MAX_MIB} MiB; split it between several operators`;
const TOO_MANY = `has over ${MAX_OBJECTS} objects; split it between several operators`;

/** The objects of a YAML file or a kustomize folder. */
export function loadSource(path: string): Loaded {
  const stats = statSync(path);
  if (stats.isDirectory()) return kustomize(path);
  if (!stats.isFile()) return refused('is neither a file nor a folder; name one');
  if (stats.size > MAX_MIB * 1024 ** 2) return refused(TOO_LARGE);
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    return refused(`can't be read (${(error as NodeJS.ErrnoException).code}); check its permissions`);
  }
  return parseObjects(decode(bytes, 'UTF-8'));
}

function kustomize(folder: string): Loaded {
  if (!KUSTOMIZATIONS.some((name) => existsSync(join(folder, name)))) {
    return refused("is a folder without a kustomization.yaml; name the project's config/default, or a file");
  }
  const options = { reject: false, timeout: KUSTOMIZE_SECONDS * 1000, maxBuffer: MAX_MIB * 1024 ** 2 };
  const result = execa.sync('kubectl', ['kustomize', resolve(folder)], options);
  if (!result.failed) return parseObjects(result.stdout);
  const { code } = result as { code?: string };
  if (code === 'ENOENT')
    return refused('is a kustomize folder, which needs kubectl on PATH; install it, or name a file');
  if (code === 'ENOBUFS') return refused(TOO_LARGE);
  if (result.timedOut) return refused(`took \`kubectl kustomize\` over ${KUSTOMIZE_SECONDS} s; check its remote bases`);
  // From a brace on, it prints whole objects.
  const reason = /^error: ([^{\n]*)/im.exec(result.stderr)?.[1] ?? `exit code ${result.exitCode}`;
  return refused(`fails in \`kubectl kustomize\`: ${reason.slice(0, 500)}`);
}

const scalar = (type: string, test: RegExp, resolve: (text: string) => unknown): ScalarTag => ({
  tag: `tag:yaml.org,2002:${type}`,
  default: true,
  test,
  resolve,
});

// Kubernetes reads these as YAML 1.1 does, but not that version's dates and times.
const OLD_SCALARS = [
  scalar('int', /^0[0-7]+$/, (text) => parseInt(text, 8)),
  scalar('bool', /^([yY]|[yY]es|YES|[oO]n|ON)$/, () => true),
  scalar('bool', /^([nN]|[nN]o|NO|[oO]ff|OFF)$/, () => false),
];

export function parseObjects(text: string): Loaded {
  if (/[\0\uFFFD]/.test(text)) return refused('is not UTF-8 text; save the file as UTF-8');
  // Without parsing them all, where that is plain to see.
  if ((text.match(/^kind:/gm)?.length ?? 0) > MAX_OBJECTS) return refused(TOO_MANY);
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(text, {
    customTags: (tags) => [...OLD_SCALARS, ...tags],
    merge: true,
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: 'silent',
    lineCounter,
  });
  const lineOf = (offset: number): string => `line ${lineCounter.linePos(offset).line}`;
  const parts = documents.map((document) => readDocument(document, lineOf));
  const loaded = joined(parts);
  if (loaded.objects.length > MAX_OBJECTS) return refused(TOO_MANY);
  return loaded.objects.length + loaded.faults.length > 0 ? loaded : refused('holds no object; make the file again');
}

function readDocument(document: Document.Parsed, lineOf: (offset: number) => string): Loaded {
  const [error] = document.errors;
  if (error) {
    const fault = error.code.toLowerCase().replaceAll('_', ' ');
    return refused(`is not YAML at ${lineOf(error.pos[0])} (${fault}); check the indentation and quotes there`);
  }
  const where = ` at ${lineOf(document.contents?.range[0] ?? 0)}`;
  try {
    return objectsIn(JSON.parse(JSON.stringify(document.toJS())), where);
  } catch {
    return refused(`has aliases${where} that are undefined, circular or too many; write the values out`);
  }
}

/** One object, those of a List, or none for an empty document. */
export function objectsIn(value: unknown, where = ''): Loaded {
  if (value === null) return { objects: [], faults: [] };
  const { kind, items } = value as { kind?: unknown; items?: unknown };
  if (typeof kind === 'string' && kind.endsWith('List') && Array.isArray(items)) {
    return joined(items.map((item) => objectsIn(item, where)));
  }
  if (kind === 'Kustomization') return refused('is a kustomization; name its folder instead');
  const fields = faultyFields(value).slice(0, 5);
  if (fields.length > 0) return refused(`has an object${where} without a valid ${fields.join(', ')}; correct it`);
  if (Buffer.byteLength(JSON.stringify(value)) > MAX_OBJECT_KIB * 1024) {
    return refused(
      `has an object${where} of over ${MAX_OBJECT_KIB} KiB, which Kubernetes can't store; make it smaller`,
    );
  }
  // Left by `kubectl get` and by generators; the server refuses or ignores them.
  const { status, metadata, ...object } = value as KubeObject;
  const { uid, resourceVersion, creationTimestamp, generation, managedFields, ...given } = metadata;
  return { objects: [{ ...object, metadata: given }], faults: [] };
}

const joined = (parts: readonly Loaded[]): Loaded => ({
  objects: parts.flatMap(({ objects }) => objects),
  faults: parts.flatMap(({ faults }) => faults).slice(0, 20),
});
