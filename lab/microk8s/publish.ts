import { join } from 'node:path';
import { build, type Recipe } from '../cache/recipe';
import { debian } from '../guest/recipes';
import { kubernetes } from '../mirror/recipes';
import { RELEASES } from '../mirror/releases';
import { paths } from '../paths';
import { run } from '../processes';
import { say } from '../progress';

export const DEFAULT_CHANNEL = '1.34/stable';

const dqlite: Recipe = { name: 'dqlite', title: 'dqlite', script: join(__dirname, 'build-dqlite.sh'), args: [] };

/** Publishes the stand-in for snapd in the lab's apt repository, and one version of the stand-in snap. */
export async function publishMicroK8s(version: string): Promise<void> {
  const release = Object.values(RELEASES).find(
    ({ channel, fromSource }) => !fromSource && channel === version.replace('.', '-'),
  );
  // This is not an error, because the program validates the channel itself.
  if (!release) return say(`The lab has no MicroK8s ${version}; it has 1.33 and 1.34.`);
  const folders = await Promise.all([debian, dqlite, kubernetes(release)].map(build));
  await run(['bash', join(__dirname, 'publish.sh'), version, ...folders], { cwd: paths.mirror });
}
