import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { decode } from 'whatwg-encoding';
import { parseAllDocuments } from 'yaml';

type Values = Record<string, unknown>;

function readYaml(file: string): Values[] {
  if (!existsSync(file)) return [];
  const documents = parseAllDocuments(decode(readFileSync(file), 'UTF-8').replace(/\r\n?/g, '\n'), { merge: true });
  return documents.map((document) => ({ ...(document.toJS({ maxAliasCount: -1 }) as Values) }));
}

/** Reads the YAML documents of the stack's file. Pulumi doesn't tell a program its path, so this searches as Pulumi does. */
export function readStackFile(stack: string, dir: string): Values[] {
  const extension = ['.yaml', '.yml'].find((candidate) => existsSync(join(dir, `Pulumi${candidate}`)));
  if (!extension) return dirname(dir) === dir ? [] : readStackFile(stack, dirname(dir));
  const [{ stackConfigDir = '' } = {}] = readYaml(join(dir, `Pulumi${extension}`));
  return readYaml(resolve(dir, `${stackConfigDir as string}`, `Pulumi.${stack}${extension}`));
}
