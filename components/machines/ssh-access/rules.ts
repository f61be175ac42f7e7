// cloud-init creates the account with plain `useradd`, which fails if a group has the account's name. If the account
// exists, cloud-init leaves it as it is, without a shell. In both cases the VM boots, and nobody can log in.
import type { Problem } from '../../../lib/schema/problems';
import { DEFAULT_PRESET } from '../template/presets';
import { imagePath, type TemplateSettings } from '../template/settings';

const words = (text: string): string[] => text.trim().split(/\s+/);

// `root` is absent, because Proxmox tells cloud-init to let root in if that is the user.
const IN_ANY_IMAGE = words('bin daemon games lp mail nobody sshd sync');
const IN_DEBIAN_AND_UBUNTU = words(`
  _apt _ssh adm audio backup cdrom dialout dip disk fax floppy input irc kmem kvm list man messagebus netdev news nogroup
  operator plugdev proxy render sasl sgx shadow src staff sudo sys systemd-journal systemd-network systemd-resolve
  systemd-timesync tape tty users utmp uucp uuidd video voice www-data`);
const IN_UBUNTU = words('admin crontab fwupd-refresh landscape lxd polkitd rdma syslog tcpdump tss');

const IMAGES = [
  { name: "Ubuntu's", pattern: /^ubuntu-[\d.]+$|-cloudimg-/, taken: [...IN_DEBIAN_AND_UBUNTU, ...IN_UBUNTU] },
  { name: "Debian's", pattern: /^debian-\d+$|debian-\d+-generic/, taken: IN_DEBIAN_AND_UBUNTU },
];

// Proxmox writes the name into YAML 1.1 unquoted.
const YAML_WORD = /^([Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF|[Tt]rue|TRUE|[Ff]alse|FALSE|[Nn]ull|NULL)$/;

export function* userRule({ user }: { readonly user: string }, template: TemplateSettings): Iterable<Problem> {
  const refusal = (cause: string): Problem => ({
    path: 'user',
    message: `is "${user}", ${cause}, so nobody could log in to the nodes; use another name, such as eksd`,
  });
  if (YAML_WORD.test(user)) yield refusal('which cloud-init would not read as a name');
  if (IN_ANY_IMAGE.includes(user)) yield refusal('which is a system account without a shell');

  const { existing, image = DEFAULT_PRESET, customize } = template;
  // Such a template may have the account already, or may have lost the group.
  if (existing || customize?.commands.some((command) => command.split(/[^\w.-]/).includes(user))) return;
  const source = typeof image === 'string' ? image : imagePath(image);
  const known = IMAGES.find(({ pattern, taken }) => pattern.test(source) && taken.includes(user));
  if (known)
    yield refusal(`which cloud-init can't create, as ${known.name} image has a group or an account of that name`);
}
