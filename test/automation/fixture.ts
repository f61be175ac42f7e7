import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ConfigError } from '../../automation/client/errors';

const root = mkdtempSync(join(tmpdir(), 'automation-'));
afterAll(() => rmSync(root, { recursive: true }));

export const PROD = readFileSync('Pulumi.prod.yaml', 'utf8');

export const emptyFolder = () => mkdtempSync(join(root, 'my projé '));

/** A project whose stack `prod` has this file. */
export function project(stackFile: string | Buffer, projectLines = '') {
  const dir = emptyFolder();
  writeFileSync(join(dir, 'Pulumi.yaml'), `name: proxmox-eksd\nruntime: nodejs\n${projectLines}`);
  writeFileSync(join(dir, 'Pulumi.prod.yaml'), stackFile);
  copyFileSync('rabbitmq-definitions.json', join(dir, 'rabbitmq-definitions.json'));
  return dir;
}

export function refusalOf(attempt: () => unknown): string {
  try {
    attempt();
  } catch (error) {
    if (error instanceof ConfigError)
      return error.problems.map(({ path, message }) => `${path}: ${message}`).join('\n');
    throw error;
  }
  return 'accepted';
}

const utf16 = (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le');

/** Pulumi's CLI reads all of these alike. */
export const SAVED_AS: Record<string, (text: string) => Buffer> = {
  'UTF-8': (text) => Buffer.from(text),
  'a BOM and CRLF': (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`),
  CR: (text) => Buffer.from(text.replaceAll('\n', '\r')),
  'UTF-16LE and CRLF': (text) => utf16(text.replaceAll('\n', '\r\n')),
  'UTF-16BE': (text) => utf16(text).swap16(),
  'no last line end': (text) => Buffer.from(text.trimEnd()),
  'keys without the prefix': (text) => Buffer.from(text.replaceAll('proxmox-eksd:', '')),
  'a document marker': (text) => Buffer.from(`---\n${text}`),
};
