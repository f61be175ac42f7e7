import { type Problem, problemsText } from '../../lib/schema/problems';
import type { Plan } from '../plan';

/** One change that a command made in a stack file. Results and errors both carry these. */
export interface StackEdit {
  readonly file: string;
  /** The key that changed, such as `pools.worker.count`. */
  readonly path: string;
  /** This is absent if the key was added. */
  readonly before?: unknown;
  /** This is absent if the key was removed. */
  readonly after?: unknown;
  /** A unified diff without context. */
  readonly diff: string;
}

/** The base class of the client's errors. No error holds a secret. */
export abstract class StackError extends Error {
  abstract readonly code: string;
  /** The preview, if the run got that far. */
  plan?: Plan;
  /** The edits that stay in the stack file, because the run had begun to apply them. Commit them. */
  edits: readonly StackEdit[] = [];

  constructor(message: string) {
    super(message);
    this.name = new.target.name;
  }
}

/** The project, the stack file or an argument is wrong. Nothing has changed. */
export class ConfigError extends StackError {
  readonly code = 'bad-config';

  constructor(
    subject: string,
    readonly problems: readonly Problem[],
  ) {
    super(problemsText(subject, problems));
  }
}

/** Another run is changing the stack. */
export class StackLockedError extends StackError {
  readonly code = 'locked';
}

/** The backend has no such stack, or the stack lacks what was asked for. */
export class NotDeployedError extends StackError {
  readonly code = 'not-deployed';
}

export interface Failure {
  /** Absent if the program as a whole failed. */
  readonly urn?: string;
  readonly message: string;
}

/** The program refused the change, or one of its steps failed. */
export class StepFailedError extends StackError {
  readonly code = 'step-failed';

  constructor(
    message: string,
    readonly failures: readonly Failure[],
  ) {
    super(message);
  }
}

/** Pulumi itself could not run: it is not installed, the backend is unreachable, or the passphrase is wrong. */
export class EngineError extends StackError {
  readonly code = 'engine';
}

/** The signal fired, or `approve` said no. */
export class AbortedError extends StackError {
  readonly code = 'aborted';
}

export const aborted = (): AbortedError => new AbortedError('The run was stopped.');

export const notDeployed = (stack: string, what: string): NotDeployedError =>
  new NotDeployedError(
    `The stack ${stack} has no ${what}; run \`proxmox-eksd up\`, or check the backend with \`pulumi whoami -v\`.`,
  );
