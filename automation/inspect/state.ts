import { SavedStack } from '../../components/inspection';
import type { StackClient } from '../client';
import { NotDeployedError } from '../errors';
import { runPulumi } from '../pulumi-process';

/** It takes no lock, so it works during an update. */
export async function savedStack(client: StackClient): Promise<SavedStack> {
  const text = await runPulumi(client['engine']['launch'], [
    'stack',
    'export',
    '--show-secrets',
    '--stack',
    client.stack,
  ]);
  return new SavedStack((JSON.parse(text) as { deployment: { resources?: object[] } }).deployment.resources);
}

/** For `catch`, in what also works before the backend has the stack. */
export function ifAbsent<T>(fallback: T): (error: unknown) => T {
  return (error) => {
    if (error instanceof NotDeployedError) return fallback;
    throw error;
  };
}

export const savedOrEmpty = (client: StackClient): Promise<SavedStack> =>
  savedStack(client).catch(ifAbsent(new SavedStack()));
