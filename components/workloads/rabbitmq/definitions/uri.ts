import { unescape } from 'node:querystring';

export interface AmqpUri {
  readonly user?: string;
  readonly password?: string;
  /** Empty for a direct connection, which stays inside the broker. */
  readonly host: string;
  readonly port: number;
  readonly vhost?: string;
  readonly query: URLSearchParams;
}

const PARTS =
  /^amqp(s?):\/\/(?:([^/?#@]*)@)?(\[[^\]/?#]*\]|[^:/?#@]*)(?::(\d+))?(?:\/([^/?#]*))?(?:\?([^#]*))?(?:#.*)?$/is;

/**
 * Splits a URI as RabbitMQ does, and returns undefined if it can't. `URL` would refuse `amqp://user@/vhost`, and would
 * take a password with an `@` in it.
 */
export function parseAmqpUri(text: string): AmqpUri | undefined {
  const [whole, tls, login, host = '', typedPort, vhost, query] = PARTS.exec(text) ?? [];
  const port = Number(typedPort ?? (tls ? 5671 : 5672));
  if (!whole || port < 1 || port > 65535 || (typedPort && !host)) return undefined;
  if (/%(?![0-9a-f]{2})/i.test([login, vhost].join(' '))) return undefined;
  const [user, password] = login ? login.split(':').map((part) => unescape(part)) : [];
  return {
    user,
    password,
    host: host.toLowerCase(),
    port,
    vhost: vhost === undefined ? undefined : unescape(vhost),
    query: new URLSearchParams(query),
  };
}
