import type { Dispatcher } from 'undici';
import { jsonIn, type Reply, send, Unreachable } from '../../../lib/http';
import { dispatcherFor } from '../../../lib/proxy';
import { PermanentError, messageOf, waitFor } from '../../../lib/retry';
import { renewedTokens, normalizeToken, TOKEN_VARIABLE, tokensOf, type TokenSource } from './token';

const TOKEN_REMEDY = `set the secret rancherToken, or ${TOKEN_VARIABLE}, to the "Bearer Token" of an API key with no scope`;
const REQUEST_SECONDS = 15;
const LONGEST_PAUSE_MS = 3000;

export interface RancherAccess extends TokenSource {
  /** The component's name, which tells the imports of one stack apart. */
  readonly key: string;
  readonly url: string;
  /** The CA certificates to trust, as PEM. If it is empty, the system's CAs are trusted. */
  readonly ca: string;
  /** The deadline for each wait. */
  readonly seconds: number;
}

/** An error that Rancher itself returned, and that a retry would not change. */
export class RancherError extends PermanentError {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/**
 * A proxy, an ingress or a login page answered instead of Rancher, so the status says nothing about Rancher's objects.
 */
export class NotRancherError extends Unreachable {}

/** Returns a `catch` handler that turns Rancher's errors with the given statuses into undefined. */
export function ignoreStatus(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof RancherError && statuses.includes(error.status))) throw error;
  };
}

interface Page<Row> {
  readonly data: Row[];
  readonly pagination?: { readonly next?: string };
}

/**
 * A client for Rancher's v3 API. Each method tries once; wrap it in `retry` to outlast a busy or unreachable Rancher.
 */
export class RancherApi {
  private readonly dispatcher: Dispatcher;
  readonly #access: RancherAccess;
  #renewed?: Promise<string[]>;
  #accepted?: string;

  constructor(access: RancherAccess) {
    this.dispatcher = dispatcherFor(access.url, access.ca);
    this.#access = access;
  }

  retry<T>(what: string, attempt: () => Promise<T>): Promise<T> {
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
    const reason = tokensOf(this.#access).length > 0 ? 'has expired, or is not a whole NAME:SECRET' : 'is missing';
    throw new RancherError(401, `Rancher's API token ${reason}; ${TOKEN_REMEDY}`);
  }

  /** Returns whether the last successful call used this token rather than a fallback. */
  isUsing(token?: string): boolean {
    return this.#accepted !== undefined && this.#accepted === normalizeToken(token);
  }

  /** Returns the ID of the token's user, or '' if Rancher doesn't reveal it. */
  async currentUser(): Promise<string> {
    const users = await this.list<{ id: string; me?: boolean }>('/v3/users', '?me=true').catch((error: unknown) => {
      if (!(error instanceof RancherError || error instanceof NotRancherError)) throw error;
    });
    return users?.find(({ me }) => me)?.id ?? '';
  }

  async list<Row>(path: string, filter: string = ''): Promise<Row[]> {
    const rows: Row[] = [];
    const queries = new Set([filter]);
    for (const query of queries) {
      const { data, pagination } = await this.call<Page<Row>>('GET', path + query);
      rows.push(...data);
      // Only the link's query is used. Its host is the one that Rancher believes it has, and must not get the token.
      if (pagination?.next) queries.add(new URL(pagination.next).search);
    }
    return rows;
  }

  /** A download needs no login, so its path is a secret and must not appear in an error. */
  async download(path: string): Promise<string> {
    const { status, text } = await this.send(path, {});
    if (status !== 200) throw new Error(`Rancher answered a download with HTTP ${status}`);
    return text;
  }

  /** Returns whether the download exists. Rancher answers 400 for an unknown cluster or registration token. */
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
      throw new UntrustedCertificateError(
        `${messageOf(error)}. If Rancher has a private CA, name its PEM file in rancher.caFile`,
      );
    });
  }
}

/** The server answered with a certificate that no trusted CA has signed. */
export class UntrustedCertificateError extends PermanentError {}

function bodyOf(reply: Reply, request: string): object {
  const { status } = reply;
  const body: Record<string, string> | undefined = status === 204 ? {} : jsonIn(reply);
  if (body && status < 300) return body;
  const rancherError = body?.type === 'error' ? body : undefined;
  // Rancher's `message` may be empty, so the code and field are included.
  const answer = [`HTTP ${status}`, rancherError?.code, rancherError?.fieldName, rancherError?.message]
    .filter(Boolean)
    .join(', ');
  if (status === 429 || status >= 500) throw new Unreachable(`Rancher answered ${request} with ${answer}`);
  if (rancherError) throw new RancherError(status, `Rancher answered ${request} with ${answer}`);
  const remedy = 'check rancher.url, and any proxy in front of Rancher';
  throw new NotRancherError(`Something other than Rancher answered ${request} with ${answer}; ${remedy}`);
}
