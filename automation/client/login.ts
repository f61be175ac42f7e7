import { createLogin, type Login, type LoginRequest } from '../../components/workloads/inspect';
import { SavedStack } from '../../lib/pulumi/saved-stack';
import { messageOf } from '../../lib/retry';
import { SettingsError } from '../../lib/schema/problems';
import type { CallOptions } from '../progress';
import type { Engine } from './engine';
import { ConfigError, notDeployed, StepFailedError } from './errors';

export type { Login, LoginRequest };

/** Works from the state, which has the entries that `up` has really applied. */
export async function logIn(stack: string, engine: Engine, options: LoginRequest & CallOptions): Promise<Login> {
  const { user, ttl, signal } = options;
  const saved = new SavedStack(await engine.resources(signal));
  if (saved.isEmpty) throw notDeployed(stack, 'cluster');
  return createLogin(saved, { user, ttl }).catch((error: unknown) => {
    if (error instanceof SettingsError) throw new ConfigError('The request', error.problems);
    const message = `No login for ${user}: ${messageOf(error)}`;
    throw new StepFailedError(message, [{ message }]);
  });
}
