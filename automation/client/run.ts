import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { EngineEvent } from '@pulumi/pulumi/automation';
import { makePlan, type Plan } from '../plan';
import type { CallOptions, Progress } from '../progress';
import { isChange, ProgressTracker } from '../progress/tracker';
import { StackFile } from '../stack-file';
import type { Engine, EngineRun, Operation } from './engine';
import { AbortedError, ConfigError, notDeployed, type StackEdit, StackError } from './errors';

export interface PreviewOptions extends CallOptions {
  /** Reads what really exists first, as after a change in Proxmox. */
  readonly refresh?: boolean;
}

export interface RunOptions extends PreviewOptions {
  /** Called between the preview and the first change. Return false to stop. Default: apply the plan. */
  readonly approve?: (plan: Plan, edits: readonly StackEdit[]) => boolean | Promise<boolean>;
}

export interface RunResult {
  readonly stack: string;
  /** The preview that was applied. */
  readonly plan: Plan;
  /** What changed in the stack file. Commit it, or the next merge undoes it. */
  readonly edits: readonly StackEdit[];
}

/** Whether the event is the point after which a failed run must be continued, and so keeps its edit. */
export type CommitPoint = (event: EngineEvent) => boolean;

const startsChange: CommitPoint = ({ resourcePreEvent }) =>
  resourcePreEvent !== undefined && isChange(resourcePreEvent.metadata);

/** The previews and updates of one call of the client. */
export class Run {
  constructor(
    private readonly stack: string,
    private readonly engine: Engine,
    private readonly options: RunOptions,
  ) {}

  private report(...reports: Omit<Progress, 'stack'>[]): void {
    for (const progress of reports) this.options.onProgress?.({ stack: this.stack, ...progress });
  }

  /** Even a preview may do this, because an empty stack does no harm. */
  async createIfAbsent(file: StackFile): Promise<void> {
    if (await this.engine.exists(this.options.signal)) return;
    this.report({ kind: 'phase', message: `Creating the stack ${this.stack} in the backend` });
    await this.engine.create();
    file.withKeysOf(StackFile.read(file.project.dir, this.stack))?.write();
  }

  /** Pulumi gets a copy of the file, so that it applies just what was previewed, and rewrites nothing. */
  private async execute(file: StackFile, run: Omit<EngineRun, 'signal' | 'refresh' | 'configFile'>): Promise<void> {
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

  /** Adds the preview's events to `events`. */
  async preview(operation: Operation, file: StackFile, events: EngineEvent[] = []): Promise<Plan> {
    const { stack } = this;
    this.report({ kind: 'phase', message: `Previewing ${stack}` });
    try {
      await this.execute(file, { operation, preview: true, onEvent: (event) => events.push(event) });
      return makePlan({ stack, events });
    } catch (error) {
      if (error instanceof StackError) error.plan = makePlan({ stack, events, failure: error.message });
      throw error;
    }
  }

  /** Previews, asks for approval, writes the edited file and applies it. A failure before `commits` undoes the edit. */
  async apply(operation: Operation, file: StackFile, edited = file, commits = startsChange): Promise<RunResult> {
    const { stack, options } = this;
    const { edits } = edited;
    const previewEvents: EngineEvent[] = [];
    const plan = await this.preview(operation, edited, previewEvents);
    const tracker = new ProgressTracker(plan, previewEvents.splice(0));
    let isCommitted = false;
    const onEvent = (event: EngineEvent): void => {
      isCommitted ||= commits(event);
      this.report(...tracker.see(event));
    };
    try {
      if (options.approve && !(await options.approve(plan, edits))) throw new AbortedError('Nothing was changed.');
      if (!file.isOnDisk) {
        throw new ConfigError(file.name, [{ path: 'config', message: 'changed after the preview; run it again' }]);
      }
      this.report({ kind: 'phase', message: `${DOING[operation]} ${stack}` });
      if (edits.length > 0) edited.write();
      await this.execute(edited, { operation, preview: false, onEvent, subjectOf: (urn) => tracker.subjectOf(urn) });
      this.report(...tracker.finish());
      return { stack, plan, edits };
    } catch (error) {
      if (!isCommitted && edits.length > 0 && edited.isOnDisk) file.write();
      if (error instanceof StackError) Object.assign(error, { plan, edits: isCommitted ? edits : [] });
      throw error;
    }
  }

  /** An edit applied to an empty stack, as in the wrong backend, would create a whole new cluster. */
  async requireDeployed(): Promise<void> {
    const outputs = await this.engine.query<object>(['stack', 'output'], this.options.signal);
    if (Object.keys(outputs).length === 0) throw notDeployed(this.stack, 'cluster');
  }
}

const DOING = { up: 'Updating', refresh: 'Refreshing', destroy: 'Destroying' };
