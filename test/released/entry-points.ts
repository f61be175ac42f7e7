import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';

const { bin, exports: entryPoints } = JSON.parse(readFileSync('package.json', 'utf8'));

/** The source of a built file, so that these tests follow the package wherever its files move. */
const sourceOf = (built: string) => resolve(built.replace(/^(\.\/)?dist\//, '').replace(/\.js$/, '.ts'));

export const ENTRY_POINTS = Object.keys(entryPoints);
export const entryPoint = (name: string) => sourceOf(entryPoints[name]);
export const COMMAND_LINE = sourceOf(bin['proxmox-eksd']);
