import { createPrivateKey, X509Certificate } from 'node:crypto';
import * as pulumi from '@pulumi/pulumi';
import { isAddress } from '../../../lib/net';
import { declareAuthority, declareLeaf, declareSeed, type Leaf, YEAR_HOURS } from '../../../lib/pki';
import { certificatesIn } from '../../../lib/schema/certificates';
import { SettingsError } from '../../../lib/schema/problems';
import { managementService, type RabbitMqSettings, tlsOf } from './settings';

export interface RabbitMqSecrets {
  /** The admin user's password. Default: a generated one. */
  readonly password?: pulumi.Input<string>;
  /** The Erlang cookie, which the brokers share. Default: a generated one. It can't be changed. */
  readonly cookie?: pulumi.Input<string>;
  /** The private key of `tls.certFile`, as PEM. */
  readonly tlsKey?: pulumi.Input<string>;
  /** Settings like those of `config`, but stored in a Secret. A change restarts the brokers one at a time. */
  readonly secretConfig?: Readonly<Record<string, pulumi.Input<string>>>;
}

type TlsFiles = Partial<Record<'tls.crt' | 'tls.key' | 'ca.crt', pulumi.Input<string>>>;

export interface Credentials {
  readonly password: pulumi.Output<string>;
  readonly cookie: pulumi.Output<string>;
  /** Keeps the password hashes the same between runs. The apps' passwords are derived from it too. */
  readonly salt: pulumi.Output<string>;
  readonly tlsFiles: TlsFiles;
}

export function declareCredentials(
  name: string,
  settings: RabbitMqSettings,
  given: RabbitMqSecrets,
  parent: pulumi.Resource,
): Credentials {
  const derive = declareSeed(`${name}-seed`, parent);
  const checked = (
    path: 'password' | 'cookie' | 'tlsKey',
    isValid: (text: string) => boolean,
    remedy: string,
  ): pulumi.Output<string> =>
    pulumi.secret(given[path] ?? derive(path)).apply((text) => {
      if (isValid(text.trim())) return text.trim();
      throw new SettingsError(`RabbitMqHa "${name}"`, [{ path, message: `is not valid; use ${remedy}` }]);
    });

  const cert = certificatesIn(settings.tls?.certFile);
  const ca = certificatesIn(settings.tls?.caFile);
  const givenFiles = (): TlsFiles => ({
    'tls.crt': cert,
    'tls.key': checked(
      'tlsKey',
      (key) => isKeyOf(cert, key),
      "the unencrypted PEM key of tls.certFile's first certificate",
    ),
    ...(ca && { 'ca.crt': ca }),
  });
  return {
    password: checked('password', (text) => /^\P{Cc}{1,1000}$/u.test(text), 'one line of text'),
    cookie: checked('cookie', (text) => /^[!-~]{20,255}$/.test(text), '20 to 255 ASCII characters, with no spaces'),
    salt: derive('salt'),
    tlsFiles: cert ? givenFiles() : generatedFiles(name, settings, parent),
  };
}

function isKeyOf(cert: string, key: string): boolean {
  try {
    return new X509Certificate(cert).checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}

function generatedFiles(resourceName: string, settings: RabbitMqSettings, parent: pulumi.Resource): TlsFiles {
  const { name, namespace } = settings;
  const tls = tlsOf(settings);
  if (!tls) return {};
  const ca = declareAuthority(`${resourceName}-ca`, `${name}-ca`, parent);
  const clusterDnsNames = [...new Set([name, managementService(settings)])].flatMap((service) =>
    ['', `.${namespace}`, `.${namespace}.svc`, `.${namespace}.svc.cluster.local`].map((rest) => service + rest),
  );
  const leaf: Leaf = {
    use: 'server_auth',
    subject: { commonName: name },
    dnsNames: [...clusterDnsNames, ...tls.hosts.filter((host) => !isAddress(host))],
    ipAddresses: tls.hosts.filter(isAddress),
    // The certificate is long-lived, because only a Pulumi run renews it.
    validityPeriodHours: 10 * YEAR_HOURS,
    earlyRenewalHours: 2 * YEAR_HOURS,
  };
  const { cert, key } = declareLeaf(`${resourceName}-server`, ca, leaf, parent);
  return { 'tls.crt': cert, 'tls.key': key, 'ca.crt': ca.cert };
}
