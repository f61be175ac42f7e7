import { type Dispatcher, ProxyAgent, request } from 'undici';
import { messageOf } from './retry';

/** The server gave no answer at all. An HTTP error status is an answer. */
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
// undici has no error code for a CONNECT that the proxy refused, so the message is matched.
const NO_TUNNEL = /^Proxy response \((\d+)\)/;

/** Sends one request with a deadline, and returns the reply whatever its status. */
export const send = (url: string, options: Request): Promise<Reply> =>
  exchange(url, options, async ({ statusCode, statusText, body }) => {
    return { status: statusCode, statusText, text: await body.text() };
  });

/** Like `send`, for a caller that reads the response itself. The deadline covers `read`. */
export async function exchange<T>(
  url: string,
  { seconds, ...options }: Request,
  read: (response: Dispatcher.ResponseData) => Promise<T>,
): Promise<T> {
  const signal = AbortSignal.timeout(seconds * 1000);
  try {
    return await read(await request(url, { ...options, signal }));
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

/** Parses the body, or returns undefined if it is not a JSON object, as when a proxy or a login page has answered. */
export function jsonIn<T extends object>({ text }: Reply): T | undefined {
  try {
    return text.trimStart().startsWith('{') ? (JSON.parse(text) as T) : undefined;
  } catch {
    return undefined;
  }
}
