import type { IncomingMessage, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { Response } from 'undici';
import { ApiError } from './errors';
import type { Call } from './router';

export interface Request extends Omit<Call, 'node'> {
  readonly method: string;
  /** The decoded path, with its `/api2/json` or `/lab` prefix. */
  readonly path: string;
}

export async function readRequest(message: IncomingMessage): Promise<Request> {
  const { pathname, searchParams } = new URL(message.url ?? '/', 'https://pve');
  const request = {
    method: message.method ?? 'GET',
    path: decodeURIComponent(pathname),
    params: Object.fromEntries(searchParams),
  };
  const body = await buffer(message);
  if (body.length === 0) return request;
  if (message.headers['transfer-encoding']) throw new ApiError(501, 'chunked transfer encoding not supported');
  if (request.method === 'DELETE') throw new ApiError(501, "Unexpected content for method 'DELETE'");

  const contentType = message.headers['content-type'] ?? 'application/x-www-form-urlencoded';
  if (contentType.startsWith('application/json')) {
    const json = JSON.parse(body.toString()) as Record<string, string | number | boolean>;
    for (const [name, value] of Object.entries(json)) {
      request.params[name] = String(typeof value === 'boolean' ? Number(value) : value);
    }
    return { ...request, json };
  }
  let upload: Buffer | undefined;
  for (const [name, value] of await new Response(body, { headers: { 'content-type': contentType } }).formData()) {
    request.params[name] = typeof value === 'string' ? value : value.name;
    if (typeof value !== 'string') upload = Buffer.from(await value.arrayBuffer());
  }
  return { ...request, upload };
}

const JSON_TYPE = { 'content-type': 'application/json;charset=UTF-8' };

export function sendData(response: ServerResponse, data: unknown): void {
  response.writeHead(200, JSON_TYPE).end(JSON.stringify({ data: data ?? null }));
}

export function sendError(response: ServerResponse, { status, message, errors }: ApiError): void {
  const reasonPhrase = message.replace(/[^ -~]+/g, ' ');
  // The reply to a failed login has no body.
  const body = status === 401 ? '' : JSON.stringify({ data: null, message: `${message}\n`, errors });
  response.writeHead(status, reasonPhrase, JSON_TYPE).end(body);
}
