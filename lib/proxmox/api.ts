import pLimit from 'p-limit';
import { Agent } from 'undici';
import { send, Unreachable } from '../http';
import { messageOf, waitFor } from '../retry';

export const TOKEN_VARIABLE = 'PROXMOX_VE_API_TOKEN';

export interface ProxmoxAccess {
  /** Tells the connections of one stack apart. */
  readonly key: string;
  readonly endpoint: string;
  readonly insecure: boolean;
  /** Default: the environment variable. */
  readonly apiToken?: string;
}

export interface ListedVm {
  readonly vmid: number;
  readonly node: string;
  readonly type: 'qemu' | 'lxc';
  /** `unknown` while its host is down, and for some seconds after it is made. */
  readonly status: string;
  /** Missing whenever `status` is `unknown`, as is `template`. */
  readonly name?: string;
  readonly template?: number;
  readonly lock?: string;
  /** Proxmox shows it only with Pool.Audit. */
  readonly pool?: string;
}

export type VmConfig = Readonly<Record<string, string | undefined>>;
type Parameters = Readonly<Record<string, string | number>>;

export const vmPath = ({ node, vmid }: ListedVm): string => `/nodes/${node}/qemu/${vmid}`;

// The host that we ask passes a request on to the host that it is for. These say that it could not connect, or got no answer.
const NO_ANSWER = [595, 596, 597, 599];
const TASK_SECONDS = 600;
// pveproxy has three workers.
const inTurn = pLimit(8);

/** Proxmox's REST API, for what the provider can't do. */
export class ProxmoxApi {
  // Truly private: Pulumi writes every other field into state if a program exports a component that holds this.
  readonly #access: ProxmoxAccess;
  readonly #dispatcher: Agent;
  readonly #seconds: number;

  /** `seconds` is the deadline of each request. */
  constructor(access: ProxmoxAccess, seconds = 60) {
    this.#seconds = seconds;
    this.#access = access;
    this.#dispatcher = new Agent({ connect: { rejectUnauthorized: !access.insecure, timeout: 5000 } });
  }

  get<T>(path: string): Promise<T> {
    return this.call('GET', path);
  }

  listVms(): Promise<ListedVm[]> {
    return this.get('/cluster/resources?type=vm');
  }

  async call<T>(method: string, path: string, parameters?: Parameters): Promise<T> {
    const token = this.token();
    const form = Object.entries(parameters ?? {}).map(([name, value]): [string, string] => [name, String(value)]);
    const request = {
      method,
      dispatcher: this.#dispatcher,
      seconds: this.#seconds,
      headers: { authorization: `PVEAPIToken=${token}`, 'content-type': 'application/x-www-form-urlencoded' },
      body: parameters && new URLSearchParams(form).toString(),
    };
    const { status, statusText, text } = await inTurn(() =>
      send(`${this.#access.endpoint}/api2/json${path}`, request).catch(explainCertificate),
    );
    if (status === 200) return (JSON.parse(text) as { data: T }).data;
    if (status === 401) throw new Error('Proxmox refused the API token; check its ID, secret and expiry');
    if (NO_ANSWER.includes(status)) {
      const host = /^\/nodes\/([^/]+)/.exec(path)?.[1] ?? this.#access.endpoint;
      throw new Unreachable(`Proxmox host ${host} is unreachable (${status} ${statusText})`);
    }
    throw new Error(`Proxmox answered ${method} ${path} with ${status} ${statusText} ${text.slice(0, 300)}`);
  }

  /** Makes a call that starts a task, and waits for the task. */
  async run(method: string, path: string, parameters?: Parameters): Promise<void> {
    const task = await this.call<string | null>(method, path, parameters);
    if (!task) return;
    const statusPath = `/nodes/${task.split(':')[1]}/tasks/${encodeURIComponent(task)}/status`;
    const outcome = await waitFor(`Proxmox to finish ${method} ${path}`, TASK_SECONDS, async () => {
      const { exitstatus } = await this.get<{ exitstatus?: string }>(statusPath);
      if (exitstatus === undefined) throw new Error('the task is still running');
      return exitstatus;
    });
    if (!/^(OK|WARNINGS)/.test(outcome)) throw new Error(`Proxmox failed at ${method} ${path}: ${outcome}`);
  }

  /** `user@realm!id`, without the secret. */
  tokenId(): string {
    return this.token().replace(/(![\w.-]+)=.*/, '$1');
  }

  private token(): string {
    const token = (this.#access.apiToken ?? process.env[TOKEN_VARIABLE])?.trim();
    if (token && /^[^\s@]\S*@\S+![\w.-]+=\S+$/.test(token)) return token;
    const fault = token ? 'is not of the form user@realm!id=secret' : 'is missing';
    throw new Error(`The Proxmox API token ${fault}; set the secret proxmoxApiToken, or ${TOKEN_VARIABLE}`);
  }
}

const CERTIFICATE_REMEDIES: [RegExp, string][] = [
  [
    /altnames/i,
    "Set proxmox.endpoint to a name or address that the certificate lists. A stock one lists only its host's name, " +
      'full domain name and main address',
  ],
  [/certificate has expired/i, 'Renew it; for a stock certificate, run "pvecm updatecerts --force" on that host'],
  [
    /certificate/i,
    'Stock Proxmox signs its own certificate: copy /etc/pve/pve-root-ca.pem from a host and trust it (the README ' +
      'says how), or set proxmox.insecure',
  ],
];

function explainCertificate(error: unknown): never {
  const remedy = CERTIFICATE_REMEDIES.find(([pattern]) => pattern.test(messageOf(error)))?.[1];
  throw remedy ? new Error(`${messageOf(error)}. ${remedy}`, { cause: error }) : error;
}
