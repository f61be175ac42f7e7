import * as pulumi from '@pulumi/pulumi';
import * as tls from '@pulumi/tls';
import {
  CA_HOURS,
  declareAuthority,
  declareLeaf,
  declareSeed,
  type Derive,
  type KeyPair,
  type Leaf,
  YEAR_HOURS,
} from '../core/identity';
import type { Credentials } from '../rollout/context';

/** The cluster's identity. It lives in the stack, so no node is special, and state plus a snapshot restores it all. */
export class Pki {
  readonly ca: KeyPair;
  readonly frontProxyCa: KeyPair;
  readonly etcdCa: KeyPair;
  /** RSA, because OIDC consumers such as AWS expect RS256. */
  readonly serviceAccountKey: tls.PrivateKey;
  /** For the kubeconfig. */
  readonly admin: pulumi.Output<Credentials>;
  /** For the cluster's own steps. They never leave state, and last as long as the CAs. */
  readonly stepsToApi: pulumi.Output<Credentials>;
  readonly stepsToEtcd: pulumi.Output<Credentials>;
  readonly derive: Derive;

  constructor(
    private readonly name: string,
    rotateAdmin: number,
    private readonly parent: pulumi.Resource,
  ) {
    this.ca = declareAuthority(`${name}-ca`, 'kubernetes', parent);
    this.frontProxyCa = declareAuthority(`${name}-front-proxy-ca`, 'front-proxy-ca', parent);
    this.etcdCa = declareAuthority(`${name}-etcd-ca`, 'etcd-ca', parent);
    this.serviceAccountKey = new tls.PrivateKey(
      `${name}-service-account`,
      { algorithm: 'RSA', rsaBits: 2048 },
      { parent },
    );
    this.derive = declareSeed(`${name}-seed`, parent);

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

  private client(part: string, authority: KeyPair, leaf: Omit<Leaf, 'use'>): pulumi.Output<Credentials> {
    const pair = declareLeaf(`${this.name}-${part}`, authority, { ...leaf, use: 'client_auth' }, this.parent);
    return pulumi.secret({ ca: authority.cert, ...pair });
  }
}
