// The files that make a directory a Pulumi project that runs this package.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { applyEdits, modify, parse } from 'jsonc-parser';
import { ConfigError } from '../client/errors';
import { type Project, readProject, shortName } from '../client/project';
import { newlineOf, textOf } from '../stack-file/yaml-file';

export const PACKAGE = 'proxmox-eksd';
const INSTALL_BY_HAND = "npm install SOURCE                  # this package's git URL, or its tarball from `npm pack`";

export const template = (name: string): string => readFileSync(join(__dirname, '../templates', `${name}.txt`), 'utf8');
export const existing = (file: string): string | undefined =>
  existsSync(file) ? textOf(readFileSync(file)) : undefined;

type Manifest = Partial<Record<'name' | 'type', string> & Record<'dependencies' | 'devDependencies', object>>;

const hasPackage = (manifest: Manifest): boolean =>
  manifest.name === PACKAGE || PACKAGE in { ...manifest.dependencies, ...manifest.devDependencies };

interface Lockfile {
  readonly packages?: Readonly<Record<string, { readonly resolved?: string } | undefined>>;
}

/**
 * The git commit or the tarball from which npm installed the package in `packageDir`, as a dependency of the project in
 * `projectDir`. Undefined if npm kept no record, as for a checkout or a global installation.
 */
function installSource(packageDir: string, projectDir: string): string | undefined {
  const lockfile = join(packageDir, '../.package-lock.json');
  if (!existsSync(lockfile)) return undefined;
  const { packages } = JSON.parse(readFileSync(lockfile, 'utf8')) as Lockfile;
  const source = packages?.[`node_modules/${basename(packageDir)}`]?.resolved;
  // The result gets committed, so it must not hold the token of an HTTPS URL.
  if (!source?.startsWith('file:')) return source?.replace(/(https?:\/\/)[^/]*@/, '$1');
  const tarball = resolve(dirname(dirname(packageDir)), source.slice('file:'.length));
  return existsSync(tarball) ? `file:${relative(projectDir, tarball).replaceAll('\\', '/')}` : undefined;
}

/** Never adds a version range: the package is in no registry, so anybody could publish one under its name. */
function withDependency(text: string, manifest: Manifest, source?: string): string {
  if (hasPackage(manifest) || !source) return text;
  const formattingOptions = { insertSpaces: !/^\t/m.test(text), tabSize: 2, eol: newlineOf(text) };
  return applyEdits(text, modify(text, ['dependencies', PACKAGE], source, { formattingOptions }));
}

function withIgnores(text: string): string {
  const lines = text.split(/[\r\n]+/).map((line) => line.trim().replace(/^\/|\/$/g, ''));
  const missing = ['node_modules', 'kubeconfig'].filter((entry) => !lines.includes(entry));
  const newline = newlineOf(text);
  const gap = missing.length > 0 && /[^\r\n]$/.test(text) ? newline : '';
  return text + gap + missing.map((entry) => entry + newline).join('');
}

export interface NewStack {
  readonly project: Project;
  /** The stack's name without its organization. */
  readonly name: string;
  readonly file: string;
  /** The project's own files that are still to be written, by path. A project that exists needs none. */
  readonly projectFiles: ReadonlyMap<string, string>;
}

/** Refuses a directory in which a file is in the way. It writes nothing. */
export function newStack(dir: string, stack: string, packageDir: string): NewStack {
  const refuse = (file: string, message: string): never => {
    throw new ConfigError(dir, [{ path: relative(dir, file), message }]);
  };
  const unused = (file: string): string =>
    existsSync(file) ? refuse(file, 'exists already; use another stack name or directory') : file;

  const exists = ['Pulumi.yaml', 'Pulumi.yml'].some((name) => existsSync(join(dir, name)));
  const project = exists
    ? readProject(dir)
    : { dir, name: PACKAGE, stackDir: dir, extension: '.yaml', config: new Map() };
  if (project.name !== PACKAGE) refuse(join(dir, 'Pulumi.yaml'), 'belongs to another program; use a new directory');
  const projectFiles = new Map<string, string>();
  if (!exists) {
    const [manifestFile, ignoreFile] = [join(dir, 'package.json'), join(dir, '.gitignore')];
    const text = existing(manifestFile) ?? '{\n  "private": true\n}\n';
    const errors: never[] = [];
    const manifest = parse(text, errors) as Manifest | null;
    if (errors.length > 0 || !manifest) return refuse(manifestFile, 'is not valid JSON; correct it');
    const main = manifest.type === 'module' ? 'index.cjs' : 'index.js';
    projectFiles.set(join(dir, 'Pulumi.yaml'), template('project').replace('MAIN', main));
    projectFiles.set(unused(join(dir, main)), `module.exports = require('${PACKAGE}/program');\n`);
    projectFiles.set(manifestFile, withDependency(text, manifest, installSource(packageDir, dir)));
    projectFiles.set(ignoreFile, withIgnores(existing(ignoreFile) ?? ''));
  }
  const name = shortName(stack);
  return { project, name, projectFiles, file: unused(join(project.stackDir, `Pulumi.${name}${project.extension}`)) };
}

/** Returns the paths, relative to `dir`, of the files that changed. */
export function writeFiles(dir: string, files: Iterable<readonly [string, string]>): string[] {
  const changed = [...files].filter(([file, text]) => existing(file) !== text);
  for (const [file, text] of changed) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }
  return changed.map(([file]) => relative(dir, file));
}

export function nextCommands(dir: string, stack: string): string {
  const manifest = (parse(existing(join(dir, 'package.json')) ?? '') ?? {}) as Manifest;
  return template('next-steps')
    .replace('INSTALL', hasPackage(manifest) ? 'npm install' : INSTALL_BY_HAND)
    .replaceAll('STACK', stack);
}
