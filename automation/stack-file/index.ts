import { chmodSync, readFileSync, realpathSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { StackConfig } from '../../config/tooling';
import { valuesOf } from '../../config/yaml';
import { isMapping } from '../../lib/schema/normalize';
import { ConfigError, type StackEdit } from '../client/errors';
import { type Project, readProject, stackFileOf } from '../client/project';
import { checkValues, needsDecrypting, ownKey, sectionsOf } from './config';
import { editYaml, type Key, nested, sameKey } from './yaml-edit';
import { bytesOf, newlineOf, type ParsedYaml, parseYaml, textOf } from './yaml-file';

/** Sets the key at `path`, which starts at a section. A change without a value removes the key. */
export interface Change {
  readonly path: readonly [section: string, ...rest: Key[]];
  readonly value?: unknown;
}

const MAX_MIB = 1;

/** A stack file as it was when read, or as it would be after `edits`. */
export class StackFile {
  private readonly text: string;
  private readonly document: ParsedYaml;
  private readonly values: Record<string, unknown>;

  constructor(
    readonly project: Project,
    readonly path: string,
    readonly bytes: Buffer,
    readonly edits: readonly StackEdit[] = [],
  ) {
    this.text = textOf(bytes);
    this.document = parseYaml(this.name, this.text);
    this.values = valuesOf(this.document.written);
  }

  static read(dir: string, stack: string): StackFile {
    const project = readProject(dir);
    const path = stackFileOf(project, stack);
    if (statSync(path).size <= MAX_MIB * 1024 ** 2) return new StackFile(project, path, readFileSync(path));
    throw new ConfigError(dir, [{ path: basename(path), message: `is over ${MAX_MIB} MiB; name a stack file` }]);
  }

  get name(): string {
    return basename(this.path);
  }

  get needsDecrypting(): boolean {
    return needsDecrypting(sectionsOf(this.project, this.values.config));
  }

  check(decrypted?: Record<string, unknown>): StackConfig {
    const subject = this.edits.length > 0 ? `With that edit, ${this.name}` : this.name;
    return checkValues(subject, this.project, this.document.written, decrypted);
  }

  /** Returns the file with one change, and every other byte as it was. Nothing is written. */
  with({ path: [section, ...rest], value }: Change): StackFile {
    const keys = Object.keys(this.values.config as object);
    const typed = keys.find((key) => sameKey(ownKey(this.project, key) ?? '', section)) ?? section;
    const keyPath = ['config', typed, ...rest];
    const path = [section, ...rest].join('.');
    const before = keyPath.reduce<unknown>(valueAt, this.values);
    if (isDeepStrictEqual(before, value)) return this;

    const text = editYaml(this.text, this.document.contents, keyPath, value);
    const edit = { file: this.path, path, before, after: value, diff: diffOf(this.name, this.text, text) };
    const edited = new StackFile(this.project, this.path, bytesOf(text, this.bytes), [...this.edits, edit]);
    if (isDeepStrictEqual(comparable(edited.values), comparable(changed(this.values, keyPath, value)))) return edited;
    const message = "can't be edited alone, as it is shared by an anchor, inherited or within text; write it out";
    throw new ConfigError(this.name, [{ path, message }]);
  }

  /**
   * Pulumi reformats the whole file when it adds its encryption keys. This returns the original file with only those keys
   * added, or undefined if Pulumi added none or changed the sections too.
   */
  withKeysOf(rewritten: StackFile): StackFile | undefined {
    const added = ['secretsprovider', 'encryptedkey', 'encryptionsalt'].filter(
      (key) => !(key in this.values) && key in rewritten.values,
    );
    const [own, theirs] = [this, rewritten].map(({ values }) => Object.keys(sectionsOf(this.project, values.config)));
    if (added.length === 0 || !isDeepStrictEqual(own?.sort(), theirs?.sort())) return undefined;
    if (!this.text.startsWith('config:') && !/[\r\n]config:/.test(this.text)) return undefined;
    const newline = newlineOf(this.text);
    const lines = added.map((key) => `${key}: ${String(rewritten.values[key])}${newline}`).join('');
    const text = this.text.replace(/(?<=^|[\r\n])(?=config:)/, () => lines);
    return new StackFile(this.project, this.path, bytesOf(text, this.bytes));
  }

  get isOnDisk(): boolean {
    return readFileSync(this.path).equals(this.bytes);
  }

  /** Replaces the file atomically, since a preview may be reading it. */
  write(): void {
    const target = realpathSync(this.path);
    const draft = `${target}.${process.pid}`;
    writeFileSync(draft, this.bytes, { mode: 0o600 });
    chmodSync(draft, statSync(target).mode);
    renameSync(draft, target);
  }
}

function valueAt(within: unknown, key: Key): unknown {
  return Object.entries(within ?? {}).find(([written]) => sameKey(written, key))?.[1] ?? undefined;
}

/** Makes the same change as `editYaml` in the parsed values, to check that the edited text means what it should. */
function changed(within: unknown, [key, ...rest]: readonly Key[], value: unknown): unknown {
  if (key === undefined) return value;
  if (Array.isArray(within)) return within.filter((_, index) => index !== key);
  if (!isMapping(within)) return nested([key, ...rest], value);
  const typed = Object.keys(within).find((name) => sameKey(name, key)) ?? String(key);
  return { ...within, [typed]: changed(within[typed], rest, value) };
}

/** Drops removed keys, and makes a quoted number equal to an unquoted one. */
const comparable = (values: unknown): unknown =>
  JSON.parse(JSON.stringify(values, (_, value: unknown) => (typeof value === 'number' ? String(value) : value)));

function diffOf(name: string, before: string, after: string): string {
  const [old = [], now = []] = [before, after].map((text) => text.split(/\r\n?|\n/));
  let skipped = 0;
  while (skipped < old.length && old[skipped] === now[skipped]) skipped++;
  [old, now].forEach((lines) => lines.splice(0, skipped));
  while (old.length > 0 && old.at(-1) === now.at(-1)) [old, now].forEach((lines) => lines.pop());
  const range = ({ length }: string[]): string => `${skipped + Math.min(length, 1)},${length}`;
  const body = [...old.map((line) => `-${line}`), ...now.map((line) => `+${line}`)];
  return [`--- a/${name}`, `+++ b/${name}`, `@@ -${range(old)} +${range(now)} @@`, ...body, ''].join('\n');
}
