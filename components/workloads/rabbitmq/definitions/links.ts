// A shovel or a federation link that can't log in doesn't stop the broker: it retries for ever, and moves nothing. So
// the logins to these brokers themselves are checked against the users that the import creates.
import { gte } from 'semver';
import { label, quote, type Report } from './report';
import type { Table } from './structures';
import { requirePlugin } from './supported';
import type { AdminLogin, DefinitionsContext } from './types';
import { type AmqpUri, parseAmqpUri } from './uri';
import { type Access, hasPassword, type User } from './users';
import type { Vhost } from './vhosts';

export interface Parameter {
  readonly vhost: string;
  readonly component: string;
  readonly name: string;
  readonly value: unknown;
  readonly path: string;
}

/** One URI of a shovel or an upstream. */
interface End {
  readonly parameter: Parameter;
  readonly path: string;
  readonly protocol: unknown;
  readonly uri: AmqpUri;
  readonly vhost: string;
}

interface Logins {
  readonly users: ReadonlyMap<string, User>;
  readonly dropped: ReadonlySet<string>;
  /** Each is a user and a vhost, as JSON. */
  readonly grants: ReadonlySet<string>;
}

const LOOPBACK = /^(localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/;
const GUEST = 'guest';
// What `declareSeed` derives.
const GENERATED_PASSWORD = /^[0-9a-f]{64}$/;

function endsOf(parameter: Parameter): End[] {
  const value = (parameter.value ?? {}) as Table;
  const isShovel = parameter.component === 'shovel';
  const prefixes = isShovel ? ['src-', 'dest-'] : parameter.component === 'federation-upstream' ? [''] : [];
  return prefixes.flatMap((prefix) => {
    const [given, protocol] = [value[`${prefix}uri`] as string | string[] | undefined, value[`${prefix}protocol`]];
    return [given ?? []].flat().flatMap((text, i) => {
      const uri = parseAmqpUri(text);
      if (!uri) return [];
      const path = `${parameter.path}.value.${prefix}uri${Array.isArray(given) ? `[${i}]` : ''}`;
      const named = protocol === 'amqp10' ? /^vhost:(.*)/s.exec(uri.query.get('hostname') ?? '')?.[1] : uri.vhost;
      // An upstream's URI stands for the upstream's own vhost, but a shovel's always for `/`.
      return [{ parameter, path, protocol, uri, vhost: named ?? (isShovel ? '/' : parameter.vhost) }];
    });
  });
}

/** The remedy that needs no user. */
function directly({ parameter, protocol, vhost }: End): string {
  const isImplied = vhost === '/' && (parameter.component === 'shovel' || parameter.vhost === '/');
  const uri = isImplied ? 'amqp://' : `amqp:///${encodeURIComponent(Buffer.from(vhost).toString())}`;
  const withProtocol = (protocol ?? 'amqp091') === 'amqp091' ? '' : ' with the protocol amqp091';
  return `use ${uri}${withProtocol}, a direct connection that needs no login`;
}

function protocolFault({ protocol, uri }: End, { version }: DefinitionsContext): string | undefined {
  if (protocol === 'local' && !gte(version, '4.2.0')) {
    return 'has the protocol local, which needs RabbitMQ 4.2; use amqp091';
  }
  if (protocol !== 'amqp10') return undefined;
  if (!uri.host) return 'has the protocol amqp10, which needs a host; add one, or use amqp091';
  return uri.vhost ? 'has the protocol amqp10, which takes no path; name a vhost with ?hostname=vhost:NAME' : undefined;
}

/** The user and the password that RabbitMQ sends. A direct connection without a user needs neither. */
function loginOf({ protocol, uri }: End): { user?: string; password?: string } {
  if (uri.host) return { user: uri.user ?? GUEST, password: uri.password ?? GUEST };
  return protocol === 'local' ? { ...uri, user: uri.user ?? GUEST } : uri;
}

function loginFault(end: End, logins: Logins, { username, brokers }: DefinitionsContext): string | undefined {
  const { user, password } = loginOf(end);
  if (user === undefined || brokers?.hasOtherUsers) return undefined;
  const known = logins.users.get(user);
  const or = `, or ${directly(end)}`;
  if (user === username) {
    if (password === undefined || !brokers?.isPasswordGenerated || GENERATED_PASSWORD.test(password)) return undefined;
    return `logs in as the admin ${quote(user)}, whose password the stack generates; ${directly(end)}`;
  }
  if (user === GUEST) {
    const implied = end.uri.user === undefined ? ', as its URI names no user' : '';
    return `logs in as guest${implied}, and these brokers have no guest; ${directly(end)}, or name one of the users`;
  }
  if (logins.dropped.has(user)) {
    return `logs in as ${quote(user)}, who is dropped for having a public login; give that user another one${or}`;
  }
  // The name is not repeated: what stands there may be a token.
  if (!known) return `logs in as a user who is not among the users; add that user${or}`;
  if (password !== undefined && !hasPassword(known, password)) {
    return `logs in as ${quote(user)} with a password that is not that user's; correct it${or}`;
  }
  if (logins.grants.has(JSON.stringify([user, end.vhost]))) return undefined;
  return `logs in as ${quote(user)}, who has no permission in ${quote(end.vhost)}; add one${or}`;
}

/** Reports the ends that can't connect. Returns the admin's logins, whose password isn't known yet. */
export function checkLinks(
  parameters: readonly Parameter[],
  access: Access,
  vhosts: readonly Vhost[],
  context: DefinitionsContext,
  report: Report,
): AdminLogin[] {
  const { hosts = [], ports = [5672] } = context.brokers ?? {};
  const vhostNames = new Set(vhosts.map(({ name }) => name));
  const logins = {
    users: new Map(access.users.map((user) => [user.name, user])),
    dropped: access.dropped,
    grants: new Set(access.permissions.map(({ user, vhost }) => JSON.stringify([user, vhost]))),
  };
  return parameters.flatMap(endsOf).flatMap((end): AdminLogin[] => {
    const { parameter, path, protocol, uri, vhost } = end;
    const subject = `the ${parameter.component === 'shovel' ? 'shovel' : 'upstream'} ${label(parameter)}`;
    const refuse = (fault: string): [] => report.refuse(path, `${subject} ${fault}`) ?? [];
    const wrongProtocol = protocolFault(end, context);
    if (wrongProtocol) return refuse(wrongProtocol);

    // The protocol local ignores the host. On any other port, something else in the pod may listen.
    const isDialled = uri.host !== '' && protocol !== 'local';
    const isOwnAddress = (LOOPBACK.test(uri.host) || hosts.includes(uri.host)) && [5671, 5672].includes(uri.port);
    if (isDialled && !isOwnAddress) return [];
    if (!vhostNames.has(vhost)) {
      return refuse(
        `connects to the vhost ${quote(vhost)}, which does not exist; add it, or write %2F for the vhost "/"`,
      );
    }
    if (isDialled && !ports.includes(uri.port)) {
      return refuse(`connects to the port ${uri.port} of these brokers, which tls leaves closed; ${directly(end)}`);
    }
    if (isDialled && (uri.query.get('auth_mechanism') ?? uri.query.get('sasl')) === 'external') {
      requirePlugin('rabbitmq_auth_mechanism_ssl', path, context, report);
      return [];
    }
    const fault = loginFault(end, logins, context);
    if (fault) return refuse(fault);

    const { user, password } = loginOf(end);
    if (user !== context.username || password === undefined || context.brokers?.hasOtherUsers) return [];
    const message = `${subject} logs in as the admin ${quote(user)} with another password; ${directly(end)}`;
    return [{ password, problem: { path, message } }];
  });
}
