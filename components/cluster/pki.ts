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

export const RSA = { algorithm: 'RSA', rsaBits: 2048 };
export const STEPS_NAME = 'proxmox-eksd';

interface PkiArgs {
  readonly rotateAdmin: number;
  readonly adminGroup: string;
  /** Default: an elliptic one. */
  readonly caKey?: tls.PrivateKeyArgs;
}

/** The cluster's identity. It lives in the stack, so no node is special. */
export class Identity {
  readonly ca: KeyPair;
  /** RSA, because OIDC consumers such as AWS expect RS256. */
  readonly serviceAccountKey: tls.PrivateKey;
  /** For the kubeconfig. */
  readonly admin: pulumi.Output<Credentials>;
  /** For the cluster's own steps. They never leave state, and last as long as the CA. */
  readonly stepsToApi: pulumi.Output<Credentials>;
  readonly derive: Derive;

  constructor(
    private readonly name: string,
    { rotateAdmin, adminGroup, caKey }: PkiArgs,
    private readonly parent: pulumi.Resource,
  ) {
    this.ca = declareAuthority(`${name}-ca`, 'kubernetes', parent, caKey);
    this.serviceAccountKey = new tls.PrivateKey(`${name}-service-account`, RSA, { parent });
    this.derive = declareSeed(`${name}-seed`, parent);
    this.admin = this.client('admin', this.ca, {
      subject: { commonName: 'admin', organization: adminGroup },
      validityPeriodHours: YEAR_HOURS,
      earlyRenewalHours: YEAR_HOURS / 2,
      rotation: rotateAdmin,
    });
    this.stepsToApi = this.client('steps-api', this.ca, {
      subject: { commonName: STEPS_NAME, organization: 'system:masters' },
      validityPeriodHours: CA_HOURS,
    });
  }

  protected client(part: string, authority: KeyPair, leaf: Omit<Leaf, 'use'>): pulumi.Output<Credentials> {
    const pair = declareLeaf(`${this.name}-${part}`, authority, { ...leaf, use: 'client_auth' }, this.parent);
    return pulumi.secret({ ca: authority.cert, ...pair });
  }
}
