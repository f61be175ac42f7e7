import { durationSeconds, sizeMiB } from '../../../lib/schema/fields';

test.each(
  Object.entries({
    '90s': 90,
    '5M': 300,
    '5 min': 300,
    '90 seconds': 90,
    '1.5h': 5400,
    '1.1h': 3960,
    '1h30m': 5400,
    '1h0m0s': 3600,
    '1 hour and 30 minutes': 5400,
    '1d': 86_400,
    '2 weeks': 1_209_600,
  }),
)('the duration %s is %d seconds', (text, seconds) => {
  expect(durationSeconds.parse(text)).toBe(seconds);
});

test.each([
  '90',
  '1h30',
  '1:30',
  '1,5h',
  '1 month',
  '1mo',
  '1y',
  '-5m',
  '0s',
  '500ms',
  '1h-30m',
  '1.2.3h',
  '5 mangos',
  '',
])('the duration "%s" is refused', (text) => {
  expect(durationSeconds.safeParse(text).error.message).toContain('a time with its unit');
});

test.each(['8Gi', '8 GB', '8g', '8.0GiB', '8192Mi', '8 gigabytes'])('the size %s is 8 GiB', (text) => {
  expect(sizeMiB.parse(text)).toBe(8192);
});
