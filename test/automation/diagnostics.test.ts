import { causeFirst, isNoise } from '../../automation/diagnostics';
import { commandLine } from '../../lib/ssh/script';

const line = JSON.stringify(commandLine({ step: 'join', seconds: 900, files: [] }, 'prod-cp-02'));
const LOG = 'step "join" failed while trying to join etcd. The end of /var/log/proxmox-eksd/join.log:\nretrying';

test.each([
  [
    "pulumi-nodejs:dynamic/proxmox-eksd:Release resource 'cluster' has a problem: release 1-36-99 doesn't exist\n",
    "release 1-36-99 doesn't exist",
  ],
  ["x:y:Vm resource 'cp-01': property cpu value {map[\n]} has a problem: too many", 'cpu: too many'],
  ['<{%reset%}>Preview failed: 1 error occurred:\n\t* the API refused\n\n<{%reset%}>', 'the API refused'],
  ["Running program '/srv/a' failed with an unhandled exception:\nError: no pools\n    at main (a.js:1)", 'no pools'],
  [`Process exited with status 1: running ${line}:\nprod-cp-02: ${LOG}\n`, `prod-cp-02: ${LOG}`],
  [
    `Process exited with status 1: running ${line}:\nprod-cp-02: ${LOG}\nerror: waited 60 s for etcd\n-- journal`,
    `prod-cp-02: waited 60 s for etcd\nThe ${LOG}\nerror: waited 60 s for etcd\n-- journal`,
  ],
  [
    `Process exited with status 137: running ${line}:\n`,
    'the script ended without a message (Process exited with status 137)',
  ],
  ['after 60 failed attempts: connection refused', 'connection refused (SSH, after 60 attempts)'],
  ["can't reach postgres://eksd:planted@db/x", "can't reach postgres://[secret]@db/x"],
  ['The stack has a problem:\n  - pools: is missing', 'The stack has a problem:\n  - pools: is missing'],
])('an error starts with its cause: %#', (message, expected) => {
  expect(causeFirst(message)).toBe(expected);
});

test.each([
  [{ severity: 'info', ephemeral: true, message: 'Dial 3/60 failed: retrying' }, true],
  [{ severity: 'info#err', message: 'W1231 06:00:00.123456   71 warnings.go:70] v1 Endpoints is deprecated' }, true],
  [{ severity: 'info#err', message: '(node:71) [DEP0040] DeprecationWarning: punycode' }, true],
  [{ severity: 'info', message: '<{%reset%}>\n' }, true],
  [{ severity: 'info#err', message: 'prod-cp-01 was not reset' }, false],
  [{ severity: 'warning', message: 'Skipped reading from Vault' }, false],
])("a plugin's chatter is noise, and a warning is not: %j", (event: any, expected) => {
  expect(isNoise(event)).toBe(expected);
});
