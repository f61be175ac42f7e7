import { resolve } from 'node:path';

let projectDir = '.';

/** Resolves a path from the settings. Pulumi runs a program in its project's directory; other callers use `inProject`. */
export const projectPath = (path: string): string => resolve(projectDir, path);

/** Runs a synchronous check of settings that belong to the project in `dir`. */
export function inProject<T>(dir: string, check: () => T): T {
  const outer = projectDir;
  projectDir = dir;
  try {
    return check();
  } finally {
    projectDir = outer;
  }
}
