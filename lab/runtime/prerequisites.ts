import { join } from 'node:path';
import { isBuilt, type Recipe } from '../cache/recipe';
import { LabError } from '../errors';
import { findOnPath, run } from '../processes';
import { withProgress } from '../progress';

/** The Debian or Ubuntu package of each program that the lab runs. */
const PACKAGES: Readonly<Record<string, string>> = {
  'docker-registry': 'docker-registry',
  htpasswd: 'apache2-utils',
  ip: 'iproute2',
  losetup: 'mount',
  mmdebstrap: 'mmdebstrap',
  nft: 'nftables',
  nsenter: 'util-linux',
  openssl: 'openssl',
  runc: 'runc',
  zstd: 'zstd',
};

const HOW_TO_INSTALL = {
  go: 'Go 1.21 or later: https://go.dev/doc/install',
  micromamba: 'micromamba: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html',
};

const isRoot = (): boolean => process.getuid?.() === 0;

function missingPackages(): string[] {
  const missing = Object.entries(PACKAGES).flatMap(([program, name]) => (findOnPath(program) ? [] : [name]));
  // Ubuntu's mmdebstrap comes without the keys of Debian's archive.
  return missing.includes('mmdebstrap') ? [...missing, 'debian-archive-keyring'] : missing;
}

/** Installs the missing Debian packages, on a machine where the lab can. */
export async function installPackages(): Promise<void> {
  const packages = missingPackages();
  if (packages.length === 0 || !isRoot() || !findOnPath('apt-get')) return;
  await withProgress(`Installing ${packages.join(', ')}`, () =>
    run(['bash', join(__dirname, 'install-packages.sh'), ...packages], { stdin: 'ignore', timeout: 900_000 }),
  );
}

/**
 * Reports everything that the machine lacks, in one error. Go and micromamba are needed only while there is something
 * to build.
 */
export function checkMachine(recipes: readonly Recipe[]): void {
  const packages = missingPackages();
  const builders = recipes.every(isBuilt) ? [] : Object.entries(HOW_TO_INSTALL);
  const lacks = [
    ...(process.platform === 'linux' && process.arch === 'x64' ? [] : ['Linux on x86-64']),
    ...(isRoot() ? [] : ['root, to make namespaces: sudo env "PATH=$PATH" npm start']),
    ...(packages.length > 0 ? [`packages: apt-get install ${packages.join(' ')} (npm start does this itself)`] : []),
    ...builders.flatMap(([program, advice]) => (findOnPath(program) ? [] : [advice])),
  ];
  if (lacks.length > 0) throw new LabError(['The lab needs:', ...lacks].join('\n  - '));
}
