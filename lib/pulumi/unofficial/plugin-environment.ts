// Sets a variable for a provider's plugin. This was tried on the engine 3.248.0.

/** Pulumi finds its home through one of the first two, and a shell sets the last. */
const ALWAYS_SET = ['HOME', 'PULUMI_HOME', 'PWD'];

/**
 * Returns the `envVarMappings` that start a plugin with a colon-separated list of paths in `variable`. They are saved
 * with the provider, so they also hold in a refresh or destroy, which runs no program.
 *
 * The option can only rename a variable that the engine has. But the engine builds each entry as `TARGET=VALUE`, so the
 * list can be part of the target. What follows it starts with `=`, and so names no folder. If the engine has `variable`
 * itself, that value wins.
 */
export function pathListMappings(variable: string, paths: readonly string[]): Record<string, string> {
  return Object.fromEntries(ALWAYS_SET.map((source) => [source, `${variable}=${paths.join(':')}:`]));
}
