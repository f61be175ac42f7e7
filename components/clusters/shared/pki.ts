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
  /** The kind of the CA's key. The default is ECDSA. */
  readonly caKey?: tls.PrivateKeyArgs;
}

interface SavedRequest {
  readonly privateKeyPem?: string;
  readonly subject?: { readonly organization?: string };
}

/** Returns the RBAC group for an admin key. A saved key keeps its group, and a new key gets a new group. */
function groupOf(requestName: string, key: pulumi.Output<string>): pulumi.Output<string> {
  return pulumi.unsecret(
    key.apply(async (pem) => {
      const request = (await savedStack()).outputsOf<SavedRequest>('CertRequest', requestName);
      const kept = request?.privateKeyPem === pem ? request.subject?.organization : undefined;
      return kept ?? `${ADMIN_GROUP_PREFIX}${digest(pem)}`;
    }),
  );
}

/** The cluster's CA, keys and client certificates. They are kept in the stack's state, so any node can be replaced. */
export class Identity {
  readonly ca: KeyPair;
  /** This key is RSA, because OIDC consumers such as AWS expect RS256. */
  readonly serviceAccountKey: tls.PrivateKey;
  /** The client certificate in the admin's kubeconfig. */
  readonly admin: pulumi.Output<Credentials>;
  /** The RBAC group that the admin's certificate names. */
  readonly adminGroup: pulumi.Output<string>;
  /**
   * The client certificate with which the steps call the API. It never leaves the state, and lasts as long as the CA.
   */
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
    const adminGroupOf = (key: pulumi.Output<string>): pulumi.Output<string> =>
      groupOf(adminCertificateName(name), key);
    const leaf: Leaf = {
      use: 'client_auth',
      subject: (key) => ({ commonName: 'admin', organization: adminGroupOf(key) }),
      validityPeriodHours: YEAR_HOURS,
      earlyRenewalHours: YEAR_HOURS / 2,
      rotation: rotateAdmin,
    };
    const admin = declareLeaf(`${name}-admin`, this.ca, leaf, parent);
    this.admin = pulumi.secret({ ca: this.ca.cert, ...admin });
    this.adminGroup = adminGroupOf(admin.key);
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
