import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Builds an empty package in `folder` from each set of control fields. Returns their entries for a Packages file. */
export function buildRepository(folder: string, packages: readonly Record<string, string>[]): string {
  const entries = packages.map(({ postinst, ...given }) => {
    const fields: any = {
      ...given,
      Version: given.Version ?? 1,
      Architecture: 'all',
      Maintainer: 'x',
      Description: 'x',
    };
    const control = Object.entries(fields)
      .map(([key, value]) => `${key}: ${value}\n`)
      .join('');
    const [source, file] = [mkdtempSync(join(tmpdir(), 'deb-')), `${fields.Package}_${fields.Version}.deb`];
    mkdirSync(join(source, 'DEBIAN'));
    writeFileSync(join(source, 'DEBIAN/control'), control);
    if (postinst) writeFileSync(join(source, 'DEBIAN/postinst'), `#!/bin/sh\n${postinst}\n`, { mode: 0o755 });
    execFileSync('dpkg-deb', ['-Znone', '--build', source, join(folder, file)], { stdio: 'pipe' });
    rmSync(source, { recursive: true });
    const bytes = readFileSync(join(folder, file));
    const sha256 = createHash('sha256').update(bytes).digest('hex');
    return `${control}Filename: ${file}\nSize: ${bytes.length}\nSHA256: ${sha256}\n\n`;
  });
  return entries.join('');
}
