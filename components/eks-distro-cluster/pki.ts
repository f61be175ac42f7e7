import { createHmac } from 'node:crypto';
import * as pulumi from '@pulumi/pulumi';
import * as tls from '@pulumi/tls';
import type { Credentials } from '../rollout/context';

const YEAR_HOURS = 365 * 24;
const CA_HOURS = 20 * YEAR_HOURS;
const ELLIPTIC = { algorithm: 'ECDSA', ecdsaCurve: 'P256' };

interface Authority {
  readonly cert: pulumi.Output<string>;
  readonly key: pulumi.Output<string>;
}

interface Client {
  readonly subject: { readonly commonName: string; readonly organization?: string };
  readonly validityPeriodHours: number;
  readonly earlyRenewalHours?: number;
  readonly rotation?: number;
}

/** The cluster's identity. It lives in the stack, so no node is special, and state plus a snapshot restores it all. */
export class Pki {
  readonly ca: Authority;
  readonly frontProxyCa: Authority;
  readonly etcdCa: Authority;
  /** RSA, because OIDC consumers such as AWS expect RS256. */
  readonly serviceAccountKey: tls.PrivateKey;
  /** For the kubeconfig. */
  readonly admin: pulumi.Output<Credentials>;
  /** For the cluster's own steps. They never leave state, and last as long as the CAs. */
  readonly stepsToApi: pulumi.Output<Credentials>;
  readonly stepsToEtcd: pulumi.Output<Credentials>;
  private readonly seed: pulumi.Output<string>;

  constructor(
    private readonly name: string,
    rotateAdmin: number,
    private readonly parent: pulumi.Resource,
  ) {
    this.ca = this.authority('ca', 'kubernetes');
    this.frontProxyCa = this.authority('front-proxy-ca', 'front-proxy-ca');
    this.etcdCa = this.authority('etcd-ca', 'etcd-ca');
    this.serviceAccountKey = new tls.PrivateKey(
      `${name}-service-account`,
      { algorithm: 'RSA', rsaBits: 2048 },
      { parent },
    );
    // Only a source of randomness, which saves a plugin.
    this.seed = new tls.PrivateKey(`${name}-seed`, ELLIPTIC, { parent }).privateKeyPem;

    this.admin = this.client('admin', this.ca, {
      subject: { commonName: 'admin', organization: 'kubeadm:cluster-admins' },
      validityPeriodHours: YEAR_HOURS,
      earlyRenewalHours: YEAR_HOURS / 2,
      rotation: rotateAdmin,
    });
    const steps = {
      subject: { commonName: 'proxmox-eksd', organization: 'system:masters' },
      validityPeriodHours: CA_HOURS,
    };
    this.stepsToApi = this.client('steps-api', this.ca, steps);
    this.stepsToEtcd = this.client('steps-etcd', this.etcdCa, { ...steps, subject: { commonName: 'proxmox-eksd' } });
  }

  /** 32 secret bytes in hex, always the same for the same purpose. */
  derive(purpose: pulumi.Input<string>): pulumi.Output<string> {
    const inputs = pulumi.all([this.seed, purpose]);
    return pulumi.secret(inputs.apply(([seed, text]) => createHmac('sha256', seed).update(text).digest('hex')));
  }

  /** By path under /etc/kubernetes/pki. */
  get controlPlaneFiles(): Record<string, pulumi.Output<string>> {
    return {
      'ca.crt': this.ca.cert,
      'ca.key': this.ca.key,
      'front-proxy-ca.crt': this.frontProxyCa.cert,
      'front-proxy-ca.key': this.frontProxyCa.key,
      'etcd/ca.crt': this.etcdCa.cert,
      'etcd/ca.key': this.etcdCa.key,
      'sa.key': this.serviceAccountKey.privateKeyPem,
      'sa.pub': this.serviceAccountKey.publicKeyPem,
    };
  }

  private authority(part: string, commonName: string): Authority {
    const name = `${this.name}-${part}`;
    const options = { parent: this.parent };
    const key = new tls.PrivateKey(name, ELLIPTIC, options).privateKeyPem;
    const args = {
      privateKeyPem: key,
      subject: { commonName },
      isCaCertificate: true,
      setSubjectKeyId: true,
      allowedUses: ['cert_signing', 'digital_signature'],
      validityPeriodHours: CA_HOURS,
    };
    return { key, cert: new tls.SelfSignedCert(name, args, options).certPem };
  }

  private client(
    part: string,
    authority: Authority,
    { subject, rotation = 0, ...validity }: Client,
  ): pulumi.Output<Credentials> {
    const name = `${this.name}-${part}`;
    const { parent } = this;
    const key = new tls.PrivateKey(name, ELLIPTIC, { parent, replacementTrigger: `${rotation}` }).privateKeyPem;
    const { certRequestPem } = new tls.CertRequest(name, { privateKeyPem: key, subject }, { parent });
    const signing = { certRequestPem, caCertPem: authority.cert, caPrivateKeyPem: authority.key };
    const allowedUses = ['digital_signature', 'client_auth'];
    const cert = new tls.LocallySignedCert(name, { ...signing, ...validity, allowedUses }, { parent }).certPem;
    return pulumi.secret({ ca: authority.cert, cert, key });
  }
}
