import { redact } from '../../lib/redact';

test.each([
  ['open postgres://ops:planted@db/x failed', 'open postgres://[secret]@db/x failed'],
  ['amqp://ops:p@ss/planted@mq', 'amqp://[secret]@mq'],
  ['https://planted@git.example.net', 'https://[secret]@git.example.net'],
  ['amqp://a:planted@one and amqp://b:planted@two', 'amqp://[secret]@one and amqp://[secret]@two'],
  ['https_proxy=me:planted@proxy:3128', 'https_proxy=[secret]@proxy:3128'],
  ['postgres://db/x?Password=planted&sslmode=require', 'postgres://db/x?Password=[secret]&sslmode=require'],
  [
    'CATTLE_TOKEN=planted\nwith token starting with planted',
    'CATTLE_TOKEN=[secret]\nwith token starting with [secret]',
  ],
])('hides the credentials in %j', (text, redacted) => {
  expect(redact(text)).toBe(redacted);
});

test('leaves a message alone whose URL has no login', () => {
  const message = 'https://pve:8006 refused the token of root@pam';
  expect(redact(message)).toBe(message);
});

test('hides a password with whitespace if the text is one value', () => {
  expect(redact('amqp://ops:two planted\nwords@mq', { isOneValue: true })).toBe('amqp://[secret]@mq');
});
