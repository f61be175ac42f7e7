import type { Dispatcher } from 'undici';
import { jsonIn, type Reply, send, Unreachable } from '../../../lib/http';
import { dispatcherFor } from '../../../lib/proxy';
import { PermanentError, messageOf, waitFor } from '../../../lib/retry';
import { renewedTokens, tidyToken, TOKEN_VARIABLE, tokensOf, type TokenSource } from './token';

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

/** An error of Rancher's own, which asking again would not change. */
export class Refusal extends PermanentError {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** A proxy, an ingress or a login page answered in Rancher's place. Its status says nothing about what Rancher has. */
export class NotRancher extends Unreachable {}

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
  private readonly dispatcher: Dispatcher;
  readonly #access: RancherAccess;
  #renewed?: Promise<string[]>;
  #accepted?: string;

  constructor(access: RancherAccess) {
    this.dispatcher = dispatcherFor(access.url, access.ca);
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
      this.#accepted = token;
      return bodyOf(reply, `${method} ${path}`) as T;
    }
    const fault = tokensOf(this.#access).length > 0 ? 'has expired, or is not a whole NAME:SECRET' : 'is missing';
    throw new Refusal(401, `Rancher's API token ${fault}; ${TOKEN_REMEDY}`);
  }

  /** Whether the last call was made with this token, and not with one of the fallbacks. */
  isUsing(token?: string): boolean {
    return this.#accepted !== undefined && this.#accepted === tidyToken(token);
  }

  /** The ID of the token's user, or '' if Rancher does not tell it. */
  async currentUser(): Promise<string> {
    const users = await this.list<{ id: string; me?: boolean }>('/v3/users', '?me=true').catch((error: unknown) => {
      if (!(error instanceof Refusal || error instanceof NotRancher)) throw error;
    });
    return users?.find(({ me }) => me)?.id ?? '';
  }

  async list<Row>(path: string, filter: string = ''): Promise<Row[]> {
    const rows: Row[] = [];
    const queries = new Set([filter]);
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

  /** Whether Rancher has this download. It answers 400 for a cluster or a registration token that it doesn't know. */
  async hasDownload(path: string): Promise<boolean> {
    const { status } = await this.send(path, {});
    if (status !== 200 && status !== 400) throw new Error(`Rancher answered a download with HTTP ${status}`);
    return status === 200;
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
export class Untrusted extends PermanentError {}

function bodyOf(reply: Reply, request: string): object {
  const { status } = reply;
  const body: Record<string, string> | undefined = status === 204 ? {} : jsonIn(reply);
  if (body && status < 300) return body;
  const own = body?.type === 'error' ? body : undefined;
  // `message` may be empty.
  const answer = [`HTTP ${status}`, own?.code, own?.fieldName, own?.message].filter(Boolean).join(', ');
  if (status === 429 || status >= 500) throw new Unreachable(`Rancher answered ${request} with ${answer}`);
  if (own) throw new Refusal(status, `Rancher answered ${request} with ${answer}`);
  const remedy = 'check rancher.url, and any proxy in front of Rancher';
  throw new NotRancher(`Something other than Rancher answered ${request} with ${answer}; ${remedy}`);
}
