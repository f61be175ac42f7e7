import { type Dispatcher, ProxyAgent, request } from 'undici';
import { messageOf } from './retry';

/** Nothing answered, as opposed to an answer that says no. */
export class Unreachable extends Error {}

export interface Reply {
  readonly status: number;
  readonly statusText: string;
  readonly text: string;
}

export interface Request {
  readonly dispatcher: Dispatcher;
  readonly method?: string;
  readonly headers?: Record<string, string>;
  readonly body?: string;
  readonly seconds: number;
}

const NO_ANSWER = /^(E(CONN|HOST|NET|NOTFOUND|AI_|TIMEDOUT|PIPE)|UND_ERR_(CONNECT_TIMEOUT|SOCKET|PRX_CONN))/;
// undici gives a refused CONNECT no code of its own.
const NO_TUNNEL = /^Proxy response \((\d+)\)/;

export async function send(url: string, { seconds, ...options }: Request): Promise<Reply> {
  const signal = AbortSignal.timeout(seconds * 1000);
  try {
    const { statusCode, statusText, body } = await request(url, { ...options, signal });
    return { status: statusCode, statusText, text: await body.text() };
  } catch (error) {
    const { origin } = new URL(url);
    const code = String((error as NodeJS.ErrnoException).code);
    const route = options.dispatcher instanceof ProxyAgent ? ' through the proxy' : '';
    if (signal.aborted) throw new Unreachable(`${origin} did not answer${route} in ${seconds} s`, { cause: error });
    if (NO_ANSWER.test(code)) throw new Unreachable(`${origin} is unreachable${route} (${code})`, { cause: error });
    const [, status] = NO_TUNNEL.exec(messageOf(error)) ?? [];
    if (status) {
      const remedy = "check the proxy's login, or add the host to NO_PROXY";
      throw new Unreachable(`the proxy refused to connect to ${origin} (HTTP ${status}); ${remedy}`, { cause: error });
    }
    throw new Error(`${origin}: ${messageOf(error)}`, { cause: error });
  }
}

/** The body, if it is a JSON object. A proxy or a login page may answer with anything. */
export function jsonIn<T extends object>({ text }: Reply): T | undefined {
  try {
    return text.trimStart().startsWith('{') ? (JSON.parse(text) as T) : undefined;
  } catch {
    return undefined;
  }
}
