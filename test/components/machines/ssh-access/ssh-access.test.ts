import { spawnSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { hostKey, nodeKeys, publicKey } from '../../../../components/machines/ssh-access/public-key';
import { userRule } from '../../../../components/machines/ssh-access/rules';
import { templateSchema } from '../../../../components/machines/template/settings';
import { PROPERTY } from '../../../support/stack';

const folder = mkdtempSync(join(tmpdir(), 'keys-'));
afterAll(() => rmSync(folder, { recursive: true }));

const keygen = (argv: string[], input?: string) =>
  spawnSync('ssh-keygen', argv, { cwd: folder, input, encoding: 'utf8' });
const textOf = (file: string) => readFileSync(join(folder, file), 'utf8').trim();
/** Proxmox judges each line of `sshkeys` with this command. */
const opensshTakes = (line: string) => keygen(['-l', '-f', '-'], `${line}\n`).status === 0;

function generated(type: string, bits: number): string {
  keygen(['-q', '-t', type, '-b', `${bits}`, '-N', '', '-C', 'me@example', '-f', type + bits]);
  return textOf(`${type}${bits}.pub`);
}

function certificateOf(file: string): string {
  keygen(['-s', 'ed25519256', '-I', 'me', '-n', 'eksd', `${file}.pub`]);
  return textOf(`${file}-cert.pub`);
}

function field(content: string | Buffer): Buffer {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(content.length);
  return Buffer.concat([length, Buffer.from(content)]);
}

const dataOf = (line: string) => line.split(' ')[1];
const lineOf = (type: string, ...rest: Buffer[]) =>
  `${type} ${Buffer.concat([field(type), ...rest]).toString('base64')}`;

function securityKey(line: string): string {
  const [type, data] = line.split(' ');
  return lineOf(`sk-${type}@openssh.com`, Buffer.from(data, 'base64').subarray(4 + type.length), field('ssh:'));
}

const [ED, RSA, EC] = [generated('ed25519', 256), generated('rsa', 1024), generated('ecdsa', 256)];
const PLAIN = [ED, RSA, EC, generated('ecdsa', 384), generated('ecdsa', 521), securityKey(ED), securityKey(EC)];
const CERTIFICATES = ['ed25519256', 'rsa1024', 'ecdsa256'].map(certificateOf);
const RFC_4716 = keygen(['-e', '-f', 'rsa1024.pub']).stdout;

const faultOf = (text: string, schema = publicKey) => schema.safeParse(text).error?.issues[0].message;

describe('a public key', () => {
  test('of any type that OpenSSH takes keeps its text', () => {
    for (const line of [...PLAIN, ...CERTIFICATES]) {
      expect([opensshTakes(line), publicKey.parse(line)]).toEqual([true, line]);
    }
    expect(publicKey.parse(`${ED.replaceAll(' ', ' \t')}  it's   "mine`)).toBe(`${ED} it's "mine`);
  });

  test('that was cut, or had a letter changed, is taken exactly if OpenSSH takes it', () => {
    const edits = fc.tuple(fc.constantFrom(...PLAIN), fc.nat(), fc.constantFrom('cut', '', 'A', 'z', 'AAAA', '=', '!'));
    const agrees = fc.property(edits, ([line, position, edit]) => {
      const [type, data] = line.split(' ');
      const at = position % data.length;
      const edited = `${type} ${data.slice(0, at)}${edit === 'cut' ? '' : edit + data.slice(at + 1)}`;
      expect([edited, faultOf(edited) === undefined]).toEqual([edited, opensshTakes(edited)]);
    });
    fc.assert(agrees, { ...PROPERTY, numRuns: 60 });
  });

  test('keeps its options as they were typed', () => {
    const options = [
      'from="192.0.2.0/24,*.example"',
      'restrict,PTY',
      'command="echo \\"a:  b\\" # c",no-X11-forwarding',
    ];
    for (const line of options.map((option) => `${option} ${ED}`)) {
      expect([opensshTakes(line), publicKey.parse(line)]).toEqual([true, line]);
    }
  });

  test("is read from a file's several lines, and from PuTTY's format", () => {
    expect(publicKey.parse(`\uFEFF# ours\r\n${ED} \r\n\r\n  ${RSA}\r\n`)).toBe(`${ED}\n${RSA}`);
    const read = publicKey.parse(RFC_4716.replace(/Comment:.*/, 'Comment: "rsa-\\\nkey"').replaceAll('\n', '\r\n'));
    expect(read).toBe(`ssh-rsa ${dataOf(RSA)} rsa-key`);
  });

  const { n } = generateKeyPairSync('rsa', { modulusLength: 512 }).publicKey.export({ format: 'jwk' });
  const shortRsa = lineOf('ssh-rsa', field('\x01\x00\x01'), field(Buffer.from([0, ...Buffer.from(n, 'base64url')])));

  test.each([
    ['two with a comma', `${ED}, ${RSA}`, 'several keys on one line'],
    ['two with nothing between', `ssh-ed25519 ${dataOf(ED)}${EC}`, 'several keys on one line'],
    ['a cut-off one', ED.slice(0, 60), 'is cut off'],
    ['a cut-off certificate', CERTIFICATES[0].slice(0, 400), 'is cut off'],
    ['a cut-off second line', `${ED}\n${RSA.slice(0, 100)}`, 'its key 2 is cut off'],
    ['the wrong type', `ssh-rsa ${dataOf(ED)}`, 'is marked ssh-rsa, but its data is of the type ssh-ed25519'],
    ['no type', dataOf(ED), 'put ssh-ed25519 and a space before it'],
    ['a short RSA key', shortRsa, 'under 1024 bits'],
    ['a private key', textOf('ed25519256'), 'is a private key'],
    ["PuTTY's private key", 'PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none', 'is a private key'],
    ["PuTTY's format on one line", RFC_4716.replaceAll('\n', ' '), 'lost its line breaks'],
    ['PEM', keygen(['-e', '-m', 'PKCS8', '-f', 'rsa1024.pub']).stdout, 'PEM format'],
    ['a path', '~/.ssh/id_ed25519.pub', 'is a path'],
    ['a URL', 'https://git.example/me.keys', 'is a URL'],
    ['a fingerprint', keygen(['-l', '-f', 'rsa1024.pub']).stdout, 'fingerprint'],
    ['a misspelt option', `restrcit ${ED}`, 'did you mean restrict?'],
    ['an unquoted value', `from=192.0.2.1 ${ED}`, 'write from="…"'],
    ['an open quote', `from="192.0.2.1 ${ED}`, 'not closed'],
    ['a space between options', `restrict, pty ${ED}`, 'join options with commas'],
  ])('is refused by its cause, and not repeated: %s', (_, text, cause) => {
    expect(faultOf(text)).toContain(cause);
    expect(faultOf(text)).not.toMatch(/[\w+/]{20}/);
  });

  test("of a host may be ssh-keyscan's line, and is one plain key", () => {
    expect(hostKey.parse(`# jump:22 SSH-2.0-OpenSSH_9.6\n[jump]:2222 ${ED}`)).toBe(ED);
    expect(faultOf(`jump ${ED}\njump ${RSA}`, hostKey)).toContain('keep one');
    expect(faultOf(CERTIFICATES[0], hostKey)).toContain('is a certificate');
    expect(faultOf(ED.slice(0, 60), hostKey)).toContain('is cut off');
  });

  test('with options is installed only with them, and never through cloud-init', () => {
    const restricted = `from="192.0.2.1" ${ED}`;
    expect(nodeKeys([`${ED}\n${RSA}`, restricted, RSA, `${EC} note: old`])).toEqual({
      installed: [RSA, restricted, `${EC} note: old`],
      forCloudInit: [RSA],
    });
  });
});

const UBUNTU = { url: 'https://images.example/noble-server-cloudimg-amd64.img' };

test.each([
  ['admin', {}, "Ubuntu's image has a group"],
  ['admin', { image: UBUNTU }, "Ubuntu's image has a group"],
  ['operator', { image: 'debian-13' }, "Debian's image has a group"],
  ['staff', {}, "Ubuntu's image has a group"],
  ['www-data', {}, 'or an account of that name'],
  ['nobody', { existing: 'golden' }, 'system account'],
  ['no', {}, 'would not read as a name'],
  ['admin', { image: 'debian-13' }, undefined],
  ['admin', { existing: 'golden' }, undefined],
  ['admin', { image: { url: 'https://images.example/golden.qcow2' } }, undefined],
  ['root', {}, undefined],
  ['ubuntu', {}, undefined],
])('the user %s with the template %j: %s', (user, template, cause) => {
  const problems = [...userRule({ user }, templateSchema.parse(template))];
  expect(problems).toEqual(cause ? [{ path: 'user', message: expect.stringContaining(cause) }] : []);
});
