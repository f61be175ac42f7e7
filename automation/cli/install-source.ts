import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';

interface Lockfile {
  readonly packages?: Readonly<Record<string, { readonly resolved?: string } | undefined>>;
}

/**
 * The git commit or the tarball from which npm installed the package in `packageDir`, as a dependency of the project in
 * `projectDir`. Undefined if npm kept no record, as for a checkout or a global installation.
 */
export function installSource(packageDir: string, projectDir: string): string | undefined {
  const lockfile = join(packageDir, '../.package-lock.json');
  if (!existsSync(lockfile)) return undefined;
  const { packages } = JSON.parse(readFileSync(lockfile, 'utf8')) as Lockfile;
  const source = packages?.[`node_modules/${basename(packageDir)}`]?.resolved;
  // The result gets committed, so it must not hold the token of an HTTPS URL.
  if (!source?.startsWith('file:')) return source?.replace(/(https?:\/\/)[^/]*@/, '$1');
  const tarball = resolve(dirname(dirname(packageDir)), source.slice('file:'.length));
  return existsSync(tarball) ? `file:${relative(projectDir, tarball).replaceAll('\\', '/')}` : undefined;
}
