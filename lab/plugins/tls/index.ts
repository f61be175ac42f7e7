import type { Plugin } from '../resource';
import { certRequest, locallySignedCert, selfSignedCert } from './certificates';
import { privateKey } from './private-key';

export const plugin: Plugin = () => ({
  'tls:index/privateKey:PrivateKey': privateKey,
  'tls:index/certRequest:CertRequest': certRequest,
  'tls:index/selfSignedCert:SelfSignedCert': selfSignedCert,
  'tls:index/locallySignedCert:LocallySignedCert': locallySignedCert,
});
