import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hasEmptyPassphrase, passphraseIn } from '../../config/passphrase';
import { emptyFolder } from '../automation/fixture';

// Both are from `pulumi stack init`.
const EMPTY = { encryptionsalt: 'v1:6MRi5/Pi0BU=:v1:PzbHCclvX8lx7ZG7:ks/UjmpgB4aBHmQ0Bqp07UgG9LP4bg==' };
const GUARDED = { encryptionsalt: 'v1:wgTHiia+YQs=:v1:D5JQDPqxvDP0QsQ9:nVqQlmxOQcD3Gh9QY83wFd1fGYSYCQ==' };

test.each([
  ['an empty variable, in a self-managed backend', {}, '', true, true],
  ['no answer at the prompt', EMPTY, undefined, true, true],
  ['an empty passphrase in Pulumi Cloud', EMPTY, '', false, true],
  ['a passphrase from the prompt', GUARDED, undefined, true, false],
  ['a passphrase from the variable', {}, 'secret', true, false],
  ["an empty variable, and Pulumi Cloud's own key", {}, '', false, false],
  ['an empty variable, and a key in a KMS', { secretsprovider: 'awskms://alias/state' }, '', true, false],
])('a stack with %s', (_, encryption, given, isSelfManaged, isEmpty) => {
  expect(hasEmptyPassphrase(encryption, given, isSelfManaged)).toBe(isEmpty);
});

test('the variable comes before the file, even if it is empty, and only a plain file is read', () => {
  const dir = emptyFolder();
  writeFileSync(join(dir, 'blank'), ' \n');
  writeFileSync(join(dir, 'full'), 'secret\n');
  expect(passphraseIn({ PULUMI_CONFIG_PASSPHRASE: '', PULUMI_CONFIG_PASSPHRASE_FILE: 'full' }, dir)).toBe('');
  const fromFiles = ['full', 'blank', 'missing', '.'].map((file) =>
    passphraseIn({ PULUMI_CONFIG_PASSPHRASE_FILE: file }, dir),
  );
  expect(fromFiles).toEqual(['secret', '', undefined, undefined]);
});
