import { Agent } from 'undici';
import { type Reply, send, Unreachable } from '../core/http';
import { Hopeless, messageOf, waitFor } from '../core/wait';
import { renewedTokens, TOKEN_VARIABLE, type TokenSource, tokensOf } from './token';

const TOKEN_REMEDY = `set the secret rancherToken, or ${TOKEN_VARIABLE}, to the "Bearer Token" of an API key with no scope`;
const REQUEST_SECONDS = 15;
const LONGEST_PAUSE_MS = 3000;

export interface RancherAccess extends TokenSource {
  /** Tells the imports of one stack apart. */
  readonly key: string;
  readonly url: string;
  /** PEM. If empty, the system's CAs. */
  readonly ca: string;
  /** How long to wait for anything. */
  readonly seconds: number;
}

/** An answer that asking again would not change. */
export class Refusal extends Hopeless {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** For `catch`: takes the given statuses as "nothing there". */
export function absentOn(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof Refusal && statuses.includes(error.status))) throw error;
  };
}

interface Page<Row> {
  readonly data: Row[];
  readonly pagination?: { readonly next?: string };
}

/** Rancher's v3 API. A call is made once: `patiently` repeats it while Rancher is busy or away. */
export class RancherApi {
  private readonly dispatcher: Agent;
  readonly #access: RancherAccess;
  #renewed?: Promise<string[]>;

  constructor(access: RancherAccess) {
    this.dispatcher = new Agent({ connect: { ca: access.ca || undefined } });
    this.#access = access;
  }

  patiently<T>(what: string, attempt: () => Promise<T>): Promise<T> {
    return waitFor(what, this.#access.seconds, attempt, LONGEST_PAUSE_MS);
  }

  async call<T>(method: string, path: string, body?: object): Promise<T> {
    for await (const token of this.tokens()) {
      if (!/^(ext\/)?[\w.-]+:[!-~]+$/.test(token)) continue;
      const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
      const reply = await this.send(path, { method, headers, body: body && JSON.stringify(body) });
      if (reply.status === 401) continue;
      if (reply.status < 300) return JSON.parse(reply.text || '{}') as T;
      const message = `Rancher answered ${method} ${path} with ${explain(reply)}`;
      throw reply.status === 429 || reply.status >= 500 ? new Error(message) : new Refusal(reply.status, message);
    }
    const fault = tokensOf(this.#access).length > 0 ? 'has expired, or is not a whole NAME:SECRET' : 'is missing';
    throw new Refusal(401, `Rancher's API token ${fault}; ${TOKEN_REMEDY}`);
  }

  async list<Row>(path: string): Promise<Row[]> {
    const rows: Row[] = [];
    const queries = new Set(['']);
    for (const query of queries) {
      const { data, pagination } = await this.call<Page<Row>>('GET', path + query);
      rows.push(...data);
      // Only the query: the link names the host that Rancher believes it has, and the token goes to no other.
      if (pagination?.next) queries.add(new URL(pagination.next).search);
    }
    return rows;
  }

  /** Needs no login, so the path is a secret and no message holds it. */
  async download(path: string): Promise<string> {
    const { status, text } = await this.send(path, {});
    if (status !== 200) throw new Error(`Rancher answered a download with HTTP ${status}`);
    return text;
  }

  private async *tokens(): AsyncIterable<string> {
    yield* tokensOf(this.#access);
    yield* await (this.#renewed ??= renewedTokens(this.#access));
  }

  private send(path: string, request: object): Promise<Reply> {
    const options = { ...request, dispatcher: this.dispatcher, seconds: REQUEST_SECONDS };
    return send(this.#access.url + path, options).catch((error: unknown) => {
      if (error instanceof Unreachable) throw error;
      throw new Untrusted(`${messageOf(error)}. If Rancher has a private CA, name its PEM file in rancher.caFile`);
    });
  }
}

/** Something answered, but not with a certificate that we trust. */
export class Untrusted extends Hopeless {}

/** `message` may be empty, and a proxy in front answers in HTML. */
function explain({ status, text }: Reply): string {
  const { code, fieldName, message } = (text.startsWith('{') ? JSON.parse(text) : {}) as Record<string, string>;
  return [`HTTP ${status}`, code, fieldName, message].filter(Boolean).join(', ');
}
