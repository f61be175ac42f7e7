// Writes the table that flags and configuration fields are checked against: `npx tsx scripts/flags/main.ts`.
// It needs root, Go and micromamba. To add a minor version, add a line to VERSIONS.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { minor as minorOf } from 'semver';
import { build } from '../../lab/cache/recipe';
import { kubernetes } from '../../lab/mirror/recipes';
import { DEFAULT_RELEASE, findRelease } from '../../lab/mirror/releases';
import { binaryFacts } from './binaries';
import { etcdFacts, kubernetesFacts } from './sources';

/** The sources are those of a late patch release, since a patch can add a feature gate. etcd is EKS Distro's. */
const VERSIONS = [
  { binaries: { ...findRelease(DEFAULT_RELEASE), kubernetes: 'v1.32.3' }, sources: 'v1.32.13', etcd: 'v3.5.21' },
  { binaries: findRelease('1-33-9'), sources: 'v1.33.13', etcd: 'v3.5.21' },
  { binaries: findRelease('1-34-10'), sources: 'v1.34.9', etcd: 'v3.5.21' },
  { binaries: findRelease('1-35-9'), sources: 'v1.35.12', etcd: 'v3.5.21' },
  { binaries: findRelease('1-36-7'), sources: 'v1.36.8', etcd: 'v3.6.12' },
];
const TABLE = join(__dirname, '../../components/clusters/shared/flags/generated.ts');
const WIDTH = 120;

/** Returns the minor versions in which each `SECTION TYPE NAME` holds. */
async function collect(): Promise<Map<string, number[]>> {
  const minors = new Map<string, number[]>();
  for (const { binaries, sources, etcd } of VERSIONS) {
    const printed = await binaryFacts(join(await build(kubernetes(binaries)), 'bin'));
    // The first fact about a name stands, and only the sources say which gates are locked.
    const facts = [...printed, ...kubernetesFacts(sources), ...etcdFacts(etcd)].sort(
      ([, a], [, b]) => Number(b.startsWith('locked')) - Number(a.startsWith('locked')),
    );
    const seen = new Set<string>();
    for (const [section, type, name] of facts) {
      const key = `${section} ${type} ${name}`;
      const subject = section === 'gateNeeds' ? key : `${section} ${name}`;
      if (!seen.has(subject)) minors.set(key, [...(minors.get(key) ?? []), minorOf(sources)]);
      seen.add(subject);
    }
  }
  return minors;
}

function rows(minors: Map<string, number[]>): string[] {
  const entries = [...minors].flatMap(([key, list]) => {
    const [section, type, name] = key.split(' ');
    const lasts = list.filter((minor) => !list.includes(minor + 1));
    const firsts = list.filter((minor) => !list.includes(minor - 1));
    return firsts.map((first, index) => `${section} ${type} ${first}-${lasts[index]}\t${name}`);
  });
  const lines: string[] = [];
  for (const [head = '', name = ''] of entries.sort().map((entry) => entry.split('\t'))) {
    const last = lines.at(-1);
    if (last?.startsWith(`${head} `) && last.length + name.length < WIDTH) lines[lines.length - 1] = `${last} ${name}`;
    else lines.push(`${head} ${name}`);
  }
  return lines;
}

async function main(): Promise<void> {
  const lines = [
    '// Written by scripts/flags/main.ts. A row has a section, a type, a range of minor versions, and names.',
    `export const NEWEST_MINOR = ${Math.max(...VERSIONS.map(({ sources }) => minorOf(sources)))};`,
    '',
    'export const ROWS: string = `',
    ...rows(await collect()),
    '`;',
  ];
  writeFileSync(TABLE, `${lines.join('\n')}\n`);
}

void main();
