import { type Dispatcher, request } from 'undici';
import { messageOf } from './wait';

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

const NO_ANSWER = /^(E(CONN|HOST|NET|NOTFOUND|AI_|TIMEDOUT|PIPE)|UND_ERR_(CONNECT_TIMEOUT|SOCKET))/;

export async function send(url: string, { seconds, ...options }: Request): Promise<Reply> {
  const signal = AbortSignal.timeout(seconds * 1000);
  try {
    const { statusCode, statusText, body } = await request(url, { ...options, signal });
    return { status: statusCode, statusText, text: await body.text() };
  } catch (error) {
    const { origin } = new URL(url);
    const code = String((error as NodeJS.ErrnoException).code);
    if (signal.aborted) throw new Unreachable(`${origin} did not answer in ${seconds} s`, { cause: error });
    if (NO_ANSWER.test(code)) throw new Unreachable(`${origin} is unreachable (${code})`, { cause: error });
    throw new Error(`${origin}: ${messageOf(error)}`, { cause: error });
  }
}
