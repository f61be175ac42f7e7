import * as pulumi from '@pulumi/pulumi';

/**
 * Adds paths to `ignoreChanges` that are known only later. The option takes no promise, but the SDK reads its list only
 * after it has awaited the resource's dependencies. A provider's SDK copies the list first, so a transformation swaps it.
 */
export function alsoIgnoring(
  options: pulumi.CustomResourceOptions,
  paths: Promise<readonly string[]>,
): pulumi.CustomResourceOptions {
  const ignoreChanges: string[] = [];
  const added = paths.then((late) => {
    ignoreChanges.push(...late);
    return [];
  });
  const swapList: pulumi.ResourceTransformation = ({ props, opts }) => {
    ignoreChanges.push(...(opts.ignoreChanges ?? []));
    return { props, opts: { ...opts, ignoreChanges } };
  };
  return pulumi.mergeOptions(options, { dependsOn: [added as Promise<never>], transformations: [swapList] });
}
