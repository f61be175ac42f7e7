import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { EngineEvent } from '@pulumi/pulumi/automation';
import { makePlan, type Plan } from '../plan';
import { type CallOptions, isChange, type Progress, progressOf } from '../progress';
import { type StackEdit, StackFile } from '../stack-file';
import type { Engine, EngineRun, Operation } from './engine';
import { AbortedError, ConfigError, notDeployed, StackError } from './errors';

export interface PreviewOptions extends CallOptions {
  /** Reads what really exists first, as after a change in Proxmox. */
  readonly refresh?: boolean;
}

export interface RunOptions extends PreviewOptions {
  /** Called between the preview and the first change. Default: go on. */
  readonly approve?: (plan: Plan, edits: readonly StackEdit[]) => boolean | Promise<boolean>;
}

export interface RunResult {
  readonly stack: string;
  /** The preview that was applied. */
  readonly plan: Plan;
  /** What changed in the stack file. Commit it, or the next merge undoes it. */
  readonly edits: readonly StackEdit[];
}

/** The engine's part in one call of the client. */
export class Run {
  constructor(
    private readonly stack: string,
    private readonly engine: Engine,
    private readonly options: RunOptions,
  ) {}

  private report(progress?: Omit<Progress, 'stack'>): void {
    if (progress) this.options.onProgress?.({ stack: this.stack, ...progress });
  }

  /** An empty stack does no harm. */
  async createIfAbsent(file: StackFile): Promise<void> {
    if (await this.engine.exists(this.options.signal)) return;
    this.report({ kind: 'phase', message: `Creating the stack ${this.stack}, which the backend lacks` });
    await this.engine.create();
    file.withKeysOf(StackFile.read(file.project.dir, this.stack))?.write();
  }

  /** Pulumi gets a copy of the file, so that it applies just what was previewed, and rewrites nothing. */
  private async execute(file: StackFile, run: Pick<EngineRun, 'operation' | 'preview' | 'onEvent'>): Promise<void> {
    const { signal, refresh } = this.options;
    const folder = mkdtempSync(join(tmpdir(), 'proxmox-eksd-'));
    try {
      const configFile = join(folder, file.name);
      writeFileSync(configFile, file.bytes);
      await this.engine.run({ ...run, signal, refresh, configFile });
    } finally {
      rmSync(folder, { recursive: true });
    }
  }

  async preview(operation: Operation, file: StackFile): Promise<Plan> {
    const { stack } = this;
    const events: EngineEvent[] = [];
    this.report({ kind: 'phase', message: `Previewing ${stack}` });
    try {
      await this.execute(file, { operation, preview: true, onEvent: (event) => events.push(event) });
      return makePlan({ stack, events });
    } catch (error) {
      if (error instanceof StackError) error.plan = makePlan({ stack, events, failure: error.message });
      throw error;
    }
  }

  /** Previews, asks, writes and applies. After a failure, the file keeps the edit if a `decisive` step has begun. */
  async apply(operation: Operation, file: StackFile, edited: StackFile = file, decisive = /./): Promise<RunResult> {
    const { stack, options } = this;
    const { edits } = edited;
    const plan = await this.preview(operation, edited);
    let hasBegun = false;
    const onEvent = (event: EngineEvent): void => {
      const step = event.resourcePreEvent?.metadata;
      hasBegun ||= step !== undefined && isChange(step) && decisive.test(step.urn);
      this.report(progressOf(event));
    };
    try {
      if (options.approve && !(await options.approve(plan, edits))) throw new AbortedError('Nothing was changed.');
      if (!file.isOnDisk) {
        throw new ConfigError(file.name, [{ path: 'config', message: 'changed after the preview; run it again' }]);
      }
      this.report({ kind: 'phase', message: `${DOING[operation]} ${stack}` });
      if (edits.length > 0) edited.write();
      await this.execute(edited, { operation, preview: false, onEvent });
      return { stack, plan, edits };
    } catch (error) {
      if (!hasBegun && edits.length > 0 && edited.isOnDisk) file.write();
      if (error instanceof StackError) Object.assign(error, { plan, edits: hasBegun ? edits : [] });
      throw error;
    }
  }

  /** A verb on an empty stack, as in the wrong backend, would make a whole new cluster. */
  async requireDeployed(): Promise<void> {
    const outputs = await this.engine.query<object>(['stack', 'output'], this.options.signal);
    if (Object.keys(outputs).length === 0) throw notDeployed(this.stack, 'cluster');
  }
}

const DOING = { up: 'Updating', refresh: 'Refreshing', destroy: 'Destroying' };
