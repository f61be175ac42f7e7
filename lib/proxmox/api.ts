import pLimit from 'p-limit';
import { Agent } from 'undici';
import { send, Unreachable } from '../http';
import { messageOf, waitFor } from '../retry';

export const TOKEN_VARIABLE = 'PROXMOX_VE_API_TOKEN';

export interface ProxmoxAccess {
  /** The name of the ProxmoxConnection, which tells several connections in one stack apart. */
  readonly key: string;
  readonly endpoint: string;
  readonly insecure: boolean;
  /** It defaults to the environment variable PROXMOX_VE_API_TOKEN. */
  readonly apiToken?: string;
}

export interface ListedVm {
  readonly vmid: number;
  readonly node: string;
  readonly type: 'qemu' | 'lxc';
  /** The status is `unknown` while the VM's host is down, and for some seconds after the VM is created. */
  readonly status: string;
  /** `name` and `template` are missing while the status is `unknown`. */
  readonly name?: string;
  readonly template?: number;
  readonly lock?: string;
  /** The VM's resource pool, which Proxmox reports only to a token with Pool.Audit. */
  readonly pool?: string;
}

export type VmConfig = Readonly<Record<string, string | undefined>>;
type Parameters = Readonly<Record<string, string | number>>;

export const vmPath = ({ node, vmid }: ListedVm): string => `/nodes/${node}/qemu/${vmid}`;

// The endpoint forwards a request to the host that it concerns. These statuses mean that it got no connection or no
// answer.
const NO_ANSWER = [595, 596, 597, 599];
const TASK_SECONDS = 600;
// Proxmox's API server, pveproxy, has only three workers.
const limitRequests = pLimit(8);

/** A client of Proxmox's REST API, for the operations that the Pulumi provider lacks. */
export class ProxmoxApi {
  // These are `#` fields because Pulumi writes all other fields to the state if a program exports a component that
  // holds this client.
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
    const { status, statusText, text } = await limitRequests(() =>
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

  /** Returns the token's `user@realm!id`, without the secret. */
  tokenId(): string {
    return this.token().replace(/(![\w.-]+)=.*/, '$1');
  }

  private token(): string {
    const token = (this.#access.apiToken ?? process.env[TOKEN_VARIABLE])?.trim();
    if (token && /^[^\s@]\S*@\S+![\w.-]+=\S+$/.test(token)) return token;
    const cause = token ? 'is not of the form user@realm!id=secret' : 'is missing';
    throw new Error(`The Proxmox API token ${cause}; set the secret proxmoxApiToken, or ${TOKEN_VARIABLE}`);
  }
}

const CERTIFICATE_REMEDIES: [RegExp, string][] = [
  [
    /altnames/i,
    "Set proxmox.endpoint to a name or address that the certificate lists. Proxmox's default certificate lists only its host's name, " +
      'full domain name and main address',
  ],
  [/certificate has expired/i, 'Renew it; for the default certificate, run "pvecm updatecerts --force" on that host'],
  [
    /certificate/i,
    'By default Proxmox signs its certificate with its own CA: copy /etc/pve/pve-root-ca.pem from a host and ' +
      'add it to the CAs of the system and to NODE_EXTRA_CA_CERTS, or set proxmox.insecure',
  ],
];

function explainCertificate(error: unknown): never {
  const remedy = CERTIFICATE_REMEDIES.find(([pattern]) => pattern.test(messageOf(error)))?.[1];
  throw remedy ? new Error(`${messageOf(error)}. ${remedy}`, { cause: error }) : error;
}
