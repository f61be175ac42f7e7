import { messageOf } from '../../lib/retry';
import { rejectParameters } from './errors';

export interface Task {
  readonly upid: string;
  readonly node: string;
  readonly type: string;
  readonly id: string;
  status: 'running' | 'stopped';
  exitstatus?: string;
}

const hex = (value: number): string => Math.floor(value).toString(16).toUpperCase().padStart(8, '0');

/** Slow work runs in the background: the request succeeds, and only the task's status tells of a failure. */
export class Tasks {
  private readonly tasks = new Map<string, Task>();

  constructor(private readonly user: string) {}

  start(node: string, type: string, id: string | number, work: () => unknown): string {
    const stamps = [this.tasks.size + 1, process.uptime() * 100, Date.now() / 1000].map(hex);
    const upid = ['UPID', node, ...stamps, type, id, this.user, ''].join(':');
    const task: Task = { upid, node, type, id: String(id), status: 'running' };
    this.tasks.set(upid, task);
    void Promise.resolve()
      .then(work)
      .then(() => 'OK', messageOf)
      .then((exitstatus) => Object.assign(task, { status: 'stopped', exitstatus }));
    return upid;
  }

  get(node: string, upid: string): Task {
    const task = this.tasks.get(upid);
    return task?.node === node ? task : rejectParameters({ upid: 'no such task' });
  }
}
