import { createPrivateKey, X509Certificate } from 'node:crypto';
import { utils } from 'ssh2';
import { plugin } from '../../../lab/plugins/tls';
import { engineFor } from './engine';

const keys = engineFor(plugin, 'tls:index/privateKey:PrivateKey');
const requests = engineFor(plugin, 'tls:index/certRequest:CertRequest');
const selfSigned = engineFor(plugin, 'tls:index/selfSignedCert:SelfSignedCert');
const signed = engineFor(plugin, 'tls:index/locallySignedCert:LocallySignedCert');
const CA = {
  subject: { commonName: 'ca' },
  isCaCertificate: true,
  allowedUses: ['cert_signing'],
  validityPeriodHours: 10,
};

test.each([{ algorithm: 'ECDSA', ecdsaCurve: 'P256' }, { algorithm: 'RSA' }, { algorithm: 'ED25519' }])(
  '$algorithm keys serve SSH and a certificate chain',
  async (kind) => {
    const [caKey, key] = [await keys.create(kind), await keys.create(kind)];
    expect(utils.parseKey(key.privateKeyOpenssh)).toMatchObject({ type: key.publicKeyOpenssh.split(' ')[0] });

    const ca = await selfSigned.create({ ...CA, privateKeyPem: caKey.privateKeyPem });
    const subject = { commonName: 'admin', organization: 'system:masters' };
    const { certRequestPem } = await requests.create({
      privateKeyPem: key.privateKeyPem,
      subject,
      ipAddresses: ['10.0.0.1'],
    });
    const inputs = { certRequestPem, caCertPem: ca.certPem, allowedUses: ['client_auth'], validityPeriodHours: 1 };
    const leaf = new X509Certificate(
      (await signed.create({ ...inputs, caPrivateKeyPem: caKey.privateKeyPem })).certPem,
    );

    expect([leaf.subject, leaf.subjectAltName, leaf.ca]).toEqual([
      'O=system:masters\nCN=admin',
      'IP Address:10.0.0.1',
      false,
    ]);
    expect(leaf.checkIssued(new X509Certificate(ca.certPem))).toBe(true);
    expect(leaf.checkPrivateKey(createPrivateKey(key.privateKeyPem))).toBe(true);
    await expect(signed.create({ ...inputs, caPrivateKeyPem: key.privateKeyPem })).rejects.toThrow("doesn't match");
  },
);

test('a certificate is replaced once it is due, and no sooner', async () => {
  const inputs = { ...CA, privateKeyPem: (await keys.create({ algorithm: 'ED25519' })).privateKeyPem };
  const state = await selfSigned.create(inputs);
  expect(selfSigned.diff(state, { ...inputs, earlyRenewalHours: 9 }).replaces).toBe(false);
  expect(selfSigned.diff(state, { ...inputs, earlyRenewalHours: 10 }).replaces).toBe(true);
});
