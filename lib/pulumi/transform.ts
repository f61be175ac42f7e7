import type { CustomResourceOptions } from '@pulumi/pulumi';

/** A function that edits a child resource's arguments and options in place, just before the resource is declared. */
export type Transform<Args> = (args: Args, options: CustomResourceOptions, name: string) => void;
