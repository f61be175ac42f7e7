import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { SCRIPTS } from '../../../components/clusters/eks-distro/scripts';
import { commandLine, quote, scriptText } from '../../../lib/ssh/script';
import { PROPERTY } from '../../support/stack';

test('any text reaches bash as that very text', () => {
  const shellish = fc.string({ unit: fc.constantFrom(...'\'"\\$`!(){};&|<>*~#\n\r\t -aé') });
  const texts = fc.sample(fc.oneof(shellish, fc.string({ unit: 'grapheme' })), PROPERTY);
  const printed = execFileSync('bash', ['-s'], {
    input: `printf '%s\\0' ${texts.map(quote).join(' ')}`,
    encoding: 'utf8',
  });
  expect(printed.split('\0').slice(0, -1)).toEqual(texts);
});

test.each(Object.values(SCRIPTS))(
  'the $step script parses as it is sent, and its values are on standard input alone',
  (script) => {
    const text = scriptText(script, { SECRET: "planted'\n}", LIST: ['a b', ''] });
    execFileSync('bash', ['-n'], { input: text });
    expect(text).toContain("LIST=('a b' '')");
    expect(commandLine(script, 'node-01')).toBe(
      `sudo -n timeout --kill-after=10 ${script.seconds} bash -s -- 'node-01' '${script.step}'`,
    );
  },
);
