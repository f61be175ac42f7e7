import { type Script, scriptText } from '../../../lib/ssh/script';

/** Those that a distribution's `prepare` installs if an image lacks them; see machine.sh. */
export function aptPackagesOf(prepare: Script): string[] {
  const [, entries = ''] = /^install_missing (.*)$/m.exec(scriptText(prepare, {})) ?? [];
  return [...entries.split(' ').map((entry) => entry.replace(/:.*/, '')), 'keepalived'];
}
