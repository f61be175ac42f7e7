import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { paths, stateDir } from '../paths';
import type { Boot } from '../proxmox/hypervisor';

/** The cgroup that holds every guest. Its name depends on the state folder, so that two labs don't share it. */
export const LAB_CGROUP = `proxmox-eksd-${createHash('sha256').update(stateDir).digest('hex').slice(0, 8)}`;

// The capabilities are in the kernel's order, so each one's index is its bit.
const CAPABILITIES = `CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE
  NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT SYS_PTRACE
  SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL
  SETFCAP MAC_OVERRIDE MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF CHECKPOINT_RESTORE`.split(
  /\s+/,
);

/**
 * Returns the host's capabilities, as its /proc/self/status lists them, except those for kernel modules and the clock.
 */
export function guestCapabilities(hostStatus: string): string[] {
  const bounding = BigInt(`0x${/^CapBnd:\s*(\w+)/m.exec(hostStatus)?.[1]}`);
  return CAPABILITIES.filter((_, bit) => (bounding >> BigInt(bit)) & 1n)
    .filter((name) => !['SYS_MODULE', 'SYS_TIME'].includes(name))
    .map((name) => `CAP_${name}`);
}

const mount = (destination: string, type: string, ...options: string[]): object => ({
  destination,
  type,
  source: type,
  options,
});

/** The OCI runtime configuration of a system container. */
export function containerConfig({ vmId, uuid }: Pick<Boot, 'vmId' | 'uuid'>, capabilities: readonly string[]): object {
  return {
    ociVersion: '1.0.2',
    hostname: 'localhost',
    root: { path: 'root' },
    process: {
      args: ['/bin/bash', '/usr/lib/lab/boot.sh'],
      cwd: '/',
      user: { uid: 0, gid: 0 },
      env: [
        'PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin',
        'container=proxmox-eksd-lab',
        `SMBIOS_UUID=${uuid}`,
      ],
      capabilities: { bounding: capabilities, effective: capabilities, permitted: capabilities },
    },
    mounts: [
      mount('/proc', 'proc'),
      mount('/dev', 'tmpfs', 'mode=755'),
      mount('/dev/pts', 'devpts', 'newinstance', 'ptmxmode=0666', 'mode=0620', 'gid=5'),
      mount('/dev/shm', 'tmpfs', 'mode=1777'),
      mount('/run', 'tmpfs', 'mode=755'),
      // A read-only /sys also tells systemd not to wait for udev.
      mount('/sys', 'sysfs', 'ro'),
      mount('/sys/fs/cgroup', 'cgroup', 'rw'),
      // containerd can't put an overlay on an overlay.
      { destination: '/var', type: 'bind', source: join(paths.guest(vmId), 'var'), options: ['bind'] },
    ],
    linux: {
      // The path is relative, so the guest stays under the caller's cgroup and its limits.
      cgroupsPath: `${LAB_CGROUP}/${vmId}`,
      namespaces: ['pid', 'ipc', 'uts', 'mount', 'cgroup', 'network'].map((type) => ({ type })),
      resources: { devices: [{ allow: true, access: 'rwm' }] },
    },
  };
}
