import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, fetch, type RequestInit } from 'undici';
import { messageOf } from '../../lib/retry';
import { ApiError } from './errors';
import type { Task } from './tasks';

export interface Connection {
  /** The API's URL, such as `https://192.168.10.11:8006`. */
  readonly endpoint: string;
  readonly token: string;
  /** The CA as PEM. By default Node's own CAs are trusted, including `NODE_EXTRA_CA_CERTS`. */
  readonly ca?: string;
  readonly insecure?: boolean;
}

export type Params = Record<string, string | number | boolean | undefined>;

const REQUEST_TIMEOUT_MS = 120_000;
const TASK_TIMEOUT_MS = 600_000;
const POLL_MS = 50;

/** Calls the lab's Proxmox API. Paths are relative to `/api2/json`, except those under `/lab/`. */
export class ProxmoxClient {
  private readonly dispatcher: Agent;

  constructor(private readonly connection: Connection) {
    this.dispatcher = new Agent({ connect: { ca: connection.ca, rejectUnauthorized: !connection.insecure } });
  }

  /** Sends JSON to the test controls under `/lab/`, and a form or a query to the API. */
  request<T = unknown>(method: string, path: string, body?: object): Promise<T> {
    if (path.startsWith('/lab/')) return this.send(method, path, body && JSON.stringify(body), 'application/json');
    const form = toForm(body as Params | undefined);
    if (method !== 'GET' && method !== 'DELETE') return this.send(method, `/api2/json${path}`, form);
    return this.send(method, `/api2/json${path}${form.size > 0 ? `?${form.toString()}` : ''}`);
  }

  /** Makes a request that starts a task, and waits for that to succeed. */
  async runTask(method: string, path: string, params?: Params): Promise<void> {
    await this.awaitTask(await this.request<string>(method, path, params));
  }

  async awaitTask(upid: string): Promise<void> {
    const path = `/nodes/${upid.split(':')[1]}/tasks/${encodeURIComponent(upid)}/status`;
    for (const deadline = Date.now() + TASK_TIMEOUT_MS; Date.now() < deadline; await sleep(POLL_MS)) {
      const { status, exitstatus } = await this.request<Task>('GET', path);
      if (exitstatus === 'OK') return;
      if (status !== 'running') throw new Error(`task "${upid}" failed to complete with exit code: ${exitstatus}`);
    }
    throw new Error(`timeout while waiting for task "${upid}" to complete`);
  }

  async send<T>(method: string, fullPath: string, body?: RequestInit['body'], contentType?: string): Promise<T> {
    const { endpoint, token } = this.connection;
    const response = await fetch(new URL(fullPath, endpoint), {
      method,
      body,
      headers: { authorization: `PVEAPIToken=${token}`, ...(contentType && { 'content-type': contentType }) },
      dispatcher: this.dispatcher,
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    }).catch((error: Error) => {
      throw new Error(
        `failed to perform HTTP ${method} request (path: ${fullPath}) - Reason: ${messageOf(error.cause ?? error)}`,
      );
    });
    const isJson = response.headers.get('content-type')?.includes('json');
    const text = await response.text();
    const { data, errors } = (isJson && text ? JSON.parse(text) : {}) as { data: T; errors?: Record<string, string> };
    if (response.ok) return data;
    const details = Object.entries(errors ?? {}).map(([name, problem]) => ` (${name}: ${problem})`);
    const reason = response.statusText + details.join('');
    throw new ApiError(response.status, `received an HTTP ${response.status} response - Reason: ${reason}`, errors);
  }

  close(): Promise<void> {
    return this.dispatcher.destroy();
  }
}

function toForm(params: Params = {}): URLSearchParams {
  const form = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    if (value !== undefined) form.set(name, String(typeof value === 'boolean' ? Number(value) : value));
  }
  return form;
}
