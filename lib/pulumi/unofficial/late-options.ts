import type * as pulumi from '@pulumi/pulumi';

/**
 * Adds paths to `ignoreChanges` that are known only later. The option takes no promise, but the SDK reads its list only
 * after it has awaited the resource's dependencies.
 */
export function alsoIgnoring(
  options: pulumi.CustomResourceOptions,
  paths: Promise<readonly string[]>,
): pulumi.CustomResourceOptions {
  const ignoreChanges = [...(options.ignoreChanges ?? [])];
  const added = paths.then((late) => {
    ignoreChanges.push(...late);
    return [];
  });
  return { ...options, ignoreChanges, dependsOn: [options.dependsOn ?? [], added].flat() as pulumi.Resource[] };
}
