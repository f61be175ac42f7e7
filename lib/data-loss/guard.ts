import * as pulumi from '@pulumi/pulumi';
import { z } from 'zod';
import { oncePerRun, savedStack } from '../pulumi/outputs';
import type { SavedStack } from '../pulumi/saved-stack';
import { messageOf } from '../retry';
import { readSettings } from '../schema/read';
import { allowDataLossSchema, type Loss, refusalOf } from './consent';

export interface ConsentArgs {
  /** The entries that a refusal has printed. They count for the whole stack, whichever component is given them. */
  readonly allowDataLoss?: readonly string[];
}

/** Collects what the components would lose in this run, so that one refusal names all of it. */
export class DataGuard {
  private readonly allowed = new Set<string>();
  private readonly declared = new Set<string>();
  private readonly findings: Promise<readonly Loss[]>[] = [];
  private verdict?: Promise<pulumi.Resource[]>;

  allow(subject: string, allowDataLoss: readonly string[] | undefined): void {
    const schema = z.object({ allowDataLoss: allowDataLossSchema });
    for (const entry of readSettings(subject, schema, { allowDataLoss }).allowDataLoss) this.allowed.add(entry);
  }

  /** Permits what a step would take for a loss, and the program knows to be none. */
  waive(losses: readonly Loss[]): void {
    for (const { entry } of losses) this.allowed.add(entry);
  }

  /** Records that the program still has this thing. What the state has and no component keeps is being removed. */
  keep(key: string): void {
    this.declared.add(key);
  }

  keeps(key: string): boolean {
    return this.declared.has(key);
  }

  /** `find` is called after the components that are constructed together with the caller. */
  check(find: (saved: SavedStack) => readonly Loss[] | Promise<readonly Loss[]>): void {
    this.findings.push(savedStack().then(find));
    this.verdict = undefined;
  }

  /** For `dependsOn`. Fails if any check has found a loss that has no entry. */
  async passed(): Promise<pulumi.Resource[]> {
    await savedStack();
    return (this.verdict ??= Promise.all(this.findings).then((findings) => {
      this.refuse(findings.flat());
      return [];
    }));
  }

  refuse(losses: readonly Loss[]): void {
    const refusal = refusalOf(losses, [...this.allowed]);
    if (refusal) throw new pulumi.RunError(refusal);
  }

  /** The entries for the steps, which check again just before they delete. */
  async consent(): Promise<string[]> {
    // The refusal goes by `dependsOn`, since Pulumi would put the input's name before it.
    await this.passed().catch(() => undefined);
    return [...this.allowed];
  }
}

export const dataGuard = oncePerRun(() => new DataGuard());

/** For `catch`, where the step that deletes will ask the cluster again and can't go on without its answer. */
export function leaveToTheStep(error: unknown): Loss[] {
  void pulumi.log.warn(`Skipped the live check for volumes that this edit would cost: ${messageOf(error)}`);
  return [];
}
