import * as pulumi from '@pulumi/pulumi';
import { z } from 'zod';
import { oncePerRun, savedStack } from '../pulumi/outputs';
import type { SavedStack } from '../pulumi/saved-stack';
import { messageOf } from '../retry';
import { readSettings } from '../schema/read';
import { allowDataLossSchema, type Loss, refusalOf } from './consent';

export interface ConsentArgs {
  /**
   * Permits the data losses whose entries a refused run has printed. An entry applies to the whole stack, whichever
   * component gets it.
   */
  readonly allowDataLoss?: readonly string[];
}

/** Collects the data that all components would lose in this run, so that one error lists all of it. */
export class DataGuard {
  private readonly allowed = new Set<string>();
  private readonly declared = new Set<string>();
  private readonly findings: Promise<readonly Loss[]>[] = [];
  private result?: Promise<pulumi.Resource[]>;

  allow(subject: string, allowDataLoss: readonly string[] | undefined): void {
    const schema = z.object({ allowDataLoss: allowDataLossSchema });
    for (const entry of readSettings(subject, schema, { allowDataLoss }).allowDataLoss) this.allowed.add(entry);
  }

  /** Permits losses that a step would refuse although the program knows that they contain no data. */
  waive(losses: readonly Loss[]): void {
    for (const { entry } of losses) this.allowed.add(entry);
  }

  /** Records that the program still declares `key`. Whatever is in the state and is not kept is being removed. */
  keep(key: string): void {
    this.declared.add(key);
  }

  keeps(key: string): boolean {
    return this.declared.has(key);
  }

  /** Adds a check. `find` runs later, after the components that are constructed in the same tick have called `keep`. */
  check(find: (saved: SavedStack) => readonly Loss[] | Promise<readonly Loss[]>): void {
    this.findings.push(savedStack().then(find));
    this.result = undefined;
  }

  /** Pass this as `dependsOn`. It rejects if any check has found a loss that is not permitted. */
  async passed(): Promise<pulumi.Resource[]> {
    await savedStack();
    return (this.result ??= Promise.all(this.findings).then((findings) => {
      this.refuse(findings.flat());
      return [];
    }));
  }

  refuse(losses: readonly Loss[]): void {
    const refusal = refusalOf(losses, [...this.allowed]);
    if (refusal) throw new pulumi.RunError(refusal);
  }

  /** Returns the permitted entries as an input for the steps, which check again just before they delete. */
  async consent(): Promise<string[]> {
    // The refusal is reported through `dependsOn` instead. Pulumi would prefix an input's error with the input's name.
    await this.passed().catch(() => undefined);
    return [...this.allowed];
  }
}

export const dataGuard = oncePerRun(() => new DataGuard());

/**
 * Handles a failed live check with a warning. That is safe where the step that deletes repeats the check, and fails if
 * it can't.
 */
export function leaveToTheStep(error: unknown): Loss[] {
  void pulumi.log.warn(`Skipped the live check for volumes that this edit would delete: ${messageOf(error)}`);
  return [];
}
