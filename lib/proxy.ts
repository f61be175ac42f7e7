import { BlockList, isIP } from 'node:net';
import { Agent, type Dispatcher, ProxyAgent } from 'undici';
import { PermanentError } from './retry';

/**
 * Connects to `url` directly or through the environment's proxy. `ca` is PEM; if it is empty, Node's default CAs are
 * trusted.
 */
export function dispatcherFor(url: string, ca: string, env: NodeJS.ProcessEnv = process.env): Dispatcher {
  const tls = { ca: ca || undefined };
  const uri = proxyFor(url, env);
  return uri ? new ProxyAgent({ uri, requestTls: tls }) : new Agent({ connect: tls });
}

/**
 * Chooses the proxy by Go's rules, so that the same variables work for this code, Pulumi and the `vault` CLI. undici's
 * EnvHttpProxyAgent would send loopback traffic to the proxy, and doesn't support CIDR ranges in NO_PROXY.
 */
export function proxyFor(url: string, env: NodeJS.ProcessEnv): string | undefined {
  const read = (name: string): string => [env[name], env[name.toLowerCase()]].find(Boolean)?.trim() ?? '';
  const target = new URL(url);
  const variable = target.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = read(variable);
  if (!proxy || isExcepted(url, `localhost,127.0.0.0/8,::1,${read('NO_PROXY')}`)) return undefined;
  const parsed = URL.parse(proxy.includes('://') ? proxy : `http://${proxy}`);
  // The value may hold a password, so the message leaves it out.
  if (!parsed) throw new PermanentError(`${variable} is not a URL; give one such as http://proxy.example.net:3128`);
  return parsed.href;
}

/** Tells whether a list in the format of `NO_PROXY` covers `url`. */
export function isExcepted(url: string, exceptions: string): boolean {
  const entries = exceptions.toLowerCase().split(/[,\s]+/);
  return entries.some((entry) => covers(entry, new URL(url)));
}

function covers(entry: string, { hostname, port, protocol }: URL): boolean {
  const bare = (name: string): string => name.replace(/^\[|\]$/g, '');
  const host = bare(hostname);
  if (entry === '*' || entry === host) return true;
  if (entry.includes('/')) return isInRange(host, entry);
  const [, name = '', onlyPort] = /^(\[.+\]|[^:]+)(?::(\d+))?$/.exec(entry) ?? [];
  if (!name || (onlyPort && onlyPort !== (port || (protocol === 'https:' ? '443' : '80')))) return false;
  return host === bare(name) || host.endsWith(name.replace(/^(\*?\.)?/, '.'));
}

function isInRange(host: string, cidr: string): boolean {
  const [network = '', bits = ''] = cidr.split('/');
  const version = isIP(host);
  if (!version || isIP(network) !== version || !/^\d+$/.test(bits) || Number(bits) > (version === 4 ? 32 : 128)) {
    return false;
  }
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const range = new BlockList();
  range.addSubnet(network, Number(bits), family);
  return range.check(host, family);
}
