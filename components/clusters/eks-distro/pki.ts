import type * as pulumi from '@pulumi/pulumi';
import { CA_HOURS, declareAuthority, type KeyPair } from '../../../lib/pki';
import type { Credentials } from '../shared/context';
import { Identity, STEPS_NAME } from '../shared/pki';

/** Adds kubeadm's other CAs, so that the stack's state and a snapshot are enough to restore a cluster. */
export class Pki extends Identity {
  readonly frontProxyCa: KeyPair;
  readonly etcdCa: KeyPair;
  readonly stepsToEtcd: pulumi.Output<Credentials>;

  constructor(name: string, rotateAdmin: number, parent: pulumi.Resource) {
    super(name, { rotateAdmin }, parent);
    this.frontProxyCa = declareAuthority(`${name}-front-proxy-ca`, 'front-proxy-ca', parent);
    this.etcdCa = declareAuthority(`${name}-etcd-ca`, 'etcd-ca', parent);
    const steps = { subject: { commonName: STEPS_NAME }, validityPeriodHours: CA_HOURS };
    this.stepsToEtcd = this.client('steps-etcd', this.etcdCa, steps);
  }

  /** The certificates and keys that every control plane gets, by their paths under /etc/kubernetes/pki. */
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
}
