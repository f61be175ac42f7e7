// Reads a manifest's text as kubectl does.
import { createScanner } from 'jsonc-parser';
import { decode } from 'whatwg-encoding';
import { type Document, LineCounter, parseAllDocuments } from 'yaml';
import { KUBERNETES_YAML } from '../../../lib/kubernetes/yaml';
import { invalidFields, type KubeObject } from './objects';

export const MAX_OBJECTS = 1000;
export const TOO_MANY = `has over ${MAX_OBJECTS} objects; split it between several operators`;
// This is etcd's default request limit.
const MAX_OBJECT_KIB = 1536;
const MAX_ALIAS_USES = 1000;

export interface LoadResult {
  readonly objects: KubeObject[];
  /** These messages never quote the source, which may hold Secrets. */
  readonly errors: string[];
}

export const failure = (error: string): LoadResult => ({ objects: [], errors: [error] });

export function combine(parts: readonly LoadResult[]): LoadResult {
  const objects = parts.flatMap(({ objects }) => objects);
  if (objects.length > MAX_OBJECTS) return failure(TOO_MANY);
  return { objects, errors: parts.flatMap(({ errors }) => errors).slice(0, 20) };
}

export function parseObjects(content: string | Buffer): LoadResult {
  const text = typeof content === 'string' ? content : decode(content, 'UTF-8');
  if (/[\0\uFFFD]/.test(text)) return failure('is not UTF-8 text; save the file as UTF-8');
  // Counting `kind:` lines rejects most oversized files without the cost of parsing them.
  if ((text.match(/^kind:/gm)?.length ?? 0) > MAX_OBJECTS) return failure(TOO_MANY);
  return combine(readJson(text) ?? readYaml(text));
}

/** Reads JSON objects that follow each other, as `jq` prints them. Returns undefined if the text is anything else. */
function readJson(text: string): LoadResult[] | undefined {
  if (!text.trimStart().startsWith('{')) return undefined;
  const scanner = createScanner(text.trimEnd(), true);
  const parts: LoadResult[] = [];
  let [start, depth, line] = [0, 0, 1];
  for (const end = text.trimEnd().length; scanner.getPosition() < end;) {
    scanner.scan();
    const token = text[scanner.getTokenOffset()];
    if (depth === 0) line = scanner.getTokenStartLine() + 1;
    depth += Number(token === '{') - Number(token === '}');
    if (depth > 0) continue;
    try {
      parts.push(objectsIn(JSON.parse(text.slice(start, scanner.getPosition())), ` at line ${line}`));
    } catch {
      return undefined;
    }
    start = scanner.getPosition();
  }
  return depth === 0 ? parts : undefined;
}

function readYaml(text: string): LoadResult[] {
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(text, { ...KUBERNETES_YAML, lineCounter });
  const lineOf = (offset: number): string => `line ${lineCounter.linePos(offset).line}`;
  return documents.map((document) => readDocument(document, lineOf));
}

function readDocument(document: Document.Parsed, lineOf: (offset: number) => string): LoadResult {
  const [error] = document.errors;
  if (error) {
    const reason = error.code.toLowerCase().replaceAll('_', ' ');
    return failure(`is not YAML at ${lineOf(error.pos[0])} (${reason}); check the indentation and quotes there`);
  }
  const where = ` at ${lineOf(document.contents?.range[0] ?? 0)}`;
  try {
    return objectsIn(JSON.parse(JSON.stringify(document.toJS({ maxAliasCount: MAX_ALIAS_USES }))), where);
  } catch {
    return failure(`has aliases${where} that are undefined, circular or too many; write the values out`);
  }
}

/** Returns the object itself, the items of a List, or nothing for an empty document. */
export function objectsIn(value: unknown, where = ''): LoadResult {
  if (value === null) return { objects: [], errors: [] };
  const { apiVersion, kind, items } = value as Record<string, unknown>;
  if (typeof kind === 'string' && kind.endsWith('List') && (Array.isArray(items) || items === null)) {
    // The items of a RoleList or the like may leave out their type.
    const type = { apiVersion, kind: kind.replace(/List$/, '') };
    return combine((items ?? []).map((item: object | null) => objectsIn(item && { ...type, ...item }, where)));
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
