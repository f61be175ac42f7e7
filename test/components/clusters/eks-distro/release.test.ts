import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { stringify } from 'yaml';
import { parseManifest } from '../../../../components/clusters/eks-distro/manifest';
import { parseReleaseName } from '../../../../components/clusters/eks-distro/release-name';
import { releaseText } from '../../../../lib/contracts/distribution';
import { unsafeUpgrade } from '../../../../components/clusters/shared/steps/drain';
import { referenceFile } from '../../../lab/proxmox/fixture';
import { PROPERTY } from '../../../support/stack';

const withData = process.env.REFERENCE_DATA ? test : test.skip;

withData.each([
  ['1-20-eks-1', 'v1.20.4', 'v3.4.15', 'v1.8.3'],
  ['1-21-eks-4', 'v1.21.2', 'v3.4.16', 'v1.8.3'],
])("AWS's manifest %s gives every image, and the binaries of both architectures", (name, kubernetes, etcd, coredns) => {
  const text = readFileSync(referenceFile(`kubernetes-${name}.yaml`), 'utf8');
  const manifest = parseManifest(text);
  const suffix = `-eks-${name.replace('-eks', '')}`;
  expect(manifest).toMatchObject({
    kubernetes: { repository: 'public.ecr.aws/eks-distro/kubernetes', tag: kubernetes + suffix },
    etcd: { repository: 'public.ecr.aws/eks-distro/etcd-io', tag: etcd + suffix },
    coredns: { repository: 'public.ecr.aws/eks-distro/coredns', tag: coredns + suffix },
    pauseImage: `public.ecr.aws/eks-distro/kubernetes/pause:${kubernetes}${suffix}`,
    etcdVersion: etcd,
  });
  expect(manifest.artifacts).toHaveLength(10);
  for (const { name: artifact, architecture, url, sha256 } of manifest.artifacts) {
    expect(url).toMatch(
      artifact.startsWith('kube') ? `/bin/linux/${architecture}/${artifact}` : `-linux-${architecture}-`,
    );
    expect(text).toMatch(new RegExp(`sha256: ${sha256}\\s+sha512: \\w+\\s+uri: ${url}\\s`));
  }
  expect(parseManifest(text.replaceAll('\n', '\r\n'))).toEqual(manifest);
});

describe('a manifest is refused', () => {
  function manifest(change: (assets: any[]) => unknown) {
    const images = [
      'kube-apiserver',
      'kube-controller-manager',
      'kube-scheduler',
      'kube-proxy',
      'pause',
      'etcd',
      'coredns',
    ];
    const files = [
      ...['kubeadm', 'kubelet', 'kubectl'].map((name) => `bin/linux/arm64/${name}`),
      'cni-plugins-linux-arm64-v1.tar.gz',
      'etcd-linux-arm64-v1.tar.gz',
    ];
    const assets = [
      ...images.map((name) => ({
        name: `${name}-image`,
        image: { uri: `registry:5000/k8s/${name}:v1.34.9-eks-1-34-6` },
      })),
      ...files.map((name) => ({ name, archive: { uri: `https://example.net/${name}`, sha256: 'a'.repeat(64) } })),
    ];
    change(assets);
    return stringify({ kind: 'Release', status: { components: [{ name: 'etcd', gitTag: 'v3.5.21', assets }] } });
  }

  test.each([
    [
      'kube-proxy lags behind',
      (assets) => (assets[3].image.uri = 'registry:5000/k8s/kube-proxy:v1.34.8-eks-1-34-6'),
      /kube-proxy is not at v1.34.9/,
    ],
    ['an image is missing', (assets) => assets.splice(6, 1), /lacks the coredns image/],
    ['a checksum is missing', (assets) => (assets[8].archive.sha256 = ''), /lacks kubelet for arm64, with its SHA-256/],
  ])('when %s', (_what, change, reason) => {
    expect(parseManifest(manifest(() => {})).artifacts).toHaveLength(5);
    expect(() => parseManifest(manifest(change))).toThrow(reason);
  });

  test("when it is a proxy's error page", () => {
    expect(() => parseManifest('<html>Forbidden</html>')).toThrow(/not a release manifest/);
  });
});

test.each([
  ['1-34-9', '1-34-10', undefined],
  ['1-34-21', '1-35-1', undefined],
  ['1-34-10', '1-34-9', 'downgrade'],
  ['1-35-1', '1-34-21', 'downgrade'],
  ['1-33-9', '1-35-1', 'upgrade to channel 1-34 first'],
])('from %s to %s: %s', (from, to, reason) => {
  expect(unsafeUpgrade(parseReleaseName(from), parseReleaseName(to))).toEqual(
    reason && expect.stringContaining(reason),
  );
});

test('a release name reads back as it was written', () => {
  fc.assert(
    fc.property(fc.record({ minor: fc.nat(999), number: fc.integer({ min: 1, max: 9999 }) }), (release) => {
      expect(parseReleaseName(releaseText(release))).toEqual({ ...release });
    }),
    PROPERTY,
  );
});
