import type { CustomResourceOptions } from '@pulumi/pulumi';

/** Edits a child's arguments and options in place, just before it is declared. */
export type Transform<Args> = (args: Args, options: CustomResourceOptions, name: string) => void;
