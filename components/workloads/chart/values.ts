import { readFileSync } from 'node:fs';
import merge from 'deepmerge';
import { decode } from 'whatwg-encoding';
import { LineCounter, parseAllDocuments } from 'yaml';
import { KUBERNETES_YAML } from '../../../lib/kubernetes/yaml';
import { isMapping } from '../../../lib/schema/normalize';
import { projectPath } from '../../../lib/schema/project';
import type { ChartSettings } from './settings';

export type Values = Record<string, unknown>;

/** Merges as Helm merges values files: a later list or null replaces what came before, and mappings are combined. */
export const mergeHelmValues = (...layers: object[]): Values =>
  merge.all<Values>(layers, { isMergeableObject: isMapping });

/** The value at a path such as `image.tag`. */
export const valueAt = (values: Values, path: string): unknown =>
  path.split('.').reduce<unknown>((inner, key) => (isMapping(inner) ? inner[key] : undefined), values);

/** Reads YAML as Helm does. An error never quotes the text, which may hold secrets. */
export function parseValues(content: string | Buffer): Values {
  const text = typeof content === 'string' ? content : decode(content, 'UTF-8');
  if (/[\0\uFFFD]/.test(text)) throw new Error('is not UTF-8 text; save the file as UTF-8');
  const lineCounter = new LineCounter();
  const layers = parseAllDocuments(text, { ...KUBERNETES_YAML, lineCounter }).map((document) => {
    const [error] = document.errors;
    if (error) {
      throw new Error(
        `is not YAML at line ${lineCounter.linePos(error.pos[0]).line}; check the indentation and quotes there`,
      );
    }
    try {
      return JSON.parse(JSON.stringify(document.toJS({ maxAliasCount: 1000 }) ?? {})) as unknown;
    } catch {
      throw new Error('has aliases that are undefined, circular or too many; write the values out');
    }
  });
  if (!layers.every(isMapping)) throw new Error('is not a mapping of values; write each as `key: value`');
  return mergeHelmValues(...layers);
}

export const readValuesFile = (path: string): Values => parseValues(readFileSync(projectPath(path)));

export const valuesOfFiles = ({ valuesFiles }: Pick<ChartSettings, 'valuesFiles'>): Values =>
  mergeHelmValues(...valuesFiles.map(readValuesFile));
