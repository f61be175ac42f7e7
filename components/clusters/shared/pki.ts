import * as pulumi from '@pulumi/pulumi';
import * as tls from '@pulumi/tls';
import { adminCertificateName } from '../../../lib/contracts/names';
import { digest } from '../../../lib/digest';
import {
  CA_HOURS,
  declareAuthority,
  declareLeaf,
  declareSeed,
  type Derive,
  type KeyPair,
  type Leaf,
  YEAR_HOURS,
} from '../../../lib/pki';
import { savedStack } from '../../../lib/pulumi/outputs';
import type { Credentials } from './context';
import { ADMIN_GROUP_PREFIX } from './steps/admin-access';

export const RSA = { algorithm: 'RSA', rsaBits: 2048 };
export const STEPS_NAME = 'proxmox-eksd';

interface PkiArgs {
  readonly rotateAdmin: number;
  /** Default: an elliptic one. */
  readonly caKey?: tls.PrivateKeyArgs;
}

interface SavedRequest {
  readonly privateKeyPem?: string;
  readonly subject?: { readonly organization?: string };
}

/** A key keeps the group that it first got, and a new key gets a new one. */
function groupOf(requestName: string, key: pulumi.Output<string>): pulumi.Output<string> {
  return pulumi.unsecret(
    key.apply(async (pem) => {
      const request = (await savedStack()).outputsOf<SavedRequest>('CertRequest', requestName);
      const kept = request?.privateKeyPem === pem ? request.subject?.organization : undefined;
      return kept ?? `${ADMIN_GROUP_PREFIX}${digest(pem)}`;
    }),
  );
}

/** The cluster's identity. It lives in the stack, so no node is special. */
export class Identity {
  readonly ca: KeyPair;
  /** RSA, because OIDC consumers such as AWS expect RS256. */
  readonly serviceAccountKey: tls.PrivateKey;
  /** For the kubeconfig. */
  readonly admin: pulumi.Output<Credentials>;
  /** The group in the kubeconfig's certificate. */
  readonly adminGroup: pulumi.Output<string>;
  /** For the cluster's own steps. They never leave state, and last as long as the CA. */
  readonly stepsToApi: pulumi.Output<Credentials>;
  readonly derive: Derive;

  constructor(
    private readonly name: string,
    { rotateAdmin, caKey }: PkiArgs,
    private readonly parent: pulumi.Resource,
  ) {
    this.ca = declareAuthority(`${name}-ca`, 'kubernetes', parent, caKey);
    this.serviceAccountKey = new tls.PrivateKey(`${name}-service-account`, RSA, { parent });
    this.derive = declareSeed(`${name}-seed`, parent);
    let adminGroup = pulumi.output('');
    this.admin = this.client('admin', this.ca, {
      subject: (key) => ({
        commonName: 'admin',
        organization: (adminGroup = groupOf(adminCertificateName(name), key)),
      }),
      validityPeriodHours: YEAR_HOURS,
      earlyRenewalHours: YEAR_HOURS / 2,
      rotation: rotateAdmin,
    });
    this.adminGroup = adminGroup;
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
