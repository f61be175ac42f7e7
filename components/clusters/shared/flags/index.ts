// Refuses the flags and the configuration that would keep one of Kubernetes' programs from starting.
import type { Problem } from '../../../../lib/schema/problems';
import { fileFaults } from './files';
import { type FlagContext, type Flags, type Program, valuesOf } from './program';

export { FILES_FOLDER, logFolders, resolveFiles } from './files';
export type { FlagContext, Flags, Program } from './program';

/** Each problem's path is the name of a flag. */
export function flagProblems(program: Program, flags: Flags, context: FlagContext): Problem[] {
  return Object.entries(flags).flatMap(([path, given]) =>
    valuesOf(given).flatMap((value) =>
      [...fileFaults(program, path, value, context)].map((message) => ({ path, message })),
    ),
  );
}

type ConfigRule = (config: Readonly<Record<string, unknown>>, minor: number) => Problem[];

/** Each problem's path is within the KubeletConfiguration. */
export const kubeletConfigProblems: ConfigRule = () => [];

/** Each problem's path is within the KubeProxyConfiguration. */
export const kubeProxyConfigProblems: ConfigRule = () => [];
