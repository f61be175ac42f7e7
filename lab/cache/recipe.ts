import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { cacheDir } from '../paths';
import { run } from '../processes';
import { withProgress } from '../progress';
import { outsideLab } from '../runtime/outside';

/**
 * A file or folder of the checkout. The cache key has its content and not its path, so checkouts share their builds.
 */
interface Source {
  readonly source: string;
}

/** How to build one folder of the cache. */
export interface Recipe {
  readonly name: string;
  /** The title completes the message "Building ...". */
  readonly title: string;
  /** The script runs in the empty output folder. */
  readonly script: string;
  /** The script's arguments. A recipe among them is built first. Recipes and sources are passed as paths. */
  readonly args: readonly (string | Source | Recipe)[];
}

const BUILD_TIMEOUT_MS = 3_600_000;
const builds = new Map<string, Promise<string>>();

function contentOf(path: string): unknown {
  if (!statSync(path).isDirectory()) return readFileSync(path, 'utf8');
  const names = readdirSync(path).sort();
  return names.map((name) => [name, contentOf(join(path, name))]);
}

/** Returns the recipe's folder in the cache, whether or not it is built yet. */
export function folderOf(recipe: Recipe): string {
  const inputs = [{ source: recipe.script }, ...recipe.args].map((input) => {
    if (typeof input === 'string') return input;
    return 'source' in input ? contentOf(input.source) : basename(folderOf(input));
  });
  const key = createHash('sha256').update(JSON.stringify(inputs)).digest('hex').slice(0, 12);
  return join(cacheDir, `${recipe.name}-${key}`);
}

export function isBuilt(recipe: Recipe): boolean {
  return existsSync(folderOf(recipe));
}

/** Builds the recipe unless the cache has it, and returns its folder. */
export async function build(recipe: Recipe): Promise<string> {
  const folder = folderOf(recipe);
  if (existsSync(folder)) return folder;
  const pending = builds.get(folder) ?? runScript(recipe, folder).finally(() => builds.delete(folder));
  builds.set(folder, pending);
  return pending;
}

async function runScript(recipe: Recipe, folder: string): Promise<string> {
  const args = await Promise.all(
    recipe.args.map(async (arg) => (typeof arg === 'string' ? arg : 'source' in arg ? arg.source : build(arg))),
  );
  mkdirSync(cacheDir, { recursive: true });
  const command = outsideLab(['bash', join(__dirname, 'build-once.sh'), folder, recipe.script, ...args]);
  await withProgress(`Building ${recipe.title}`, () => run(command, { stdin: 'ignore', timeout: BUILD_TIMEOUT_MS }));
  return folder;
}
