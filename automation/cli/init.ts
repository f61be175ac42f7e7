import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import type { Command } from 'commander';
import { applyEdits, modify, parse } from 'jsonc-parser';
import { ConfigError } from '../client/errors';
import { readProject, shortName } from '../client/project';
import { newlineOf, textOf } from '../stack-file/yaml-file';
import { PACKAGE_DIR, print, type StackOptions } from './shared';

const PACKAGE = 'proxmox-eksd';
const INSTALL_BY_HAND = "npm install SOURCE                  # this package's git URL, or its tarball from `npm pack`";

const template = (name: string): string => readFileSync(join(__dirname, '../templates', `${name}.txt`), 'utf8');
const existing = (file: string): string | undefined => (existsSync(file) ? textOf(readFileSync(file)) : undefined);

export const version = (): string =>
  (JSON.parse(readFileSync(join(PACKAGE_DIR, 'package.json'), 'utf8')) as { version: string }).version;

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

/** The files to write, by path. A project that exists gets only a stack file. */
function filesFor(dir: string, stack: string, packageDir: string): Map<string, string> {
  const files = new Map<string, string>();
  const refuse = (file: string, message: string): never => {
    throw new ConfigError(dir, [{ path: relative(dir, file), message }]);
  };
  const add = (file: string, text: string): unknown =>
    existsSync(file) ? refuse(file, 'exists already; use another stack name or directory') : files.set(file, text);

  const project = ['Pulumi.yaml', 'Pulumi.yml'].some((name) => existsSync(join(dir, name))) && readProject(dir);
  if (project && project.name !== PACKAGE)
    refuse(join(dir, 'Pulumi.yaml'), 'belongs to another program; use a new directory');
  if (!project) {
    const [manifestFile, ignoreFile] = [join(dir, 'package.json'), join(dir, '.gitignore')];
    const text = existing(manifestFile) ?? '{\n  "private": true\n}\n';
    const errors: never[] = [];
    const manifest = parse(text, errors) as Manifest | null;
    if (errors.length > 0 || !manifest) return refuse(manifestFile, 'is not valid JSON; correct it');
    const main = manifest.type === 'module' ? 'index.cjs' : 'index.js';
    add(join(dir, 'Pulumi.yaml'), template('project').replace('MAIN', main));
    add(join(dir, main), `module.exports = require('${PACKAGE}/program');\n`);
    files.set(manifestFile, withDependency(text, manifest, installSource(packageDir, dir)));
    files.set(ignoreFile, withIgnores(existing(ignoreFile) ?? ''));
  }

  const name = shortName(stack);
  const { stackDir, extension } = project || { stackDir: dir, extension: '.yaml' };
  const schema = relative(stackDir, join(dir, 'node_modules', PACKAGE, 'stack.schema.json')).replaceAll('\\', '/');
  const cluster = `eksd-${name.toLowerCase().replace(/[\W_]+/g, '-')}`.slice(0, 40).replace(/-$/, '');
  const text = template('stack').replace('SCHEMA', schema).replace('CLUSTER', cluster).replaceAll('STACK', name);
  add(join(stackDir, `Pulumi.${name}${extension}`), text);
  return files;
}

/** Returns the files that it wrote, with the stack file last, and what to do next. */
export function initProject(dir: string, stack: string, packageDir: string): { files: string[]; nextSteps: string } {
  const changed = [...filesFor(dir, stack, packageDir)].filter(([file, text]) => existing(file) !== text);
  for (const [file, text] of changed) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }
  const files = changed.map(([file]) => relative(dir, file));
  const manifest = (parse(existing(join(dir, 'package.json')) ?? '') ?? {}) as Manifest;
  const nextSteps = template('next-steps')
    .replace('INSTALL', hasPackage(manifest) ? 'npm install' : INSTALL_BY_HAND)
    .replace('FILE', `${files.at(-1)}`)
    .replaceAll('STACK', stack);
  return { files, nextSteps };
}

function init(options: Required<StackOptions>): void {
  const { stack } = options;
  const dir = resolve(options.dir);
  const { files, nextSteps } = initProject(dir, stack, PACKAGE_DIR);
  print(options, { dir, stack, files }, `Wrote ${files.join(', ')} in ${dir}.\n\n${nextSteps}`);
}

export function addInitCommand(program: Command): void {
  program
    .command('init')
    .description('make a project with a commented stack file, or add a stack to one')
    .option('-s, --stack <name>', "the stack's name", 'dev')
    .option('-C, --dir <path>', "the project's directory", '.')
    .option('--json', 'print JSON')
    .action(init);
}
